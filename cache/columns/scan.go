package columns

import (
	"context"
	"sync"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Part is the runs of one segment, as a scan reads them. A lease must hold them.
type Part struct {
	Runs []*Run
	// Rank orders the rows of different shards that have the same sequence number.
	Rank int
	// Names has the name in these runs of each of the scan's columns.
	Names []string
	// Tested, unless empty, names a column whose value a row must pass the scan's test with.
	Tested string
}

// Scan is some columns of some parts.
type Scan struct {
	Parts []Part
	// Columns are places in a part's Names.
	Columns []int
	Test    func(value.Value) bool
}

// stored is one block of a run, as a plan.Block with all of its rows.
type stored struct {
	blockInfo
	scan  *Scan
	part  *Part
	run   *Run
	place int // in the run
}

func (s *Scan) blocks() (all []stored) {
	for i := range s.Parts {
		for _, run := range s.Parts[i].Runs {
			for place, info := range run.blocks {
				all = append(all, stored{blockInfo: info, scan: s, part: &s.Parts[i], run: run, place: place})
			}
		}
	}
	return all
}

func (b *stored) Len() int { return b.rows }

func (b *stored) Column(i int, into *plan.Vector) error { return b.decode(b.nameOf(i), into) }

func (b *stored) nameOf(i int) string { return b.part.Names[b.scan.Columns[i]] }

func (b *stored) decode(name string, into *plan.Vector) error {
	raw, err := b.run.columns[name].chunks[b.place].expand(b.run.file)
	if err != nil {
		return err
	}
	return decode(raw, into)
}

// passing lists the rows that the scan reads.
func (b *stored) passing() ([]uint16, error) {
	var tested plan.Vector
	if b.part.Tested != "" {
		if err := b.decode(b.part.Tested, &tested); err != nil {
			return nil, err
		}
	}
	rows := make([]uint16, 0, b.rows)
	for row := range b.rows {
		if b.part.Tested == "" || b.scan.Test(tested.At(row)) {
			rows = append(rows, uint16(row))
		}
	}
	return rows, nil
}

// InAnyOrder serves the blocks as they are stored.
func (s *Scan) InAnyOrder() plan.Blocks { return unordered(s.blocks()) }

type unordered []stored

func (u unordered) Count() int { return len(u) }

func (unordered) Close() {}

func (u unordered) Block(_ context.Context, i int) (plan.Block, error) {
	block := &u[i]
	if block.part.Tested == "" {
		return block, nil
	}
	rows, err := block.passing()
	some := &gathered{sources: []*shared{newShared(block)}}
	for _, row := range rows {
		some.picks = append(some.picks, pick{row: row})
	}
	return some, err
}

// shared decodes each column of a stored block once, for all the blocks that take rows from it.
type shared struct {
	columns []func() (*plan.Vector, error)
}

func newShared(b *stored) *shared {
	s := &shared{}
	for i := range b.scan.Columns {
		s.columns = append(s.columns, sync.OnceValues(func() (*plan.Vector, error) {
			vector := &plan.Vector{}
			return vector, b.Column(i, vector)
		}))
	}
	return s
}

// gathered is a block of rows from stored ones.
type gathered struct {
	sources []*shared
	picks   []pick
}

type pick struct{ source, row uint16 }

func (g *gathered) Len() int { return len(g.picks) }

func (g *gathered) Column(i int, into *plan.Vector) (err error) {
	vectors := make([]*plan.Vector, len(g.sources))
	starts := make([]int, len(g.sources)) // of each dictionary, among the entries of all
	entries, areCoded := 0, true
	for n, source := range g.sources {
		if vectors[n], err = source.columns[i](); err != nil {
			return err
		}
		starts[n] = entries
		entries += len(vectors[n].Values)
		areCoded = areCoded && len(vectors[n].Codes) > 0
	}
	if !areCoded || entries > len(g.picks) {
		into.Values = resized(into.Values, len(g.picks))
		for row, p := range g.picks {
			into.Values[row] = vectors[p.source].At(int(p.row))
		}
		return nil
	}
	codes := make([]uint16, entries) // each one more than the entry's new code, or 0 until it has one
	into.Codes = resized(into.Codes, len(g.picks))
	for row, p := range g.picks {
		old := int(vectors[p.source].Codes[p.row])
		code := &codes[starts[p.source]+old]
		if *code == 0 {
			into.Values = append(into.Values, vectors[p.source].Values[old])
			*code = uint16(len(into.Values))
		}
		into.Codes[row] = *code - 1
	}
	return nil
}
