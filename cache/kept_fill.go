package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pplproxy/cache/columns"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/pushdown"
)

// One fill reads so many segments at once, and all fills together twice as many.
const concurrentSegments = 4

// fill reads the documents that a scan's segments lack.
type fill struct {
	*segments
	// cells are the scan's, and then those that come along.
	cells   []schema.Cell
	packing packing
	decoder *schema.Decoder
	// isKept is false if the documents serve this query alone.
	isKept bool
	read   atomic.Int64
}

func (f *fill) run(ctx context.Context) error {
	f.fresh = map[string]*segment{}
	if err := f.pack(ctx); err != nil {
		return err
	}
	f.decoder = f.table.NewCellDecoder(f.cells)
	before := f.lease.Written()
	err := f.readAll(ctx)
	if errors.Is(err, columns.ErrNoRoom) {
		expected := float64(f.read.Load()) * f.packing.perDocument
		if written := float64(f.lease.Written() - before); expected > 0 && written > expected {
			f.demand.change(func(r *demandRecord) { r.scaleSizes(written / expected) })
		}
		return err
	}
	if f.isKept && len(f.fresh) > 0 && ctx.Err() == nil {
		if failure := f.keep(ctx); failure != nil {
			return failure
		}
	}
	if f.isKept && err == nil {
		f.demand.change(func(r *demandRecord) { r.noteFill(f.reading()) })
	}
	return err
}

// pack chooses the format, and the fields that come along: those that queries have read, and then the common ones.
func (f *fill) pack(ctx context.Context) error {
	var extras []schema.Cell
	var sizes []columns.Size
	for _, cell := range distinctCells(f.cells, f.known.asked, f.known.common)[len(f.cells):] {
		if size, isSampled := f.known.sizes[cell]; f.isKept && isSampled && f.mayComeAlong(cell) && len(f.cells)+len(extras) < mostCells {
			extras = append(extras, cell)
			sizes = append(sizes, size)
		}
	}
	needed, _ := f.known.sizeOf(f.cells)
	f.packing = choosePacking(f.facts.documents, needed, sizes, f.columns.Memory, f.columns.Disk)
	const smallFile = 16 // a part of the memory
	if f.packing.perDocument*float64(f.facts.missing) < float64(f.columns.Memory/smallFile) {
		f.packing.OnDisk = false
	}
	if extras = extras[:f.packing.extras]; len(extras) == 0 {
		return nil
	}
	// The query's own check covers only the fields that it uses.
	lacking := slices.DeleteFunc(slices.Clone(f.all), (*segment).isWhole)
	changed, err := f.query.Catalog.Changed(ctx, f.sight, indicesOf(lacking), extras)
	f.cells = slices.Concat(f.cells, slices.DeleteFunc(extras, func(cell schema.Cell) bool { return slices.Contains(changed, cell) }))
	return err
}

func indicesOf(some []*segment) (indices []string) {
	for _, one := range some {
		indices = append(indices, one.shard.Index)
	}
	slices.Sort(indices)
	return slices.Compact(indices)
}

// keep offers the fresh segments to later queries, if the caller's sight has held while they were read.
func (f *fill) keep(ctx context.Context) error {
	var fresh []*segment
	for _, one := range f.fresh {
		fresh = append(fresh, one)
	}
	changed, err := f.query.Catalog.Changed(ctx, f.sight, indicesOf(fresh), f.cells)
	if err = cmp.Or(err, f.query.Verified()); err != nil {
		return err
	} else if len(changed) > 0 {
		return errMoved
	}
	for _, one := range fresh {
		f.lease.Keep(one.key, one.runs)
	}
	f.demand.change(func(r *demandRecord) { r.kept += f.read.Load() })
	return nil
}

