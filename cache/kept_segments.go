package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// segment is the documents of one shard in one slice of time.
//
// Its runs hold just those documents if their sequence numbers have the tally that the cluster counts, in the same
// history of the shard. That proves a fresh read as well as an old one, so neither needs a point in time.
type segment struct {
	shard catalog.Shard
	slice int64
	key   string
	tally catalog.Tally
	// runs are taken to be its first documents.
	runs []*columns.Run
}

func (s *segment) held() (tally catalog.Tally) {
	for _, run := range s.runs {
		tally = tally.Plus(catalog.Tally{Count: run.Count, Sum: run.Sum})
	}
	return tally
}

func (s *segment) isWhole() bool { return s.held() == s.tally }

// mostRuns bounds the pieces in which a segment grows.
const mostRuns = 256

// take starts from some runs, if they can be the segment's first documents.
func (s *segment) take(runs []*columns.Run) {
	s.runs = runs
	if !s.isWhole() && (s.held().Count >= s.tally.Count || len(runs) >= mostRuns) {
		s.runs = nil
	}
}

// segments are those of a scan's window, as one count found them.
type segments struct {
	*keptScan
	sliceWidth time.Duration
	all        []*segment
	// names has the names of the scan's cells in each index.
	names map[string][]string
	// fresh has, by key, the whole segments for which this scan has read documents.
	fresh map[string]*segment
}

// count asks the cluster which documents the window has, and finds what is kept of them.
func (s *segments) count(ctx context.Context) (err error) {
	if s.onlyExplains && s.known.kept == 0 {
		return nil
	}
	if s.sliceWidth == 0 {
		if s.sliceWidth, err = s.width(ctx); err != nil {
			return err
		}
	}
	counter := sliceCounter{catalog: s.query.Catalog, table: s.table, width: s.sliceWidth, standsAlone: s.table.View.Snapshot == ""}
	window := s.window
	window.From = window.From.Truncate(s.sliceWidth)
	counted, counts, err := s.tallies(ctx, counter, window, s.sight)
	if err != nil {
		return err
	}
	s.all = nil
	s.names = map[string][]string{}
	sights := map[string]catalog.Key{}
	for _, index := range s.table.Indices {
		s.names[index] = s.namesOf(ctx, index, s.cells)
		sights[index] = s.sight.Of(index, s.cells[0])
	}
	view := s.scan.Table.View
	for slice, shards := range counted {
		for shard, tally := range shards {
			if !s.reaches(slice) || (view.OfShards > 0 && shard.Number != view.Shard) {
				continue
			}
			newest, isTied := counts.newest[shard]
			if !isTied || sights[shard.Index] == "" { // the shard, or the index, is newer than the plan
				return errMoved
			}
			// A crash hands numbers out again under a higher term, so equal tallies need an equal term.
			key := catalog.KeyOf(string(sights[shard.Index]), fmt.Sprint(shard.Number, newest.Term, s.sliceWidth, slice))
			s.all = append(s.all, &segment{shard: shard, slice: slice, key: string(key), tally: tally})
		}
	}
	slices.SortFunc(s.all, func(a, b *segment) int { return cmp.Or(cmp.Compare(a.slice, b.slice), compareShards(a.shard, b.shard)) })
	s.find()
	return nil
}

func compareShards(a, b catalog.Shard) int {
	return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Number, b.Number))
}

// namesOf names cells by how an index's documents are read. A cell whose rules no mapping shows is the caller's own.
func (s *keptScan) namesOf(ctx context.Context, index string, cells []schema.Cell) (names []string) {
	for _, cell := range cells {
		name := catalog.KeyOf(s.table.Reading(cell, index))
		if !s.table.MapsWhole(cell) {
			name = catalog.CallerKey(ctx, []byte(name))
		}
		names = append(names, string(name))
	}
	return names
}

func (s *segments) reaches(slice int64) bool {
	return startOf(slice+1, s.sliceWidth).After(s.window.From) && (s.window.To.IsZero() || !startOf(slice, s.sliceWidth).After(s.window.To))
}

// find looks for the runs of the segments that are not whole yet.
func (s *segments) find() {
	s.facts.documents = 0
	s.facts.missing = 0
	for _, one := range s.all {
		if read := s.fresh[one.key]; read != nil && !one.isWhole() {
			one.take(read.runs)
		} else if !one.isWhole() {
			one.take(s.lease.Find(one.key, s.names[one.shard.Index]))
		}
		s.facts.documents += one.tally.Count
		s.facts.missing += one.tally.Count - one.held().Count
	}
}

// leastKept is the fewest documents that are worth the checks for keeping them. Fewer are read for this query alone.
const leastKept = 1024

// complete reads what the segments lack, and returns them in the order of their slices.
func (s *segments) complete(ctx context.Context) ([]columns.Part, error) {
	f := &fill{segments: s, cells: s.cells, isKept: !s.facts.noStore && (s.facts.isForced || s.facts.missing >= leastKept)}
	if f.isKept && s.facts.missing > 0 {
		select {
		case s.demand.filling <- struct{}{}:
			defer func() { <-s.demand.filling }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		s.find()
	}
	if s.facts.missing > 0 {
		if err := f.run(ctx); err != nil {
			return nil, err
		}
	}
	return s.parts(), nil
}

// readAll makes every segment whole. Where documents change meanwhile, it counts again, and reads those segments once more.
func (f *fill) readAll(ctx context.Context) error {
	const mostCounts = 4
	for counts := 1; ; counts++ {
		err := f.readLacking(ctx)
		if !errors.Is(err, errMoved) || counts == mostCounts {
			return err
		}
		if err = f.count(ctx); err != nil {
			return err
		}
	}
}

func (s *segments) parts() (parts []columns.Part) {
	var shards []catalog.Shard
	for _, one := range s.all {
		shards = append(shards, one.shard)
	}
	slices.SortFunc(shards, compareShards)
	for _, one := range s.all {
		part := columns.Part{Runs: one.runs, Names: s.names[one.shard.Index]}
		part.Rank, _ = slices.BinarySearchFunc(shards, one.shard, compareShards)
		if _, all := overlap(s.bounds, one.slice, s.sliceWidth); !all {
			part.Tested = part.Names[0]
		}
		parts = append(parts, part)
	}
	return parts
}

func (s *keptScan) newReader(parts []columns.Part, why string) plan.HeldReader {
	r := &keptReader{query: s.query, table: s.scan.Table, cells: s.cells, why: why}
	r.scan = columns.Scan{Parts: parts, Test: admitting(s.bounds)}
	for _, f := range s.scan.Fields {
		r.scan.Columns = append(r.scan.Columns, slices.Index(s.cells, f.Cell()))
	}
	return r
}
