package coordinator

import (
	"context"

	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openMaskedLineTotals) }

// The cells of a map's row that follow its keys.
const (
	sequenceCell = iota
	countCell
	samplesCell
)

// corpus is the merged map of one partition, on disk if need be.
type corpus struct {
	ctx    context.Context
	keys   value.Row
	rows   *rowBuffer // sequence, count and samples, by ascending sequence
	memory *Reservation
}

func (c *corpus) eachRow(visit func(value.Row) error) error {
	next := c.rows.rows()
	for {
		row, err := next()
		if row == nil {
			return err
		}
		if err := context.Cause(c.ctx); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// Each implements pattern.Corpus.
func (c *corpus) Each(visit func(string, int64) error) error {
	return c.eachRow(func(row value.Row) error {
		if row[sequenceCell].IsNull() {
			return nil
		}
		return visit(row[sequenceCell].Text(), row[countCell].Long())
	})
}

// Reserve implements pattern.Corpus.
func (c *corpus) Reserve(bytes int64) error { return c.memory.Need(bytes) }

// reducer learns a model per partition from the rows of a map.
type reducer struct {
	method           string
	tuning           pattern.Tuning
	keys, maxSamples int
	// splits are the keys, if the several values of one are each a partition.
	splits []plan.Assignment
}

// run closes rows. A corpus and its model are valid until each returns.
func (r reducer) run(ctx context.Context, pool *Pool, rows plan.Rows, each func(*corpus, pattern.Model) error) error {
	sorted := pool.newSorter(byPrefix(r.keys + 1))
	defer sorted.close()
	if err := r.combine(ctx, rows, sorted); err != nil {
		return err
	}
	method, err := patternMethod(r.method)
	if err != nil {
		return err
	}
	next := r.merged(sorted.sorted())
	row, err := next()
	for row != nil && err == nil {
		c := &corpus{ctx: ctx, keys: row[:r.keys], rows: pool.newRowBuffer(), memory: pool.Reserve()}
		for err == nil && row != nil && byPrefix(r.keys)(c.keys, row) == 0 {
			if err = c.rows.adopt(row[r.keys:]); err == nil {
				row, err = next()
			}
		}
		var model pattern.Model
		if err == nil {
			model, err = pattern.Learn(method, c, r.tuning)
		}
		if err == nil {
			err = each(c, model)
		}
		c.rows.close()
		c.memory.Release()
	}
	return err
}

func openMaskedLineTotals(ctx context.Context, x *Execution, n *plan.MaskedLineTotals) (plan.Rows, error) {
	rows, err := x.Open(ctx, n.Input)
	if err != nil {
		return nil, err
	}
	r, sorted := reducer{keys: n.Keys, maxSamples: n.MaxSamples}, x.Pool.newSorter(byPrefix(n.Keys+1))
	if err := r.combine(ctx, rows, sorted); err != nil {
		sorted.close()
		return nil, err
	}
	return batched(r.merged(sorted.sorted()), sorted.close), nil
}

// combine adds up what it can of the rows before they are sorted, since the parts
// of a table mostly hold the same sequences.
func (r reducer) combine(ctx context.Context, rows plan.Rows, sorted *sorter) error {
	totals, memory := map[string]value.Row{}, sorted.memory.pool.Reserve()
	defer memory.Release()
	var inOrder []value.Row // of arrival, which is often sorted already
	flush := func() error {
		memory.Release()
		for _, total := range inOrder {
			if err := sorted.adopt(total); err != nil {
				return err
			}
		}
		totals, inOrder = map[string]value.Row{}, nil
		return nil
	}
	var key []byte
	add := func(row value.Row) error {
		key = appendRowKey(key[:0], row[:r.keys+1])
		total, grown := totals[string(key)], int64(0)
		if total == nil {
			total, grown = row.Clone(), row.Size()+int64(len(key))
			totals[string(key)], inOrder = total, append(inOrder, total)
		} else {
			grown = addCounts(total[r.keys:], row[r.keys:], r.maxSamples, value.Value.Clone)
		}
		if !memory.Grow(grown) {
			return flush()
		}
		return nil
	}
	if err := plan.Drain(ctx, rows, func(row value.Row) error { return forEachKey(r.splits, row, 0, add) }); err != nil {
		return err
	}
	return flush()
}

// merged adds up the adjacent rows of each sequence.
func (r reducer) merged(next cursor) cursor {
	same := byPrefix(r.keys + 1)
	ahead, err := next()
	return func() (value.Row, error) {
		row := ahead
		if row == nil {
			return nil, err
		}
		for ahead, err = next(); ahead != nil && same(row, ahead) == 0; ahead, err = next() {
			addCounts(row[r.keys:], ahead[r.keys:], r.maxSamples, asItIs)
		}
		return row, err
	}
}

func asItIs[T any](v T) T { return v }

// addCounts adds the count of more to total, and keeps the first of their samples,
// each of more's through own. It returns the bytes that total gains.
func addCounts(total, more value.Row, maxSamples int, own func(value.Value) value.Value) (grown int64) {
	total[countCell] = value.OfLong(total[countCell].Long() + more[countCell].Long())
	if maxSamples == 0 {
		return 0
	}
	before := func(a, b value.Value) bool { return a.Text() < b.Text() }
	kept, offered := total[samplesCell].Items(), more[samplesCell].Items()
	if len(offered) == 0 || (len(kept) >= maxSamples && !before(offered[0], kept[len(kept)-1])) {
		return 0
	}
	samples := make([]value.Value, min(len(kept)+len(offered), maxSamples))
	for i := range samples {
		if len(kept) == 0 || (len(offered) > 0 && before(offered[0], kept[0])) {
			samples[i], offered = own(offered[0]), offered[1:]
			grown += samples[i].Size()
		} else {
			samples[i], kept = kept[0], kept[1:]
		}
	}
	total[samplesCell] = value.OfArray(samples)
	for _, dropped := range kept {
		grown -= dropped.Size()
	}
	return grown
}
