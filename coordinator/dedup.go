package coordinator

import (
	"bytes"
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openDedup) }

// seenKeySize is what a key costs in the table beside its bytes.
const seenKeySize = 48

// deduper streams while its table of keys fits in memory. From then on it holds
// all rows back: those with new keys are sorted by key to find the winners, and
// the winners are sorted back into their order.
type deduper struct {
	*plan.Dedup
	keys    evaluators
	key     value.Row
	hashKey []byte

	runKey    []byte
	runLength int

	memory *Reservation
	seen   map[string]int

	position int64
	byKey    *sorter // of key, position and row
	winners  *sorter // of position and row
	scratch  value.Row

	streamed, heldBack plan.Rows
}

func openDedup(ctx context.Context, x *Execution, n *plan.Dedup) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	d := &deduper{Dedup: n, keys: c.exprs(n.Keys), key: make(value.Row, len(n.Keys)), seen: map[string]int{}, memory: x.Pool.Reserve()}
	if c.err != nil {
		return nil, c.err
	}
	var err error
	if d.streamed, err = x.stream(ctx, n.Input, d.filter); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *deduper) Next(ctx context.Context) ([]value.Row, error) {
	if d.heldBack == nil {
		batch, err := d.streamed.Next(ctx)
		if err != nil || len(batch) > 0 || d.byKey == nil {
			return batch, err
		}
		if err := d.pickHeldBack(ctx); err != nil {
			return nil, err
		}
		d.heldBack = batched(withoutPrefix(1, d.winners.sorted()), nil)
	}
	return d.heldBack.Next(ctx)
}

func (d *deduper) Close() {
	d.streamed.Close()
	d.memory.Release()
	if d.byKey != nil {
		d.byKey.close()
		d.winners.close()
	}
}

func (d *deduper) filter(batch []value.Row) ([]value.Row, error) {
	kept := batch[:0]
	for _, row := range batch {
		if err := d.keys.into(d.key, row); err != nil {
			return nil, err
		}
		d.position++
		var err error
		switch wins, known := d.judge(); {
		case !known:
			d.scratch = append(append(d.scratch[:0], value.OfString(string(d.hashKey)), value.OfLong(d.position)), row...)
			err = d.byKey.add(d.scratch)
		case !wins:
		case d.byKey == nil:
			kept = append(kept, row)
		default:
			d.scratch = append(append(d.scratch[:0], value.OfLong(d.position)), row...)
			err = d.winners.add(d.scratch)
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// judge says whether the row with the current key is kept, if that is known yet.
func (d *deduper) judge() (wins, known bool) {
	for i, v := range d.key {
		if v.Kind() == value.Array && d.Keys[i].Type() != value.Array {
			d.key[i] = asSet(v)
		}
	}
	if !d.KeepNullKeys && slices.ContainsFunc(d.key, value.Value.IsNull) {
		return d.KeepEmpty, true
	}
	d.hashKey = appendRowKey(d.hashKey[:0], d.key)
	if d.Consecutive {
		return d.extendRun(d.hashKey), true
	}
	count, found := d.seen[string(d.hashKey)]
	if !found && d.byKey == nil && !d.memory.Grow(seenKeySize+int64(len(d.hashKey))) {
		d.byKey, d.winners = d.memory.pool.newSorter(byPrefix(1)), d.memory.pool.newSorter(byPrefix(1))
	}
	if !found && d.byKey != nil {
		return false, false
	}
	if count < d.Count {
		d.seen[string(d.hashKey)] = count + 1
	}
	return count < d.Count, true
}

// asSet reduces a multi-valued field to what an index knows of it: its distinct
// values, so that ["a"] is "a" and [] is null.
func asSet(v value.Value) value.Value {
	switch values := value.Distinct(v); len(values) {
	case 0:
		return value.Null
	case 1:
		return values[0]
	default:
		return value.OfArray(values)
	}
}

func (d *deduper) extendRun(key []byte) (wins bool) {
	if !bytes.Equal(key, d.runKey) {
		d.runKey, d.runLength = append(d.runKey[:0], key...), 0
	}
	d.runLength++
	return d.runLength <= d.Count
}

func (d *deduper) pickHeldBack(ctx context.Context) error {
	d.seen = nil
	d.memory.Release()
	return plan.Drain(ctx, batched(d.byKey.sorted(), func() {}), func(row value.Row) error {
		if d.hashKey = append(d.hashKey[:0], row[0].Text()...); !d.extendRun(d.hashKey) {
			return nil
		}
		return d.winners.add(row[1:])
	})
}
