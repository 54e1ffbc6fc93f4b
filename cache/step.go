package cache

import (
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
)

// step is one that can be computed for each slice of time apart, so that slices whose
// documents have not changed need not be read again.
type step struct {
	*partial.Step
	// key stands for the step, whatever its time range and whichever indices that reaches.
	key catalog.Key
	// cells are all that it reads. If isShared, the key names no caller.
	cells    []schema.Cell
	isShared bool

	time   *plan.Column
	window catalog.Window
	bounds []plan.Bound // on time
	// span, if set, is a key that groups by stretches of time, each spanWidth long.
	span      *plan.Column
	spanWidth time.Duration
}

// stepOf returns nil for a step that does not split, or has no time field. context
// stands for all that decides a plan's rows, beside the plan, the data and the caller.
func stepOf(n plan.Node, context, caller catalog.Key) *step {
	split := partial.SplitStep(n)
	if split == nil {
		return nil
	}
	s, t := &step{Step: split}, split.Scan.Table
	input := split.Input
	if found, ok := plan.ScanRangeOf(input); ok {
		s.time, s.bounds = found.Column, found.Bounds
		s.window = catalog.Window{Path: found.Path, From: found.From, To: found.To}
	} else if s.window.Path = t.TimeField(); s.window.Path != "" {
		read := plan.NewScanField(schema.Cell{Path: s.window.Path}, value.Timestamp)
		s.time, s.Input = read.Column, partial.MapScan(input, func(scan *plan.Scan) plan.Node {
			return &plan.Scan{Table: t, Fields: append(slices.Clip(scan.Fields), read)}
		})
	} else {
		return nil
	}
	if groups, ok := n.(*plan.Aggregate); ok && !split.WorksOnRows {
		s.findSpan(groups.Keys)
	}
	// A snapshot is cut into one number of parts, which are whole shards only in indices with that many.
	if split.KeepsRows && !t.Everywhere(func(index schema.Index) bool { return index.Shards == 1 || index.Shards == t.MostShards() }) {
		return nil
	}
	// A shrunk shard repeats sequence numbers, and only a read of it whole puts such rows in order.
	if split.PlacesRows && !t.Everywhere(func(index schema.Index) bool { return !index.IsResized }) {
		return nil
	}
	unbounded := partial.MapScan(withoutBounds(s.Input, s.time), func(scan *plan.Scan) plan.Node {
		return &plan.Scan{Table: &schema.Table{Cluster: t.Cluster, Pattern: t.Written}, Fields: scan.Fields}
	})
	s.cells = distinctCells([]schema.Cell{{Path: s.window.Path}}, cellsOf(split.Scan.Fields))
	if s.isShared = mapsWhole(t, s.cells); s.isShared {
		caller = ""
	}
	s.key = catalog.KeyOf(string(context), string(caller), s.window.Path, plan.Fingerprint(s.Part(s.OnShard(unbounded, 0), nil)))
	return s
}

func (s *step) findSpan(keys []plan.Assignment) {
	for _, key := range keys {
		args, _ := plan.AsCall(key.Value, function.SpanName)
		if len(args) != 2 || args[0] != s.time || key.Column.Of != value.Timestamp {
			continue
		}
		if width, constant := args[1].(*plan.Literal); constant && width.Of == value.Interval {
			if months, micros := function.SpanLength(width.Value); months == 0 && micros > 0 {
				s.span, s.spanWidth = key.Column, time.Duration(micros)*time.Microsecond
			}
		}
	}
}

// holdsSpans reports whether slices of some width are made of whole spans, so that grouping by them costs nothing more.
func (s *step) holdsSpans(width time.Duration) bool {
	return s.span != nil && width%s.spanWidth == 0
}

// withoutBounds drops the bounds on one time column, or with nil on all.
func withoutBounds(n plan.Node, column *plan.Column) plan.Node {
	n = plan.MapInputs(n, func(input plan.Node) plan.Node { return withoutBounds(input, column) })
	filter, ok := n.(*plan.Filter)
	if !ok {
		return n
	}
	return plan.Filtered(filter.Input, slices.DeleteFunc(plan.Conjuncts(filter.Condition), func(condition plan.Expr) bool {
		bounds := plan.TimeBoundsOf(condition)
		return len(bounds) > 0 && (column == nil || bounds[0].Column == column)
	})...)
}
