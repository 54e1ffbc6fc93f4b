package contrast

import (
	"math"
	"testing"
)

func TestChanceIsFishersExactTest(t *testing.T) {
	for _, c := range []struct {
		some, of counts
		want     float64
	}{
		{counts{4, 0}, counts{4, 4}, 2.0 / 70}, {counts{1, 3}, counts{4, 4}, 2 * 17.0 / 70}, {counts{2, 2}, counts{4, 4}, 1},
		{counts{10, 0}, counts{1e7, 1e7}, 2.0 / 1024},
	} {
		if got := c.some.chance(c.of); math.Abs(got-c.want) > 1e-4*c.want {
			t.Errorf("%v of %v: got %g, want %g", c.some, c.of, got, c.want)
		}
	}
}

func TestARareNewValueOutranksADrift(t *testing.T) {
	of := counts{100_000, 100_000}
	if rare, drift := (counts{15, 0}).score(of), (counts{55_000, 50_000}).score(of); rare <= drift || drift <= 0 {
		t.Errorf("the new value scores %g, and the drift %g", rare, drift)
	}
}
