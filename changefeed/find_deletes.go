package changefeed

import (
	"context"
	"errors"
	"slices"
)

// Ledger lists the documents that a target holds, by the numbers under which they were applied. No search
// shows a delete, but a range with more records than live documents has lost some. Journal is a Ledger.
//
// A record with a negative number stands for a document whose number, and perhaps shard, is not known.
type Ledger interface {
	// Count returns how many records each of some ranges has.
	Count(ctx context.Context, shard int, ranges []Range) ([]int64, error)
	// List returns the records in some ranges, which are in order and have few numbers.
	List(ctx context.Context, shard int, ranges []Range) ([]Record, error)
	// Replace says that the document of each record in old is in the target as the one at its place in now.
	Replace(ctx context.Context, old, now []Record) error
}

const (
	// A range with too many records is cut into fanOut parts, down to fanOut numbers.
	fanOut = 32
	// lowestNumber is below every record.
	lowestNumber = -1 << 40
	// mostDeletes is about how many are held in memory.
	mostDeletes = 50_000
)

var errEnoughDeletes = errors.New("the other deletes are for the next round")

// finder finds the deletes of one shard without reading its documents.
type finder struct {
	*catchUp
	shard int
	found *doubt
}

// findDeletes adds a shard's deletes to a doubt.
func (c *catchUp) findDeletes(ctx context.Context, shard int, d *doubt) error {
	d.isClean[shard] = true
	ranges := append([]Range{{lowestNumber, -1}}, split(Range{0, c.shards[shard].read})...)
	err := finder{c, shard, d}.descend(ctx, ranges)
	if errors.Is(err, errEnoughDeletes) {
		d.isClean[shard] = false
		return nil
	}
	return err
}

// split cuts a range into at most fanOut parts, each a whole power of fanOut but for the last.
func split(r Range) (parts []Range) {
	width := int64(fanOut)
	for width*fanOut <= r.Last-r.First {
		width *= fanOut
	}
	for first := r.First; first <= r.Last; first += width {
		parts = append(parts, Range{first, min(first+width-1, r.Last)})
	}
	return parts
}

// descend looks into those of some ranges that have more records than documents.
func (f finder) descend(ctx context.Context, ranges []Range) error {
	recorded, err := f.Target.Count(ctx, f.shard, ranges)
	if err != nil {
		return err
	}
	live, err := f.Source.Count(ctx, f.shard, ranges)
	if err != nil {
		return err
	}
	var narrow, wide []Range
	for i, r := range ranges {
		switch {
		case recorded[i] <= live[i]:
		case r.Last-r.First < fanOut:
			narrow = append(narrow, r)
		default:
			wide = append(wide, r)
		}
	}
	for some := range slices.Chunk(narrow, fanOut) {
		if err := f.examine(ctx, some); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(wide, fanOut) {
		var parts []Range
		for _, r := range some {
			parts = append(parts, split(r)...)
		}
		if err := f.descend(ctx, parts); err != nil {
			return err
		}
	}
	return nil
}

// examine asks the source for the documents that the records of some ranges name.
func (f finder) examine(ctx context.Context, ranges []Range) error {
	if len(f.found.deleted) >= mostDeletes {
		return errEnoughDeletes
	}
	missing, err := f.Target.List(ctx, f.shard, ranges)
	if err != nil {
		return err
	}
	if missing, err = f.lookIn(ctx, f.shard, missing); err != nil {
		return err
	}
	if ranges[0].First < 0 {
		for _, other := range f.numbers() {
			if other == f.shard {
				continue
			}
			if missing, err = f.lookIn(ctx, other, missing); err != nil {
				return err
			}
		}
	}
	f.found.deleted = append(f.found.deleted, missing...)
	return nil
}

// lookIn returns the records whose documents a shard does not have, and brings the others up to date.
func (f finder) lookIn(ctx context.Context, shard int, records []Record) (missing []Record, err error) {
	var ids []string
	for _, r := range records {
		if shard == r.Shard || r.Number < 0 {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) == 0 {
		return records, nil
	}
	numbers, err := f.Source.Find(ctx, shard, ids)
	if err != nil {
		return nil, err
	}
	var old, now []Record
	for _, r := range records {
		number, isAlive := numbers[r.ID]
		switch {
		case !isAlive || (shard != r.Shard && r.Number >= 0):
			missing = append(missing, r)
		case number == r.Number:
		case number <= f.shards[shard].read:
			old = append(old, r)
			now = append(now, Record{Shard: shard, Number: number, ID: r.ID, Routing: r.Routing})
		case shard != r.Shard:
			// It is yet to be read. If it is deleted first, that shard must look for it.
			old = append(old, r)
			now = append(now, Record{Shard: shard, Number: r.Number, ID: r.ID, Routing: r.Routing})
		}
		// The counts mean nothing while live documents lack their records.
		if isAlive && r.Number < 0 && number <= f.shards[shard].read {
			f.found.isClean[shard] = false
			f.shards[shard].MayHaveDeletes = true
		}
	}
	if len(old) == 0 {
		return missing, nil
	}
	return missing, f.Target.Replace(ctx, old, now)
}
