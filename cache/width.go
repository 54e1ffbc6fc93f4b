package cache

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// widths are those that a slice may have. Each divides a day.
var widths = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

const (
	// A window is first cut into slices of at least sliceWork each, within some counts. Its step
	// keeps that width while it gives between fewestSlices and mostSlices.
	sliceWork                = 5 * time.Millisecond
	coarseCount, fineCount   = 48, 256
	fewestSlices, mostSlices = 4, 4000
	// Slices are made of a histogram's spans if that gives at least so many.
	fewestAligned = 16
)

// extent returns the window with its open ends closed by the first and the last document.
func (r *refresh) extent(ctx context.Context) (from, to time.Time, err error) {
	if !r.window.From.IsZero() && !r.window.To.IsZero() {
		return r.window.From, r.window.To, nil
	}
	field := dsl.Object{"field": r.window.Path}
	reply, err := r.query.Catalog.Clusters[r.table.Cluster].Search(ctx, cluster.Search{Of: r.table, Body: dsl.Object{
		"size": 0, "aggs": dsl.Object{"first": dsl.Object{"min": field}, "last": dsl.Object{"max": field}},
	}})
	found := gjson.GetMany(reply, "aggregations.first.value", "aggregations.last.value")
	return cmp.Or(r.window.From, time.UnixMilli(int64(found[0].Num))), cmp.Or(r.window.To, time.UnixMilli(int64(found[1].Num))), err
}

// widthFor returns the width of a window's slices, or 0 if none suits it. earlier may be 0.
func (r *refresh) widthFor(length, earlier time.Duration) time.Duration {
	if earlier > 0 && length/earlier >= fewestSlices && length/earlier <= mostSlices {
		return earlier
	}
	count := min(max(cmp.Or(r.whole/sliceWork, fineCount), coarseCount), fineCount)
	isFewEnough := func(width time.Duration) bool { return length/width <= count }
	aligned := slices.IndexFunc(widths, func(width time.Duration) bool { return isFewEnough(width) && r.holdsSpans(width) })
	if aligned >= 0 && length/widths[aligned] >= fewestAligned {
		return widths[aligned]
	}
	if at := slices.IndexFunc(widths, isFewEnough); at >= 0 {
		return widths[at]
	} else if widest := widths[len(widths)-1]; length/widest <= mostSlices {
		return widest
	}
	return 0
}
