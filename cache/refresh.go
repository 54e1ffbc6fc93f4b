package cache

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
)

const (
	// A block is so many slices, condensed.
	blockSlices = 24
	// mostRanges bounds the time ranges in one read.
	mostRanges = 32
	// mostSnapshotShards leaves most of a node's 300 contexts to others.
	mostSnapshotShards = 120
)

// piece is the rows of a slice or a block, and what they were computed from.
type piece struct {
	token catalog.Key
	rows  []value.Row
	bytes int64
}

// sliced is what is stored of a step. It is immutable.
type sliced struct {
	width time.Duration
	// from is where the counted slices start, or zero if they have no start.
	from           time.Time
	slices, blocks map[int64]piece
}

// refresh answers a step from its stored slices, and brings those up to date.
type refresh struct {
	*slicing
	*step
	sliced
	budget budget
	// whole is how long the step takes without slices, if that is known.
	whole time.Duration

	// table views a snapshot, or else is counted on each of some copies.
	table  *schema.Table
	copies []string
	// access has the evidence, for each index, of what the caller sees of the step's cells.
	sight  catalog.Sight
	access map[string]catalog.Key
	// plainBefore, unless zero, ends the part of the window that is read without slices.
	plainBefore time.Time
	// inside lists the slices that lie wholly in the window and have documents, in order.
	inside []int64

	reused, total int
	// isGrowing is set if there are more slices to make, or were at the start, and buildCost if that was measured.
	isGrowing, isTooLarge bool
	buildCost             float64
}

// answer returns a plan that means what the step does, and reads nothing. It sees the source at one moment.
func (r *refresh) answer(ctx context.Context) (plan.Node, error) {
	q, t := r.query, r.Scan.Table
	sight := catalog.Beside(func() (catalog.Sight, error) {
		if _, err := catalog.Check(ctx, accessTo(q, []source{{t, r.Scan.Fields}})); err != nil {
			return catalog.Sight{}, err
		}
		return q.Catalog.SightOf(ctx, t)
	})
	closeView, err := r.view(ctx)
	if err != nil {
		return nil, err
	}
	defer closeView()
	if err = r.load(ctx); err != nil {
		return nil, err
	}
	if r.sight, err = sight(); err != nil {
		return nil, err
	}
	r.access = r.accessByIndex()
	rows, err := r.rows(ctx)
	if err != nil {
		return nil, err
	}
	if !r.budget.isClosed && q.Verified() == nil && r.mayKeep(ctx) {
		kept, bytes := r.sliced, r.trim()
		r.isTooLarge = !r.store.fits(bytes, slicesShare) || !r.store.put(r.key, catalog.Evidence{}, time.Now(), &kept, bytes)
	}
	return r.Finish(&plan.Values{Output: r.Columns, Rows: rows}), nil
}

// accessByIndex rests on the mappings of the step's own fields if those are few, so that slices outlast new fields.
func (r *refresh) accessByIndex() map[string]catalog.Key {
	t := r.Scan.Table
	areFew := r.isShared && len(r.cells) <= mostCells && !slices.ContainsFunc(r.cells, func(cell schema.Cell) bool {
		return cell.Path != "" && len(t.Field(cell.Path).Children) > 0
	})
	access := map[string]catalog.Key{}
	for _, index := range t.Indices {
		if areFew {
			access[index] = r.sight.Of(index, r.cells...)
		} else {
			access[index] = r.sight.Whole(index)
		}
	}
	return access
}

// mayKeep reports whether the caller's sight has held while new slices were read, where others may find them.
func (r *refresh) mayKeep(ctx context.Context) bool {
	return !r.isShared || len(r.inside) == r.reused || holds(ctx, r.query.Catalog, r.sight, r.cells)
}

