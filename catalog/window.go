package catalog

import (
	"time"

	"pplproxy/internal/dsl"
)

// Window is the times that a query allows in one field, ends included. A zero end is open.
type Window struct {
	Path     string
	From, To time.Time
}

// lastNanos is about the last time that a date_nanos field can be compared with. The first is in 1970.
var lastNanos = time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)

// Query matches the documents in the window. Each end is a query of its own, since a document
// with several times can meet a query's two bounds and have none between them.
func (w Window) Query() dsl.Object {
	var ends []dsl.Object
	if w.From.Unix() > 0 {
		ends = append(ends, dsl.Range(w.Path, dsl.Object{"format": "epoch_millis", "gte": min(w.From.UnixMilli(), lastNanos.UnixMilli())}))
	}
	if !w.To.IsZero() && w.To.Before(lastNanos) {
		ends = append(ends, dsl.Range(w.Path, dsl.Object{"format": "epoch_millis", "lt": max(w.To.UnixMilli(), 0) + 1}))
	}
	if len(ends) == 0 {
		return dsl.Exists(w.Path)
	}
	return dsl.All(ends...)
}

// Covers reports whether another window lies within this one.
func (w Window) Covers(other Window) bool {
	return !other.From.Before(w.From) && (w.To.IsZero() || (!other.To.IsZero() && !other.To.After(w.To)))
}
