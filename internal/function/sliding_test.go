package function

import (
	"math"
	"math/rand/v2"
	"testing"

	"pplproxy/internal/value"
)

func TestSlidingAgreesWithFoldingAfresh(t *testing.T) {
	const size = 3 * refoldedRows
	for _, name := range []string{"count", "sum", "avg", "min", "max", "var_pop", "var_samp", "stddev_pop", "stddev_samp", "dc"} {
		aggregate, _ := LookupAggregate(name)
		site := Site{Types: []value.Type{value.Long}, Constants: []*value.Value{nil}}
		_, site.Result, _ = aggregate.Sig.Resolve(site.Types)
		sliding, err := aggregate.Sliding(&Env{}, site, size)
		if err != nil {
			t.Fatal(err)
		}
		start, _ := aggregate.Prepare(&Env{}, site)
		fast, slow, random := sliding(), &refolder{start: start}, rand.New(rand.NewPCG(1, 2))
		for step := range 2000 {
			args := []value.Value{value.OfLong(random.Int64N(40) - 20)}
			if random.IntN(4) == 0 {
				args[0] = value.Null
			}
			for _, slider := range []Slider{fast, slow} {
				if _, err := slider.Add(args); err != nil {
					t.Fatal(err)
				}
			}
			for keep := min(size, random.IntN(20*size)); len(slow.rows) > keep; {
				fast.Drop()
				slow.Drop()
			}
			got, _ := fast.Result()
			want, _ := slow.Result()
			if got.Kind() != want.Kind() || !(math.Abs(got.Double()-want.Double()) < 1e-9) {
				t.Fatalf("%s of %v at step %d = %s, want %s", name, slow.rows, step, got, want)
			}
		}
	}
}
