package function

import (
	"encoding/binary"
	"math"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { registerAggregates(percentileAggregates) }

var percentileAggregates = []Aggregate{
	{
		Name: "percentile", Aliases: []string{"percentile_approx"},
		Doc: "The value at a percent from 0 to 100, also written p95(x) or perc99.9(x). " +
			"Approximate on large groups, where a higher compression is more precise.",
		Sig:     takes(aNumber, aNumber).optional(aNumber).returnsFirst(),
		Prepare: preparePercentile, HasState: true,
	},
	{
		Name: "median", Doc: "The 50th percentile.", Sig: takes(aNumber).returnsFirst(),
		Prepare: preparePercentile, HasState: true,
	},
}

const (
	// ExactPercentileValues is the size of group up to which percentiles are exact.
	ExactPercentileValues = 10_000

	defaultCompression, mostCompression = 200, 10_000
)

// PercentileOptions returns the percent and the t-digest compression of a call
// of percentile or median.
func PercentileOptions(site Site) (percent, compression float64, err error) {
	options := []float64{50, defaultCompression}
	for i, constant := range site.Constants[1:] {
		if constant == nil || !constant.Kind().IsNumeric() {
			return 0, 0, diag.New(diag.Semantic, "a percentile's percent and compression must be constant numbers")
		}
		options[i] = constant.Double()
	}
	switch percent, compression = options[0], options[1]; {
	case !(percent >= 0 && percent <= 100):
		err = diag.New(diag.Semantic, "a percentile must be between 0 and 100, not %v", percent)
	case !(compression >= 1 && compression <= mostCompression):
		err = diag.New(diag.Semantic, "a percentile's compression must be between 1 and %d, not %v", mostCompression, compression)
	}
	return percent, compression, err
}

// percentileRank returns the position of a percentile among n sorted values.
func percentileRank(percent float64, n int64) int64 { return min(int64(percent*float64(n)/100), n-1) }

func preparePercentile(_ *Env, site Site) (func() Accumulator, error) {
	percent, compression, err := PercentileOptions(site)
	return func() Accumulator {
		return &percentile{percent: percent, compression: compression, result: site.Result}
	}, err
}

// percentile keeps the values of a small group, and a t-digest of a large one.
type percentile struct {
	percent, compression float64
	result               value.Type
	sawRow               bool
	values               []value.Value
	digest               *tDigest
}

func (p *percentile) Add(args []value.Value) (grown int64, err error) {
	p.sawRow = true
	for element := range args[0].Elements() {
		number, ok := value.AsNumber(element)
		switch {
		case !ok || math.IsNaN(number.Double()):
		case p.digest != nil:
			p.digest.add(number.Double())
		default:
			grown += number.Size()
			if p.values = append(p.values, number); len(p.values) > ExactPercentileValues {
				p.compress()
			}
		}
	}
	return grown, nil
}

func (p *percentile) compress() {
	p.digest = &tDigest{compression: p.compression}
	for _, v := range p.values {
		p.digest.add(v.Double())
	}
	p.values = nil
}

// State is null before any row. Then it is an array of the values, or the digest's centroids as bytes, with
// a negative count for those of one number.
func (p *percentile) State() (value.Value, error) {
	switch {
	case !p.sawRow:
		return value.Null, nil
	case p.digest == nil:
		return value.OfArray(slices.Clone(p.values)), nil
	}
	p.digest.flush()
	var data []byte
	for _, c := range p.digest.centroids {
		count := c.count
		if c.isOneNumber {
			count = -count
		}
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, math.Float64bits(c.mean)), uint64(count))
	}
	return value.OfString(string(data)), nil
}

func (p *percentile) Merge(state value.Value) (grown int64, err error) {
	switch state.Kind() {
	case value.Array:
		return p.Add([]value.Value{state})
	case value.String:
		p.sawRow = true
		if p.digest == nil {
			grown = state.Size()
			p.compress()
		}
		var more []centroid
		for data := range slices.Chunk([]byte(state.Text()), 16) {
			mean, count := math.Float64frombits(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:]))
			more = append(more, centroid{mean: mean, count: max(count, -count), isOneNumber: count < 0})
		}
		p.digest.merge(more)
	}
	return grown, nil
}

// PercentileOfNulls is the result over only nulls: as in the plugin, 0 for whole numbers.
func PercentileOfNulls(result value.Type) value.Value {
	if result.IsInteger() {
		return value.CoerceEach(value.OfLong(0), result)
	}
	return value.Null
}

func (p *percentile) Result() (value.Value, error) {
	var found value.Value
	switch {
	case !p.sawRow:
		return value.Null, nil
	case p.digest != nil:
		found = value.OfDouble(p.digest.percentile(p.percent))
	case len(p.values) > 0:
		slices.SortFunc(p.values, value.Compare)
		found = p.values[percentileRank(p.percent, int64(len(p.values)))]
	default:
		return PercentileOfNulls(p.result), nil
	}
	return value.CoerceEach(found, p.result), nil
}