// view chooses a snapshot, or else the copies to count.
func (r *refresh) view(ctx context.Context) (closeView func(), err error) {
	t := r.Scan.Table
	err = errNotSliced
	if t.Shards() <= mostSnapshotShards && t.Extent != schema.Filtered {
		snapshot, refusal := r.query.Catalog.Clusters[t.Cluster].OpenSnapshot(ctx, t)
		if err = refusal; err == nil {
			r.table = snapshot.Pin(t)
			r.copies = []string{""}
			return func() { snapshot.Close(ctx) }, nil
		}
	}
	copies, areAll := catalog.CopiesOf(t)
	if !areAll || t.View.Snapshot != "" {
		return nil, err
	}
	r.table = t
	r.copies = copies
	return func() {}, nil
}

// load takes over the stored slices, and chooses the part of the window to count.
func (r *refresh) load(ctx context.Context) error {
	stored := &sliced{}
	if e := r.store.find(r.key); e != nil {
		stored = e.content.(*sliced)
	}
	r.sliced = sliced{stored.width, r.window.From.Truncate(stored.width), maps.Clone(stored.slices), maps.Clone(stored.blocks)}
	isCounted := stored.width > 0 && !stored.from.After(r.from)
	if isCounted && (r.window.From.IsZero() || r.window.To.IsZero()) {
		return nil
	}
	from, to, err := r.extent(ctx)
	if err != nil {
		return err
	}
	if width := r.widthFor(to.Sub(from), stored.width); width == 0 {
		return errNotSliced
	} else if width != stored.width {
		r.sliced = sliced{width, r.window.From.Truncate(width), map[int64]piece{}, map[int64]piece{}}
		r.isGrowing = true
		stored = &sliced{from: to}
	} else if isCounted {
		return nil
	}
	// Counting is cheap beside work on each row. Beside an aggregation of the index it is not, and is spread over some runs.
	length := float64(to.Sub(from))
	if share := r.budget.grown(max(float64(to.Sub(stored.from)), 0) / length); share < 1 && !r.WorksOnRows {
		r.from = to.Add(-time.Duration(share * length)).Truncate(r.width)
		r.plainBefore = r.from
	}
	r.isGrowing = true
	return nil
}

func (r *refresh) start(slice int64) time.Time { return startOf(slice, r.width) }

func startOf(slice int64, width time.Duration) time.Time {
	return time.UnixMilli(slice * width.Milliseconds()).UTC()
}

func (r *refresh) overlap(slice int64) (some, all bool) { return overlap(r.bounds, slice, r.width) }

// overlap reports whether some bounds take some of a slice, and all of it.
func overlap(bounds []plan.Bound, slice int64, width time.Duration) (some, all bool) {
	first, last := value.OfTimestamp(startOf(slice, width)), value.OfTimestamp(startOf(slice+1, width).Add(-1))
	some, all = true, true
	for _, b := range bounds {
		some, all = some && (b.Admits(first) || b.Admits(last)), all && b.Admits(first) && b.Admits(last)
	}
	return some, all
}

// choose returns the slices to read, in order. It goes back from the newest for as long as the budget lasts.
func (r *refresh) choose(contents map[int64]content) (wanted []int64, built, total int64) {
	inWindow := slices.DeleteFunc(slices.Sorted(maps.Keys(contents)), func(slice int64) bool {
		some, _ := r.overlap(slice)
		return !some
	})
	for _, slice := range inWindow {
		total += contents[slice].documents
	}
	r.total = len(inWindow)
	isBudgeted := r.plainBefore.IsZero() // else the counted part is small enough already
	var reused int64
	for _, slice := range slices.Backward(inWindow) {
		now := contents[slice]
		_, all := r.overlap(slice)
		if all && now.token != "" && r.slices[slice].token == now.token {
			r.inside = append(r.inside, slice)
			reused += now.documents
			continue
		}
		if isBudgeted && built > 0 && !r.budget.allows(built+now.documents, reused, total) {
			r.plainBefore = r.start(slice + 1)
			r.isGrowing = true
			break
		}
		wanted = append(wanted, slice)
		built += now.documents
	}
	r.reused = len(r.inside)
	slices.Reverse(wanted)
	return wanted, built, total
}

