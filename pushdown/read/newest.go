package read

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

var newestWindow = pushdown.NewFeature("newestWindow", pushdown.Strategy)

const (
	// A window is sized to hold this many times the wanted rows, if times are even.
	windowMargin = 8
	// windowGrowth is how much wider the second and last try is.
	windowGrowth = 64
	// filteredShare is the part of an index that is tried under filters of unknown effect.
	filteredShare = 1.0 / 64
)

// extent is the times of an index, in epoch milliseconds, and its size.
type extent struct {
	first, last, docs float64
	read              time.Time
}

// An extent that is out of date only makes a window wider, or too empty.
var extents = catalog.NewFact[extent](10 * time.Minute)

// An extent of this age is read again beside the search, for the next one.
const extentAge = 10 * time.Second

// newestEnd is the time field that a search sorts by, newest first.
type newestEnd struct {
	path string
	// earliest and latest are what its filters allow, and filtered is set if they ask for more.
	earliest, latest float64
	filtered         bool
}

// newest reads the first rows of a descending sort by time from a narrow range at
// its end. Logs are stored oldest first, so without one every document in turn
// beats all before it, and the cluster can skip none.
//
// It is exact because a range that fills the limit holds all rows that sort first.
// It returns nil if it does not apply or the range is too empty.
func (r *hitReader) newest(ctx context.Context, h *hitScan) []value.Row {
	end, ok := r.newestEnd(h)
	if !ok {
		return nil
	}
	times, known := extents.Recall(h.catalog, h.statsKey(ctx, end.path))
	if !known {
		times = h.readExtent(ctx, end.path)
	} else if time.Since(times.read) > extentAge {
		var reading sync.WaitGroup
		reading.Go(func() { h.readExtent(ctx, end.path) })
		defer reading.Wait()
	}
	if times.docs == 0 {
		return nil
	}
	share := windowMargin * float64(h.wanted) / times.docs
	shares := []float64{share, share * windowGrowth}
	if end.filtered {
		shares = []float64{max(share*windowMargin, filteredShare)}
	}
	for _, share := range shares {
		from := min(times.last, end.latest) - share*(times.last-times.first)
		if share >= 1.0/windowMargin || from <= end.earliest {
			break
		}
		window := dsl.Object{"range": dsl.Object{end.path: dsl.Object{"gte": int64(from), "format": "epoch_millis"}}}
		body := h.firstBody()
		body["query"] = dsl.All(h.Query(), window)
		if page, _, err := h.fetch(ctx, nil, body); err == nil && len(page.Rows) == h.Limit {
			return page.Rows
		}
	}
	return nil
}

// readExtent is empty if the cluster cannot tell it quickly. The plain search reports what matters.
func (s source) readExtent(ctx context.Context, path string) extent {
	// Without a query, the cluster reads these from its index's metadata.
	field := dsl.Object{"field": path}
	reply, _ := s.cluster.Search(ctx, cluster.Search{Of: s.Table, Body: dsl.Object{
		"size": 0, "track_total_hits": true, "timeout": "100ms",
		"aggs": dsl.Object{"first": dsl.Object{"min": field}, "last": dsl.Object{"max": field}},
	}})
	found := gjson.GetMany(reply, "aggregations.first.value", "aggregations.last.value", "hits.total.value")
	times := extent{first: found[0].Num, last: found[1].Num, docs: found[2].Num, read: time.Now()}
	extents.Remember(s.catalog, s.statsKey(ctx, path), times)
	return times
}

func (r *hitReader) newestEnd(h *hitScan) (newestEnd, bool) {
	s := r.search
	if !r.planner.Allows(newestWindow) || !h.fitsOneRequest() || r.snapshot != nil || len(s.Order) == 0 || h.decoder.Scores() {
		return newestEnd{}, false
	}
	key := s.Order[0]
	column, ok := r.planner.DocValues(s.Search, key.Value)
	end := newestEnd{path: column.Path, earliest: math.Inf(-1), latest: math.Inf(1)}
	plan.Walk(s.Logical, nil, func(n plan.Node) {
		if filter, isFilter := n.(*plan.Filter); isFilter {
			for _, condition := range plan.Conjuncts(s.Inline(filter.Condition)) {
				bounds := plan.TimeBoundsOf(condition)
				end.filtered = end.filtered || len(bounds) == 0
				for _, bound := range bounds {
					switch {
					case bound.Column != key.Value:
						end.filtered = true
					case bound.Upper:
						end.latest = min(end.latest, float64(bound.Limit.Time().UnixMilli()))
					default:
						end.earliest = max(end.earliest, float64(bound.Limit.Time().UnixMilli()))
					}
				}
			}
		}
	})
	return end, ok && key.Descending && key.Value.Type() == value.Timestamp && column.Mapping.Type == "date" && column.Mapping.Indexed && column.Everywhere
}
