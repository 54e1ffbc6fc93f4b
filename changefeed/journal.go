package changefeed

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"

	"pplproxy/internal/tempfile"
)

// Journal is a Ledger for a target that has none of its own. The records are in a temporary file,
// which stays within about twice their size, and memory holds about a byte for each.
// It serves one Progress, and is not safe for concurrent use. Its zero value is ready, and must be closed.
type Journal struct {
	// Dir is where the file goes. It is empty for the system's folder.
	Dir string

	file *os.File
	// size is that of the file, and used the part of it that blocks point to.
	size, used int64
	blocks     map[int][]block // by shard, in order
	suspects   int64
}

// block is the records with fanOut numbers from first.
type block struct {
	first, offset int64
	length, count int32
}

// Add lists the documents of a page. Call it from Apply, before they are written.
func (j *Journal) Add(page Page) error {
	records := make([]Record, len(page.Hits))
	for i, hit := range page.Hits {
		records[i] = RecordOf(page.Shard, hit)
	}
	return j.change(nil, records)
}

// Suspect lists documents that the target held before this journal began, under any of the shards that are followed.
// The follower then finds their numbers, or removes them, if that shard's checkpoint has MayHaveDeletes.
func (j *Journal) Suspect(records []Record) error {
	records = slices.Clone(records)
	for i := range records {
		records[i].Number = lowestNumber + j.suspects
		j.suspects++
	}
	return j.change(nil, records)
}

// Forget takes records off the list. Call it from Remove, after the documents are deleted.
func (j *Journal) Forget(records []Record) error { return j.change(records, nil) }

// Replace implements Ledger.
func (j *Journal) Replace(_ context.Context, old, now []Record) error { return j.change(old, now) }

// Count implements Ledger. The ranges of a Follower start at a block, and end at one or after the last record.
func (j *Journal) Count(_ context.Context, shard int, ranges []Range) ([]int64, error) {
	counts := make([]int64, len(ranges))
	for i, r := range ranges {
		for _, b := range j.within(shard, r) {
			counts[i] += int64(b.count)
		}
	}
	return counts, nil
}

// List implements Ledger.
func (j *Journal) List(_ context.Context, shard int, ranges []Range) (records []Record, err error) {
	for _, r := range ranges {
		for _, b := range j.within(shard, r) {
			some, err := j.read(shard, b)
			if err != nil {
				return nil, err
			}
			records = append(records, some...)
		}
	}
	return records, nil
}

func (j *Journal) position(shard int, first int64) (int, bool) {
	return slices.BinarySearchFunc(j.blocks[shard], first, func(b block, first int64) int { return cmp.Compare(b.first, first) })
}

func (j *Journal) within(shard int, r Range) []block {
	from, _ := j.position(shard, r.First)
	to, _ := j.position(shard, r.Last+1)
	return j.blocks[shard][from:to]
}

func (j *Journal) read(shard int, b block) (records []Record, err error) {
	if b.count == 0 {
		return nil, nil
	}
	err = json.NewDecoder(io.NewSectionReader(j.file, b.offset, int64(b.length))).Decode(&records)
	for i := range records {
		records[i].Shard = shard
	}
	return records, err
}

// change writes anew each block that loses or gains a record.
func (j *Journal) change(removed, added []Record) error {
	type place struct {
		shard int
		first int64
	}
	changed := map[place][]Record{}
	for i, r := range slices.Concat(removed, added) {
		at := place{r.Shard, r.Number &^ (fanOut - 1)}
		records, isRead := changed[at]
		if found, exists := j.position(at.shard, at.first); exists && !isRead {
			var err error
			if records, err = j.read(at.shard, j.blocks[at.shard][found]); err != nil {
				return err
			}
		}
		records = slices.DeleteFunc(records, func(other Record) bool { return other.Number == r.Number && other.ID == r.ID })
		if i >= len(removed) {
			records = append(records, r)
		}
		changed[at] = records
	}
	places := slices.SortedFunc(maps.Keys(changed), func(a, b place) int { return cmp.Compare(a.first, b.first) })
	var text []byte
	blocks := make([]block, len(places))
	for i, at := range places {
		encoded, _ := json.Marshal(changed[at]) // of numbers and strings
		blocks[i] = block{first: at.first, offset: j.size + int64(len(text)), length: int32(len(encoded)), count: int32(len(changed[at]))}
		text = append(text, encoded...)
	}
	if err := j.append(text); err != nil {
		return err
	}
	for i, at := range places {
		j.put(at.shard, blocks[i])
	}
	return j.compact()
}

func (j *Journal) append(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	if j.file == nil {
		if j.file, err = j.create(); err != nil {
			return err
		}
		j.blocks = map[int][]block{}
	}
	if _, err := j.file.WriteAt(text, j.size); err != nil {
		return err
	}
	j.size += int64(len(text))
	return nil
}

// create returns a file that has no name, so that no crash leaves it behind.
func (j *Journal) create() (*os.File, error) {
	return tempfile.Create(j.Dir, "pplproxy-journal-")
}

func (j *Journal) put(shard int, b block) {
	at, exists := j.position(shard, b.first)
	if !exists {
		j.blocks[shard] = slices.Insert(j.blocks[shard], at, block{})
	}
	if b.count == 0 {
		b.length = 0
	}
	j.used += int64(b.length - j.blocks[shard][at].length)
	j.blocks[shard][at] = b
}

// compact moves the blocks to a new file once most of the old one is unused.
func (j *Journal) compact() error {
	const slack = 64 << 10
	if j.size <= 2*j.used+slack {
		return nil
	}
	file, err := j.create()
	if err != nil {
		return err
	}
	moved := map[int][]block{}
	var size int64
	for shard, blocks := range j.blocks {
		for _, b := range blocks {
			if b.count == 0 {
				continue
			}
			if _, err := io.Copy(file, io.NewSectionReader(j.file, b.offset, int64(b.length))); err != nil {
				_ = file.Close()
				return err
			}
			b.offset = size
			moved[shard] = append(moved[shard], b)
			size += int64(b.length)
		}
	}
	j.Close()
	j.file = file
	j.blocks = moved
	j.size = size
	return nil
}

// Close frees the file.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close()
	}
}