// rows returns what Finish takes. It reads the slices that have changed and the window's ragged ends.
// Without a snapshot, a second count must show that nothing moved meanwhile.
func (r *refresh) rows(ctx context.Context) ([]value.Row, error) {
	before, err := r.contents(ctx)
	if err != nil {
		return nil, err
	}
	wanted, built, total := r.choose(before)
	fresh := map[int64]*piece{}
	for _, slice := range wanted {
		fresh[slice] = &piece{token: before[slice].token}
	}
	started := time.Now()
	if err = r.read(ctx, wanted, fresh); err != nil {
		return nil, err
	}
	if r.isGrowing && r.WorksOnRows && built > 0 && r.whole > 0 {
		r.buildCost = float64(time.Since(started)) / float64(r.whole) * float64(total) / float64(built)
	}
	rows, err := r.readPlain(ctx)
	after := before
	if err == nil && r.table.View.Snapshot == "" {
		after, err = r.contents(ctx)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.inside, func(slice int64) bool { return after[slice] != before[slice] }) {
		return nil, errMoved
	}
	for _, slice := range wanted {
		if _, all := r.overlap(slice); all && before[slice].token != "" && after[slice] == before[slice] {
			r.slices[slice] = *fresh[slice]
			r.inside = append(r.inside, slice)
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
		rows = append(rows, condensed...)
		rest = rest[n:]
	}
	return rows, nil
}

func blockOf(slice int64) int64 { return int64(math.Floor(float64(slice) / blockSlices)) }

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
	rows, err := r.partsOf(ctx, inAny, r.bySlice)
	for _, row := range rows {
		start := row[0]
		for start = range row[0].Elements() { // a time may be written as an array of one
			break
		}
		if p := into[start.Time().UnixMilli()/r.width.Milliseconds()]; p != nil {
			p.rows = append(p.rows, row[1:])
			p.bytes += row.Size()
		}
	}
	return err
}

// readPlain computes the part of the window that has no slices yet, as one piece.
func (r *refresh) readPlain(ctx context.Context) ([]value.Row, error) {
	if r.plainBefore.IsZero() {
		return nil, nil
	}
	earlier := plan.Bound{Column: r.time, Limit: value.OfTimestamp(r.plainBefore), Upper: true}.Condition()
	if r.window.From.IsZero() && r.window.To.IsZero() { // which takes the documents without a time too
		earlier = plan.Predicate("or", earlier, plan.Predicate("isnull", r.time))
	}
	return r.partsOf(ctx, earlier, func(input plan.Node) plan.Node { return r.Part(input, nil) })
}

// partsOf does some work on the documents that meet a condition, for each shard number apart if the step needs that.
func (r *refresh) partsOf(ctx context.Context, condition plan.Expr, work func(plan.Node) plan.Node) (rows []value.Row, err error) {
	numbers := 1
	if r.Shard != nil {
		numbers = r.table.MostShards()
	}
	for number := range numbers {
		t := r.table
		if numbers > 1 {
			t = t.OnShard(number, numbers)
		}
		input := partial.MapScan(r.Input, func(scan *plan.Scan) plan.Node {
			return plan.Filtered(&plan.Scan{Table: t, Fields: scan.Fields}, condition)
		})
		more, err := r.rowsOf(ctx, work(r.OnShard(input, number)))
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
	var tokens []catalog.Key
	for _, slice := range some {
		tokens = append(tokens, catalog.Key(strconv.FormatInt(slice, 10)), r.slices[slice].token)
	}
	token := catalog.KeyOf(tokens...)
	if kept := r.blocks[blockOf(some[0])]; kept.token == token {
		return kept.rows, nil
	}
	for _, slice := range some {
		rows = append(rows, r.slices[slice].rows...)
	}
	if atEnd || len(rows) == 0 {
		return rows, nil
	}
	if rows, err = r.rowsOf(ctx, r.Condense(&plan.Values{Output: r.Columns, Rows: rows})); err == nil {
		r.blocks[blockOf(some[0])] = piece{token, rows, sizeOfRows(rows)}
	}
	return rows, err
}

// trim returns the size of the slices. If they are too many, it first drops those outside the window.
func (r *refresh) trim() int64 {
	if size := r.bytes(); r.store.fits(size, resultShare) && len(r.slices) <= mostSlices {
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
