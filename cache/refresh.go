package cache

import (
	"context"
	"fmt"
	"maps"
	"math"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"slices"
	"strconv"
	"strings"
	"time"
)

// refresh brings the stored slices of a step up to date.
type refresh struct {
	*Slicer
	*Slicing
	sliced
	snapshot *cluster.Snapshot // nil if there is none
	tokens   func() (map[int64]Key, error)
	// inside lists the slices that lie wholly in the window and have documents, in order.
	inside []int64
}

func (r *refresh) start(slice int64) time.Time {
	return time.UnixMilli(slice * r.width.Milliseconds()).UTC()
}

// overlap reports whether the window takes some of a slice, and all of it.
func (r *refresh) overlap(slice int64) (some, all bool) {
	first, last := value.OfTimestamp(r.start(slice)), value.OfTimestamp(r.start(slice+1).Add(-1))
	some, all = true, true
	for _, b := range r.bounds {
		some, all = some && (b.Admits(first) || b.Admits(last)), all && b.Admits(first) && b.Admits(last)
	}
	return some, all
}

// rows returns what Finish takes. It reads the slices that have changed and the window's ragged ends.
// Without a snapshot, a second look at the tokens must show that nothing moved meanwhile.
func (r *refresh) rows(ctx context.Context) ([]value.Row, error) {
	before, err := r.tokens()
	if err != nil {
		return nil, err
	}
	var wanted []int64
	fresh := map[int64]*piece{}
	for _, slice := range slices.Sorted(maps.Keys(before)) {
		some, all := r.overlap(slice)
		if !some {
			continue
		}
		r.Total++
		if token := before[slice]; all && token != "" && r.slices[slice].token == token {
			r.Reused, r.inside = r.Reused+1, append(r.inside, slice)
		} else {
			wanted, fresh[slice] = append(wanted, slice), &piece{token: token}
		}
	}
	after := before
	if err = r.read(ctx, wanted, fresh); err == nil && r.snapshot == nil {
		after, err = r.tokens()
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.inside, func(slice int64) bool { return after[slice] != before[slice] }) {
		return nil, ErrMoved
	}
	var rows []value.Row
	for _, slice := range wanted {
		if _, all := r.overlap(slice); all && before[slice] != "" && after[slice] == before[slice] {
			r.slices[slice], r.inside = *fresh[slice], append(r.inside, slice)
		} else {
			rows = append(rows, fresh[slice].rows...)
		}
	}
	slices.Sort(r.inside)
	for rest := r.inside; len(rest) > 0; {
		n := 1
		for n < len(rest) && blockOf(rest[n]) == blockOf(rest[0]) {
			n++
		}
		condensed, err := r.block(ctx, rest[:n], n == len(rest) || len(rest) == len(r.inside))
		if err != nil {
			return nil, err
		}
		rows, rest = append(rows, condensed...), rest[n:]
	}
	return rows, nil
}

func blockOf(slice int64) int64 { return int64(math.Floor(float64(slice) / blockSlices)) }

func tokenOf(shards map[catalog.Shard]catalog.Tally, access map[string]Key) Key {
	var evidence []string
	for shard, tally := range shards {
		evidence = append(evidence, fmt.Sprint(shard, tally, access[shard.Index]))
	}
	slices.Sort(evidence)
	return Key(strings.Join(evidence, "\n"))
}

// read computes the wanted slices in one pass.
func (r *refresh) read(ctx context.Context, wanted []int64, into map[int64]*piece) error {
	if len(wanted) == 0 {
		return nil
	}
	var ranges [][2]int64
	for gap := int64(1); len(ranges) == 0 || len(ranges) > mostRanges; gap *= 2 {
		ranges = [][2]int64{{wanted[0], wanted[0]}}
		for _, slice := range wanted[1:] {
			if last := &ranges[len(ranges)-1]; slice-last[1] <= gap {
				last[1] = slice
			} else {
				ranges = append(ranges, [2]int64{slice, slice})
			}
		}
	}
	var inAny plan.Expr
	for _, one := range ranges {
		within := plan.Within(
			plan.Bound{Column: r.time, Limit: value.OfTimestamp(r.start(one[0])), Inclusive: true},
			plan.Bound{Column: r.time, Limit: value.OfTimestamp(r.start(one[1] + 1)), Upper: true})
		if inAny != nil {
			within = plan.Predicate("or", inAny, within)
		}
		inAny = within
	}
	rows, err := r.partsOf(ctx, partial.MapScan(r.Input, func(scan *plan.Scan) plan.Node { return plan.Filtered(scan, inAny) }))
	for _, row := range rows {
		start := row[0]
		for start = range row[0].Elements() { // a time may be written as an array of one
			break
		}
		if p := into[start.Time().UnixMilli()/r.width.Milliseconds()]; p != nil {
			p.rows, p.bytes = append(p.rows, row[1:]), p.bytes+row.Size()
		}
	}
	return err
}

