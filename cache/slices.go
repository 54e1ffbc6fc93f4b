package cache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"slices"
	"time"

	"github.com/tidwall/gjson"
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
	// A block is so many slices, condensed.
	blockSlices = 24
	// mostRanges bounds the time ranges in one read.
	mostRanges = 32
	// mostSnapshotShards leaves most of a node's 300 contexts to others.
	mostSnapshotShards = 120
)

// ErrNotSliced says that a step is better run whole.
var ErrNotSliced = errors.New("the step is better run whole")

// ErrMoved says that documents changed under a read without a snapshot.
var ErrMoved = errors.New("the documents changed meanwhile")

// Slicing is a step that can be computed for each slice of time apart, so that slices whose
// documents have not changed need not be read again.
type Slicing struct {
	*partial.Step
	// Key stands for the step, whatever its time range and whichever indices that reaches.
	Key Key

	// Work is how long the whole step takes, if that is known.
	Work time.Duration

	time   *plan.Column
	window catalog.Window
	bounds []plan.Bound // on time
	// span, if set, is a key that groups by stretches of time, each spanWidth long.
	span      *plan.Column
	spanWidth time.Duration
}

// SlicingOf returns nil for a step that does not split, or has no time field. context
// stands for all that decides a plan's rows, beside the plan and the data.
func SlicingOf(n plan.Node, context Key) *Slicing {
	step := partial.SplitStep(n)
	if step == nil {
		return nil
	}
	s, t := &Slicing{Step: step}, step.Scan.Table
	input := step.Input
	if found, ok := plan.ScanRangeOf(input); ok {
		s.time, s.bounds = found.Column, found.Bounds
		s.window = catalog.Window{Path: found.Path, From: found.From, To: found.To}
	} else if s.window.Path = timeFieldOf(t); s.window.Path != "" {
		read := plan.NewScanField(schema.Cell{Path: s.window.Path}, value.Timestamp)
		s.time, s.Input = read.Column, partial.MapScan(input, func(scan *plan.Scan) plan.Node {
			return &plan.Scan{Table: t, Fields: append(slices.Clip(scan.Fields), read)}
		})
	} else {
		return nil
	}
	if groups, ok := n.(*plan.Aggregate); ok && !step.WorksOnRows {
		s.findSpan(groups.Keys)
	}
	// A snapshot is cut into one number of parts, which are whole shards only in indices with that many.
	if step.KeepsRows && !t.Everywhere(func(index schema.Index) bool { return index.Shards == 1 || index.Shards == t.MostShards() }) {
		return nil
	}
	unbounded := partial.MapScan(withoutBounds(s.Input, s.time), func(scan *plan.Scan) plan.Node {
		return &plan.Scan{Table: &schema.Table{Cluster: t.Cluster, Pattern: t.Written}, Fields: scan.Fields}
	})
	s.Key = KeyOf(string(context), s.window.Path, plan.Fingerprint(s.Part(s.OnShard(unbounded, 0), nil)))
	return s
}

