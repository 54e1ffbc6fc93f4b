package coordinator

import (
	"encoding/binary"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// keyer gives the hash keys of a row. Two rows that satisfy some plan.Keys share
// a key; two that share one need not, so the condition is always checked.
type keyer struct {
	zone         value.Zone
	alternatives [][]keyPart
	key          []byte
	cells        value.Row
}

type keyPart struct {
	eval  evaluator
	exact bool
}

func innerSide(e plan.Equality) plan.Expr { return e.Inner }
func outerSide(e plan.Equality) plan.Expr { return e.Outer }

func (c *compiler) keyer(keys plan.Keys, side func(plan.Equality) plan.Expr) *keyer {
	k := &keyer{zone: c.x.Env.Zone, alternatives: make([][]keyPart, len(keys))}
	for i, equalities := range keys {
		for _, equality := range equalities {
			k.alternatives[i] = append(k.alternatives[i], keyPart{eval: c.expr(side(equality)), exact: equality.Exact()})
		}
	}
	return k
}

// each visits a key per alternative and combination of values, so none where a
// part is null. A key is valid only during its visit.
func (k *keyer) each(row value.Row, visit func(key []byte)) error {
	for i, parts := range k.alternatives {
		k.cells = k.cells[:0]
		for _, part := range parts {
			v, err := part.eval(row)
			if err != nil {
				return err
			}
			k.cells = append(k.cells, v)
		}
		k.key = binary.AppendUvarint(k.key[:0], uint64(i))
		k.combine(parts, k.cells, visit)
	}
	return nil
}

func (k *keyer) combine(parts []keyPart, cells value.Row, visit func(key []byte)) {
	if len(parts) == 0 {
		visit(k.key)
		return
	}
	prefix := len(k.key)
	for v := range cells[0].Elements() {
		if !parts[0].exact {
			v = asCompared(k.zone, v)
		}
		k.key = value.AppendKey(k.key[:prefix], v)
		k.combine(parts[1:], cells[1:], visit)
	}
}

// asCompared gives text the type in which it could equal a value that is not text, and a date that of a timestamp.
func asCompared(zone value.Zone, v value.Value) value.Value {
	if v.Kind() != value.String {
		return zone.Comparable(v)
	}
	if number, ok := value.AsNumber(v); ok {
		return number
	}
	if moment, ok := zone.Parse(v.Text()); ok {
		return zone.Comparable(moment)
	}
	for _, t := range []value.Type{value.Boolean, value.IP} {
		if converted, ok := value.Coerce(v, t); ok {
			return converted
		}
	}
	return v
}

// keyIndex holds rows in memory, by their keys.
type keyIndex struct {
	rows    []value.Row
	buckets map[string][]int
	// keyless lists the rows that no key finds.
	keyless []int
	found   []int
}

// bucketOverhead estimates the bytes of a map entry beside its key.
const bucketOverhead = 64

// add keeps a clone of row, and returns the bytes that this took.
func (x *keyIndex) add(row value.Row, keys *keyer) (int64, error) {
	if x.buckets == nil {
		x.buckets = map[string][]int{}
	}
	at, size, keyless := len(x.rows), row.Size(), true
	x.rows = append(x.rows, row.Clone())
	err := keys.each(row, func(key []byte) {
		if bucket := x.buckets[string(key)]; len(bucket) == 0 || bucket[len(bucket)-1] != at {
			x.buckets[string(key)] = append(bucket, at)
			size, keyless = size+int64(len(key))+bucketOverhead, false
		}
	})
	if keyless {
		x.keyless = append(x.keyless, at)
	}
	return size, err
}

// hold is add for a holder that cannot spill.
func (x *keyIndex) hold(row value.Row, keys *keyer, memory *Reservation) error {
	size, err := x.add(row, keys)
	if err != nil {
		return err
	}
	return memory.Need(size)
}

// candidates lists, in order, the rows that share a key with row. The list is
// valid until the next call.
func (x *keyIndex) candidates(row value.Row, keys *keyer) ([]int, error) {
	var first []int
	x.found = x.found[:0]
	err := keys.each(row, func(key []byte) {
		bucket := x.buckets[string(key)]
		if first == nil {
			first = bucket
		} else {
			x.found = append(x.found, bucket...)
		}
	})
	if len(x.found) == 0 {
		return first, err
	}
	x.found = append(x.found, first...)
	slices.Sort(x.found)
	return slices.Compact(x.found), err
}
