package function

import (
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
		Sig: takes(anything).returns(value.Long), AnyOrder: true,
		Prepare: accumulate(func(Site) Accumulator { return &distinctCounter{hashes: map[uint64]struct{}{}} }),
	},
	{
		Name: "values", Doc: "The distinct values as text, sorted; at most plugins.ppl.values.max.limit of them, and null if there are none.",
		Sig: takes(anything).returns(value.Array), AnyOrder: true,
		Prepare: func(env *Env, _ Site) (func() Accumulator, error) {
			return func() Accumulator { return &textSet{limit: env.Settings.ValuesLimit, texts: map[string]struct{}{}} }, nil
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

func (d *distinctCounter) Add(args []value.Value) (int64, error) {
	before := len(d.hashes)
	for element := range args[0].Elements() {
		d.key = value.AppendKey(d.key[:0], element)
		hash := metro.Hash64(d.key, 0)
		if d.sketch != nil {
			d.sketch.InsertHash(hash)
		} else {
			d.hashes[hash] = struct{}{}
		}
	}
	grown := int64(len(d.hashes)-before) * setEntrySize
	if len(d.hashes) > exactDistinctValues {
		d.sketch = hyperloglog.New16NoSparse()
		for hash := range d.hashes {
			d.sketch.InsertHash(hash)
		}
		d.hashes = nil
	}
	return grown, nil
}

func (d *distinctCounter) Result() (value.Value, error) {
	if d.sketch != nil {
		return value.OfLong(int64(d.sketch.Estimate())), nil
	}
	return value.OfLong(int64(len(d.hashes))), nil
}

type textSet struct {
	limit int
	texts map[string]struct{}
}

func (s *textSet) Add(args []value.Value) (grown int64, err error) {
	for element := range args[0].Elements() {
		text := element.Text()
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