func (s *Slicing) findSpan(keys []plan.Assignment) {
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
func (s *Slicing) holdsSpans(width time.Duration) bool {
	return s.span != nil && width%s.spanWidth == 0
}

func timeFieldOf(t *schema.Table) string {
	if t.Field("@timestamp").IsIndexedTime() {
		return "@timestamp"
	}
	for _, f := range t.All() {
		if f.Everywhere && f.IsIndexedTime() {
			return f.Path
		}
	}
	return ""
}

// WithoutTimes returns a plan that stands for n with any window of time.
func WithoutTimes(n plan.Node) plan.Node { return withoutBounds(n, nil) }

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

// Slicer answers Slicings for one query.
type Slicer struct {
	Prober
	// Run returns the rows of a plan, and Keep says whether to store what was computed.
	Run  func(context.Context, plan.Node) ([]value.Row, error)
	Keep bool
	// Reused and Total count slices.
	Reused, Total int
}

// piece is the rows of a slice or a block, and what they were computed from.
type piece struct {
	token Key
	rows  []value.Row
	bytes int64
}

// sliced is what is stored of a step. It is immutable.
type sliced struct {
	width          time.Duration
	slices, blocks map[int64]piece
}

// HasSlices reports whether something is stored of a step.
func (x *Slicer) HasSlices(s *Slicing) bool { return x.Notes.Peek(s.Key) != nil }

// Answer returns a plan that means what the step does, and reads nothing. It sees the
// source at one moment, as far as state lets the caller see it.
func (x *Slicer) Answer(ctx context.Context, s *Slicing, state func() (*State, error)) (plan.Node, error) {
	t := s.Scan.Table
	copies, areAll := copiesOf(t)
	snapshot, err := (*cluster.Snapshot)(nil), ErrNotSliced
	if t.Shards() <= mostSnapshotShards {
		snapshot, err = x.Catalog.Clusters[t.Cluster].OpenSnapshot(ctx, t.Pattern)
	}
	if err == nil {
		defer snapshot.Close(ctx)
		ctx, copies = snapshot.Pin(ctx, t.Pattern), []string{""}
	} else if !areAll {
		return nil, err
	}
	stored, _ := x.Notes.Peek(s.Key).(*sliced)
	width, err := x.widthFor(ctx, s, stored)
	if err != nil {
		return nil, err
	}
	access, err := state()
	if err != nil {
		return nil, err
	}
	if stored == nil || stored.width != width {
		stored = &sliced{width: width, slices: map[int64]piece{}, blocks: map[int64]piece{}}
	}
	r := &refresh{Slicer: x, Slicing: s, snapshot: snapshot, sliced: sliced{width, maps.Clone(stored.slices), maps.Clone(stored.blocks)}}
	r.tokens = func() (map[int64]Key, error) {
		return x.tokens(ctx, s, census{x.Catalog, t, snapshot, "", width}, copies, access)
	}
	rows, err := r.rows(ctx)
	if err != nil {
		return nil, err
	}
	if x.Keep && !x.Notes.Put(s.Key, Token{Lifetime: access.lifetime}, time.Now(), &r.sliced, r.trim(x.Notes)) {
		x.Shun(s)
	}
	return s.Finish(&plan.Values{Output: s.Columns, Rows: rows}), nil
}

// tokens says what each slice that has documents holds. A token is empty where the copies disagree.
func (x *Slicer) tokens(ctx context.Context, s *Slicing, c census, copies []string, state *State) (map[int64]Key, error) {
	var takes []func() (tallies, error)
	for _, label := range copies {
		takes = append(takes, catalog.Beside(func() (tallies, error) {
			c := c
			c.copies = label
			return x.tallies(cluster.WithCopies(ctx, label), s, c, state)
		}))
	}
	access := map[string]Key{}
	for name := range state.indices {
		access[name] = state.accessTo(name)
	}
	first, err := takes[0]()
	last, failure := takes[len(takes)-1]()
	tokens := map[int64]Key{}
	for slice := range last {
		tokens[slice] = ""
	}
	for slice, shards := range first {
		tokens[slice] = ""
		if maps.Equal(shards, last[slice]) {
			tokens[slice] = tokenOf(shards, access)
		}
	}
	return tokens, cmp.Or(err, failure)
}

func (x *Slicer) widthFor(ctx context.Context, s *Slicing, stored *sliced) (time.Duration, error) {
	from, to := s.window.From, s.window.To
	if stored != nil && (from.IsZero() || to.IsZero()) {
		return stored.width, nil
	}
	if from.IsZero() || to.IsZero() {
		t, field := s.Scan.Table, dsl.Object{"field": s.window.Path}
		reply, err := x.Catalog.Clusters[t.Cluster].Search(ctx, cluster.Search{Indices: t.Pattern, Body: dsl.Object{
			"size": 0, "aggs": dsl.Object{"first": dsl.Object{"min": field}, "last": dsl.Object{"max": field}},
		}})
		if err != nil {
			return 0, err
		}
		found := gjson.GetMany(reply, "aggregations.first.value", "aggregations.last.value")
		from, to = cmp.Or(from, time.UnixMilli(int64(found[0].Num))), cmp.Or(to, time.UnixMilli(int64(found[1].Num)))
	}
	length := to.Sub(from)
	if stored != nil && length/stored.width >= fewestSlices && length/stored.width <= mostSlices {
		return stored.width, nil
	}
	count := min(max(cmp.Or(s.Work/sliceWork, fineCount), coarseCount), fineCount)
	isFewEnough := func(width time.Duration) bool { return length/width <= count }
	aligned := slices.IndexFunc(widths, func(width time.Duration) bool { return isFewEnough(width) && s.holdsSpans(width) })
	if aligned >= 0 && length/widths[aligned] >= fewestAligned {
		return widths[aligned], nil
	}
	if at := slices.IndexFunc(widths, isFewEnough); at >= 0 {
		return widths[at], nil
	} else if widest := widths[len(widths)-1]; length/widest <= mostSlices {
		return widest, nil
	}
	return 0, ErrNotSliced
}

// tallies brings the source's ledger up to date, which all of a caller's steps share.
func (x *Slicer) tallies(ctx context.Context, s *Slicing, c census, access *State) (counted tallies, err error) {
	key := KeyOf("ledger", string(x.Caller), c.table.String(), s.window.Path, c.width.String(), c.copies)
	span := catalog.Window{Path: s.window.Path, From: s.window.From.Truncate(c.width)}
	if !s.window.To.IsZero() { // with room to slide
		span.To = s.window.To.Truncate(c.width).Add(fineCount * c.width)
	}
	token := Token{Access: access.Token().Access}
	stored, _ := x.Notes.Get(key, token, 0)
	l, _ := stored.(*ledger)
	needed := catalog.Window{From: span.From, To: s.window.To}
	if !needed.To.IsZero() {
		needed.To = needed.To.Truncate(c.width).Add(c.width)
	}
	if l != nil && l.span.Covers(needed) && len(l.settled) <= mostSlices {
		counted, l, err = c.take(ctx, l)
	}
	if counted == nil && err == nil {
		if l, err = c.start(ctx, span); err == nil {
			counted, l, err = c.take(ctx, l)
		}
	}
	if counted == nil {
		return nil, cmp.Or(err, ErrNotSliced)
	}
	x.Notes.Put(key, token, time.Now(), l, l.bytes())
	return counted, nil
}

// Shun has a step run whole for a while.
func (x *Slicer) Shun(s *Slicing) {
	const shunnedFor = 10 * time.Minute
	x.Notes.Put(KeyOf(s.Key, "whole"), Token{Lifetime: shunnedFor}, time.Now(), true, 0)
}

// IsShunned reports whether slicing a step lately failed, or did not pay.
func (x *Slicer) IsShunned(s *Slicing) bool { return x.Notes.Noted(KeyOf(s.Key, "whole")) }