// partsOf returns the rows of bySlice, from each shard number apart if the step needs that.
func (r *refresh) partsOf(ctx context.Context, input plan.Node) (rows []value.Row, err error) {
	t := r.Scan.Table
	if r.Shard == nil || t.MostShards() == 1 {
		return r.Run(ctx, r.bySlice(r.OnShard(input, 0)))
	}
	for number := range t.MostShards() {
		own := cluster.WithCopies(ctx, "_shards:"+strconv.Itoa(number))
		if r.snapshot != nil {
			own = r.snapshot.Slice(number, t.MostShards()).Pin(ctx, t.Pattern)
		}
		more, err := r.Run(own, r.bySlice(r.OnShard(input, number)))
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// bySlice does the step's work on input. Its rows begin with the start of their slice.
func (r *refresh) bySlice(input plan.Node) plan.Node {
	sliceOf := func(t *plan.Column) []plan.Assignment {
		width := plan.Constant(value.OfInterval(int64(r.width/time.Second), value.Second))
		return []plan.Assignment{plan.Assign("slice", &plan.Call{Fn: function.Named(function.SpanName), Args: []plan.Expr{t, width}, Of: value.Timestamp})}
	}
	if r.holdsSpans(r.width) {
		key := sliceOf(r.span)
		return &plan.Project{Input: &plan.Extend{Input: r.Part(input, nil), Computed: key}, Keep: append([]*plan.Column{key[0].Column}, r.Columns...)}
	}
	key := sliceOf(r.time)
	return r.Part(&plan.Extend{Input: input, Computed: key}, key[0].Column)
}

// block returns the rows of some slices of one block. At a window's end it changes too often to be worth keeping.
func (r *refresh) block(ctx context.Context, some []int64, atEnd bool) (rows []value.Row, err error) {
	var tokens []Key
	for _, slice := range some {
		tokens = append(tokens, Key(strconv.FormatInt(slice, 10)), r.slices[slice].token)
	}
	token := KeyOf(tokens...)
	if kept := r.blocks[blockOf(some[0])]; kept.token == token {
		return kept.rows, nil
	}
	for _, slice := range some {
		rows = append(rows, r.slices[slice].rows...)
	}
	if atEnd || len(rows) == 0 {
		return rows, nil
	}
	if rows, err = r.Run(ctx, r.Condense(&plan.Values{Output: r.Columns, Rows: rows})); err == nil {
		r.blocks[blockOf(some[0])] = piece{token, rows, SizeOf(rows)}
	}
	return rows, err
}

// trim returns the size of the slices. If they are too many, it first drops those outside the window.
func (r *refresh) trim(store *Store) int64 {
	if size := r.bytes(); store.Fits(size) && len(r.slices) <= mostSlices {
		return size
	}
	maps.DeleteFunc(r.slices, func(slice int64, _ piece) bool {
		_, found := slices.BinarySearch(r.inside, slice)
		return !found
	})
	maps.DeleteFunc(r.blocks, func(block int64, _ piece) bool {
		return len(r.inside) == 0 || block < blockOf(r.inside[0]) || block > blockOf(r.inside[len(r.inside)-1])
	})
	return r.bytes()
}

func (s *sliced) bytes() (size int64) {
	for _, pieces := range []map[int64]piece{s.slices, s.blocks} {
		for _, p := range pieces {
			size += 128 + int64(len(p.token)) + p.bytes
		}
	}
	return size
}

// SizeOf is about what rows take in memory.
func SizeOf(rows []value.Row) (bytes int64) {
	for _, row := range rows {
		bytes += row.Size()
	}
	return bytes
}