// readLacking reads for each segment that is not whole, the newest first.
func (f *fill) readLacking(ctx context.Context) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentSegments)
	var tried []*segment
	var documents int64
	var isCut bool
	for _, one := range slices.Backward(f.all) {
		if one.isWhole() {
			continue
		}
		if isCut = documents >= mostFilled; isCut {
			break
		}
		documents += one.tally.Count - one.held().Count
		tried = append(tried, one)
		reads.Go(func() (err error) {
			defer diag.Recover(&err)
			return f.makeWhole(ctx, one)
		})
	}
	err := reads.Wait()
	for _, one := range tried {
		if one.isWhole() {
			f.fresh[one.key] = one
		} else if err == nil {
			err = errMoved
		}
	}
	if isCut && (err == nil || errors.Is(err, errMoved)) {
		return errLeftToLater
	}
	return err
}

// makeWhole reads the documents after a segment's runs. If those do not add up, some earlier one has gone, and it reads all.
func (f *fill) makeWhole(ctx context.Context, one *segment) error {
	select {
	case f.segmentReads <- struct{}{}:
		defer func() { <-f.segmentReads }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		run, err := f.readRest(ctx, one)
		if err != nil {
			return err
		}
		one.runs = append(slices.Clip(one.runs), run)
		if one.isWhole() || len(one.runs) == 1 {
			return nil
		}
		one.runs = nil
	}
}

// readRest reads as many documents as a segment lacks. Any that were written since its count have higher numbers.
func (f *fill) readRest(ctx context.Context, one *segment) (*columns.Run, error) {
	writer, err := f.lease.NewWriter(f.namesOf(ctx, one.shard.Index, f.cells), len(f.keptScan.cells), f.packing.Format)
	if err != nil {
		return nil, err
	}
	t := f.table
	if shards := t.MostShards(); shards > 1 {
		t = t.OnShard(one.shard.Number, shards)
	}
	from, to := startOf(one.slice, f.sliceWidth).UnixMilli(), startOf(one.slice+1, f.sliceWidth).UnixMilli()
	inSlice := dsl.Range(f.window.Path, dsl.Object{"format": "epoch_millis", "gte": from, "lt": to})
	last, documentBytes := int64(-1), f.known.documentBytes
	if len(one.runs) > 0 {
		last = one.runs[len(one.runs)-1].Last
	}
	for left := int(one.tally.Count - one.held().Count); left > 0; {
		page, bytes, err := f.fetch(ctx, t, f.decoder, dsl.Object{
			"size": min(left, f.pageRows(documentBytes)), "sort": []any{pushdown.BySeqNo("asc")},
			"query": dsl.All(dsl.InIndices([]string{one.shard.Index}), inSlice, dsl.Range("_seq_no", dsl.Object{"gt": last})),
		})
		if err != nil {
			return nil, err
		} else if len(page.Rows) == 0 {
			break
		}
		for i, row := range page.Rows {
			if at, isOne := onlyTime(row[0]); !isOne || at.Time().UnixMilli() < from || at.Time().UnixMilli() >= to {
				return nil, errUnlikeIndex
			}
			number, _, _ := strings.Cut(strings.Trim(page.Sorts[i], "[]"), ",") // Elasticsearch adds a sort value of its own
			if last, err = strconv.ParseInt(number, 10, 64); err == nil {
				err = writer.Add(last, row)
			}
			if err != nil {
				return nil, err
			}
		}
		left -= len(page.Rows)
		documentBytes = bytes / len(page.Rows)
		f.read.Add(int64(len(page.Rows)))
		f.documentsRead.Add(int64(len(page.Rows)))
		if f.isKept {
			f.query.NoteRead(float64(len(page.Rows)) / float64(max(f.facts.documents, 1)))
		}
	}
	return writer.Finish()
}

// onlyTime returns a cell's one timestamp, which may be written as an array.
func onlyTime(cell value.Value) (value.Value, bool) {
	if cell.Kind() != value.Array {
		return cell, cell.Kind() == value.Timestamp
	}
	times := slices.Collect(cell.Elements())
	if len(times) != 1 {
		return value.Null, false
	}
	return onlyTime(times[0])
}
