package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// spillByKey appends results to rows and keeps their order, where some results can be
// worked out only with the rows sorted by key.
type spillByKey struct {
	keyWidth int
	rows     *rowBuffer // each starts with whether it has its results
	byKey    *sorter    // key, position, payload
	results  *sorter    // position, results
	position int64
	scratch  value.Row
}

func (p *Pool) newSpillByKey(keyWidth int) *spillByKey {
	return &spillByKey{keyWidth: keyWidth, rows: p.newRowBuffer(), byKey: p.newSorter(byPrefix(keyWidth)), results: p.newSorter(byPrefix(1))}
}

// add takes the next row with its results or, if they are nil, with what finish needs for them.
func (d *spillByKey) add(row, results, key, payload value.Row) error {
	d.position++
	if results == nil {
		d.scratch = append(append(append(d.scratch[:0], key...), value.OfLong(d.position)), payload...)
		if err := d.byKey.add(d.scratch); err != nil {
			return err
		}
	}
	d.scratch = append(append(append(d.scratch[:0], value.OfBool(results != nil)), row...), results...)
	return d.rows.add(d.scratch)
}

// finish calls work for the rows without results, by key and then position. The
// spillByKey is closed with the rows, or on an error.
func (d *spillByKey) finish(ctx context.Context, work func(key, payload value.Row) (value.Row, error)) (plan.Rows, error) {
	err := plan.Drain(ctx, batched(d.byKey.sorted(), func() {}), func(keyed value.Row) error {
		results, err := work(keyed[:d.keyWidth], keyed[d.keyWidth+1:])
		if err != nil {
			return err
		}
		return d.results.add(append(append(d.scratch[:0], keyed[d.keyWidth]), results...))
	})
	if err != nil {
		d.close()
		return nil, err
	}
	rows, late := d.rows.rows(), withoutPrefix(1, d.results.sorted())
	return batched(func() (value.Row, error) {
		row, err := rows()
		if row == nil {
			return nil, err
		}
		if row[0].IsTrue() {
			return row[1:], nil
		}
		results, err := late()
		return slices.Concat(row[1:], results), err
	}, d.close), nil
}

func (d *spillByKey) close() {
	d.rows.close()
	d.byKey.close()
	d.results.close()
}
