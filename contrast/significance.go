package contrast

import (
	"math"
	"slices"
)

// level is the chance, over all comparisons of one kind together, of reporting a difference where there is none.
const level = 0.005

// counts are rows on either side.
type counts struct{ selected, baseline int64 }

func (c counts) all() int64 { return c.selected + c.baseline }

// isUp reports whether some rows are a larger share of the selection than of the baseline.
func (c counts) isUp(of counts) bool {
	return float64(c.selected)*float64(of.baseline) > float64(c.baseline)*float64(of.selected)
}

func logChoose(n, k int64) float64 {
	factorial := func(n int64) float64 {
		result, _ := math.Lgamma(float64(n + 1))
		return result
	}
	return factorial(n) - factorial(k) - factorial(n-k)
}

// chance is Fisher's exact test: twice the chance that so many rows, drawn from both sides,
// lean at least as far to one.
func (c counts) chance(of counts) float64 {
	if !c.isUp(of) {
		c, of = counts{c.baseline, c.selected}, counts{of.baseline, of.selected}
	}
	term, sum := math.Exp(logChoose(of.selected, c.selected)+logChoose(of.baseline, c.baseline)-logChoose(of.all(), c.all())), 0.0
	for ; term > sum*1e-9; c.selected, c.baseline = c.selected+1, c.baseline-1 {
		sum += term
		term *= float64(of.selected-c.selected) * float64(c.baseline) / (float64(c.selected+1) * float64(of.baseline-c.baseline+1))
	}
	return min(2*sum, 1)
}

// couldCount reports whether so many rows would be significant if they all were on the smaller
// side. Those that could not are no comparison (Tarone's rule), so rare values cost no power.
func (c counts) couldCount(of counts) bool {
	smaller := min(of.selected, of.baseline)
	return counts{min(c.all(), smaller), max(c.all()-smaller, 0)}.chance(counts{smaller, of.all() - smaller}) <= level
}

// score is the logarithm of the odds ratio, less its standard error. What has become rarer
// counts half, since it mostly only makes room for what has grown.
func (c counts) score(of counts) float64 {
	ratio, variance := 0.0, 0.0
	for i, cell := range []int64{c.selected, c.baseline, of.baseline - c.baseline, of.selected - c.selected} {
		n := float64(cell) + 0.5
		ratio, variance = ratio+math.Log(n)*float64(1-i%2*2), variance+1/n
	}
	if !c.isUp(of) {
		ratio, variance = -ratio/2, variance/4
	}
	return max(ratio-math.Sqrt(variance), 0) / math.Ln2
}

// significant keeps the findings that pass a test at the level, shared among them (Bonferroni's rule).
func significant(all []finding, of counts, chance func(finding) float64) []finding {
	all = slices.DeleteFunc(all, func(f finding) bool { return !f.couldCount(of) })
	comparisons := float64(len(all))
	return slices.DeleteFunc(all, func(f finding) bool { return chance(f)*comparisons > level })
}
