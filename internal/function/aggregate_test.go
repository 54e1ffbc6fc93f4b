package function

import (
	"math"
	"math/rand/v2"
	"testing"

	"pplproxy/internal/value"
)

// foldShuffled aggregates the numbers below n, in a seeded order.
func foldShuffled(t *testing.T, name string, n int, constants ...value.Value) float64 {
	t.Helper()
	fn, _ := LookupAggregate(name)
	site := Site{Types: []value.Type{value.Long}, Constants: []*value.Value{nil}, Result: value.Long}
	for _, constant := range constants {
		site.Types, site.Constants = append(site.Types, constant.Kind()), append(site.Constants, &constant)
	}
	start, err := fn.Prepare(&Env{}, site)
	if err != nil {
		t.Fatal(err)
	}
	accumulator := start()
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
		if _, err := accumulator.Add([]value.Value{value.OfLong(int64(i))}); err != nil {
			t.Fatal(err)
		}
	}
	result, err := accumulator.Result()
	if err != nil {
		t.Fatal(err)
	}
	return result.Double()
}

func TestApproximationsKeepTheirDocumentedError(t *testing.T) {
	const many = 100_000
	for _, c := range []struct {
		name        string
		n           int
		percent     []value.Value
		want, error float64
	}{
		{"dc", exactDistinctValues, nil, exactDistinctValues, 0},
		{"dc", many, nil, many, 0.02 * many},
		{"median", ExactPercentileValues, nil, ExactPercentileValues / 2, 0},
		{"percentile", 100, []value.Value{value.OfInt(29)}, 29, 0},
		{"median", many, nil, many / 2, 0.01 * many},
		{"percentile", many, []value.Value{value.OfDouble(99.9)}, 0.999 * many, 0.001 * many},
	} {
		if got := foldShuffled(t, c.name, c.n, c.percent...); math.Abs(got-c.want) > c.error {
			t.Errorf("%s%v of %d values is %v, want %v ± %v", c.name, c.percent, c.n, got, c.want, c.error)
		}
	}
}
