package function

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/axiomhq/hyperloglog"
	"github.com/dgryski/go-metro"

	"pplproxy/internal/value"
)

func init() { registerAggregates(distinctAggregates) }

var distinctAggregates = []Aggregate{
	{
		Name: "distinct_count", Aliases: []string{"dc", "distinct_count_approx"},
		Doc: "The number of distinct values. Approximate when there are many.",
		Sig: takes(anything).returns(value.Long), AnyOrder: true, HasState: true,
		Prepare: accumulate(func(Site) Accumulator { return &distinctCounter{hashes: map[uint64]struct{}{}} }),
	},
	{
		Name: "values", Doc: "The distinct values as text, sorted; at most plugins.ppl.values.max.limit of them, and null if there are none.",
		Sig: takes(anything).returns(value.Array), AnyOrder: true,
		Prepare: func(env *Env, _ Site) (func() Accumulator, error) {
			return func() Accumulator {
				return &textSet{zone: env.Zone, limit: env.Settings.ValuesLimit, texts: map[string]struct{}{}}
			}, nil
		},
	},
}

const (
	exactDistinctValues = 40_000
	setEntrySize        = 24
)

// distinctCounter keeps 64-bit hashes, and a HyperLogLog once they are many.
type distinctCounter struct {
	hashes map[uint64]struct{}
	sketch *hyperloglog.Sketch
	key    []byte
}

func (d *distinctCounter) Add(args []value.Value) (grown int64, err error) {
	for element := range args[0].Elements() {
		d.key = value.AppendKey(d.key[:0], element)
		grown += d.insert(metro.Hash64(d.key, 0))
	}
	return grown, nil
}

func (d *distinctCounter) insert(hash uint64) (grown int64) {
	if d.sketch != nil {
		d.sketch.InsertHash(hash)
		return 0
	}
	before := len(d.hashes)
	d.hashes[hash] = struct{}{}
	grown = int64(len(d.hashes)-before) * setEntrySize
	if len(d.hashes) > exactDistinctValues {
		d.approximate()
	}
	return grown
}

func (d *distinctCounter) approximate() {
	d.sketch = hyperloglog.New16NoSparse()
	for hash := range d.hashes {
		d.sketch.InsertHash(hash)
	}
	d.hashes = nil
}

// A state is one of these marks, and then the bytes of the hashes or of the sketch.
const ofHashes, ofSketch = "h", "s"

func (d *distinctCounter) State() (value.Value, error) {
	if d.sketch != nil {
		data, err := d.sketch.MarshalBinary()
		return value.OfString(ofSketch + string(data)), err
	}
	data := []byte(ofHashes)
	for hash := range d.hashes {
		data = binary.LittleEndian.AppendUint64(data, hash)
	}
	return value.OfString(string(data)), nil
}

func (d *distinctCounter) Merge(state value.Value) (grown int64, err error) {
	data := []byte(state.Text()[1:])
	if strings.HasPrefix(state.Text(), ofHashes) {
		for hash := range slices.Chunk(data, 8) {
			grown += d.insert(binary.LittleEndian.Uint64(hash))
		}
		return grown, nil
	}
	other := hyperloglog.New16NoSparse()
	if err := other.UnmarshalBinary(data); err != nil {
		return 0, err
	}
	if d.sketch == nil {
		d.approximate()
		grown = int64(len(data))
	}
	return grown, d.sketch.Merge(other)
}

func (d *distinctCounter) Result() (value.Value, error) {
	if d.sketch != nil {
		return value.OfLong(int64(d.sketch.Estimate())), nil
	}
	return value.OfLong(int64(len(d.hashes))), nil
}

type textSet struct {
	zone  value.Zone
	limit int
	texts map[string]struct{}
}

func (s *textSet) Add(args []value.Value) (grown int64, err error) {
	for element := range args[0].Elements() {
		text := s.zone.Shown(element).Text()
		if _, known := s.texts[text]; !known && (s.limit == 0 || len(s.texts) < s.limit) {
			s.texts[strings.Clone(text)] = struct{}{}
			grown += 2*setEntrySize + int64(len(text))
		}
	}
	return grown, nil
}

func (s *textSet) Result() (value.Value, error) {
	if len(s.texts) == 0 {
		return value.Null, nil
	}
	items := make([]value.Value, 0, len(s.texts))
	for _, text := range slices.Sorted(maps.Keys(s.texts)) {
		items = append(items, value.OfString(text))
	}
	return value.OfArray(items), nil
}
