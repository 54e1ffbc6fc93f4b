package pushdown

import (
	"context"
	"math"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

const (
	newestWindow = "newestWindow"
	// A window is sized to hold this many times the wanted rows, if times are even.
	windowMargin = 8
	// windowGrowth is how much wider the second and last try is.
	windowGrowth = 64
)

// newest reads the first rows of a descending sort by time from a narrow range at
// its end. Logs are stored oldest first, so without one every document in turn
// beats all before it, and the cluster can skip none.
//
// It is exact because a range that fills the limit holds all rows that sort first.
// It returns nil if it does not apply or the range is too empty.
func (r *hitReader) newest(ctx context.Context, h *hitScan) []value.Row {
	path, latest, ok := r.newestEnd(h)
	if !ok {
		return nil
	}
	// Without a query, the cluster reads these from its index's metadata.
	field := dsl.Object{"field": path}
	reply, err := h.cluster.Search(ctx, cluster.Search{Indices: h.table.Pattern, Body: dsl.Object{
		"size": 0, "track_total_hits": true, "timeout": "100ms",
		"aggs": dsl.Object{"first": dsl.Object{"min": field}, "last": dsl.Object{"max": field}},
	}})
	if err != nil {
		return nil // the plain search reports what matters
	}
	first, last := gjson.Get(reply, "aggregations.first.value").Num, gjson.Get(reply, "aggregations.last.value").Num
	share := windowMargin * float64(h.wanted) / gjson.Get(reply, "hits.total.value").Num
	for tries := 0; tries < 2 && share < 1.0/windowMargin; tries, share = tries+1, share*windowGrowth {
		from := int64(min(last, latest) - share*(last-first))
		window := dsl.Object{"range": dsl.Object{path: dsl.Object{"gte": from, "format": "epoch_millis"}}}
		body := h.firstBody()
		body["query"] = dsl.All(h.query(), window)
		if page, _, err := h.fetch(ctx, nil, body); err == nil && len(page.Rows) == h.limit {
			return page.Rows
		}
	}
	return nil
}

// newestEnd returns the time field that a search sorts by, newest first, and the
// latest time that its filters allow. Any filter but a time range rules it out,
// since the range's size could not be guessed.
func (r *hitReader) newestEnd(h *hitScan) (path string, latest float64, ok bool) {
	s := r.search
	if !r.planner.allows(newestWindow) || !h.fitsOneRequest() || s.snapshot != nil || len(s.order) == 0 || h.decoder.Scores() {
		return "", 0, false
	}
	key := s.order[0]
	column, ok := r.planner.docValues(s, key.Value)
	ok = ok && key.Descending && key.Value.Type() == value.Timestamp && column.mapping.Type == "date" && column.mapping.Indexed && column.everywhere
	latest = math.Inf(1)
	plan.Walk(s.logical, nil, func(n plan.Node) {
		filter, isFilter := n.(*plan.Filter)
		if !isFilter {
			return
		}
		for _, condition := range plan.Conjuncts(s.inline(filter.Condition)) {
			bound, isBound := plan.AsTimeBound(condition)
			if ok = ok && isBound && bound.Column == key.Value; ok && bound.Upper {
				latest = min(latest, float64(bound.Limit.Time().UnixMilli()))
			}
		}
	})
	return column.path, latest, ok
}
