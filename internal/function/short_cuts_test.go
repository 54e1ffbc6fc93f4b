package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/value"
)

func TestDecimalShortCutsAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func() *apd.Decimal { return apd.New(int64(r.Uint64())>>r.IntN(64), int32(3-r.IntN(30))) }
	for range 20_000 {
		a, b := draw(), draw()
		if want, _ := a.Float64(); value.OfDecimal(a).Double() != want {
			t.Fatalf("%s as a double is %v", a, value.OfDecimal(a).Double())
		}
		var got, want apd.Decimal
		_, gotErr := quotient(&got, a, b)
		_, wantErr := decimals.Quo(&want, a, b)
		if (gotErr == nil) != (wantErr == nil) || (wantErr == nil && got.Cmp(&want) != 0) {
			t.Fatalf("%s / %s: got %s, want %s", a, b, &got, &want)
		}
	}
}

// The estimate must lie between the values that are a little below and above the percentile, whole or merged from parts.
func TestDigestIsCloseInRank(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for name, draw := range map[string]func(i int) float64{
		"ascending":  func(i int) float64 { return float64(i) },
		"descending": func(i int) float64 { return -float64(i) },
		"skewed":     func(int) float64 { return math.Exp(3 * r.NormFloat64()) },
		"whole":      func(int) float64 { return math.Floor(math.Exp(3 + r.NormFloat64())) },
		"few":        func(int) float64 { return []float64{200, 200, 200, 404, 503, math.Inf(1)}[r.IntN(6)] },
	} {
		const count, parts = 100_000, 7
		numbers, whole, merged := make([]float64, count), &tDigest{compression: defaultCompression}, &tDigest{compression: defaultCompression}
		for i := range numbers {
			numbers[i] = draw(i)
			whole.add(numbers[i])
		}
		for some := range slices.Chunk(numbers, count/parts) {
			part := &tDigest{compression: defaultCompression, waiting: slices.Clone(some)}
			part.flush()
			merged.merge(part.centroids)
		}
		slices.Sort(numbers)
		for _, percent := range []float64{0, 0.1, 1, 25, 50, 90, 99, 99.9, 100} {
			rank := percentileRank(percent, count)
			slack := min(rank, count-1-rank, 20_000) / 100
			low, high := numbers[rank-slack], numbers[rank+slack]
			for _, digest := range []*tDigest{whole, merged} {
				if got := digest.percentile(percent); !(got >= low && got <= high) || len(digest.centroids) > 4000 {
					t.Errorf("%s: percentile %v is %v, from %d centroids; want %v to %v", name, percent, got, len(digest.centroids), low, high)
				}
			}
		}
	}
}
