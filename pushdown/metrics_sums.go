package pushdown

import (
	"math"
	"math/big"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	registerMetric(countMetric, "count")
	registerMetric(sumMetric, "sum")
	registerMetric(averageMetric, "avg")
	registerMetric(spreadMetric, "var_samp", "var_pop", "stddev_samp", "stddev_pop")
}

// byBranch builds a metric for each branch of a case, over the rows that take it,
// and adds them up. It returns nil unless every condition is a query.
func (c *metricCall) byBranch(e plan.Expr, build func(*metricCall, plan.Expr) metric) metric {
	choice, ok := e.(*plan.Case)
	if !ok || len(choice.Branches) > mostBranches {
		return nil
	}
	var parts []metric
	rest := c
	for _, branch := range choice.Branches {
		taken := rest.where(branch.When)
		if taken == nil {
			return nil
		}
		parts, rest = append(parts, build(taken, branch.Then)), rest.within(dsl.Not(taken.filters[0]))
	}
	parts = append(parts, build(rest, choice.Else))
	for _, part := range parts {
		if part == nil {
			return nil
		}
	}
	return func(b Bucket) (value.Value, bool) {
		total, exact := 0.0, true
		for _, part := range parts {
			v, ok := part(b)
			total, exact = total+v.Double(), exact && ok
			exact = exact && (!v.Kind().IsInteger() || math.Abs(total) < exactDoubles)
		}
		return c.number(total), exact
	}
}

// number returns a total in the measure's type.
func (c *metricCall) number(total float64) value.Value {
	if c.measure.Column.Of.IsInteger() {
		return value.OfLong(int64(total))
	}
	return value.OfDouble(total)
}

// perRow is a metric to which each row adds the same amount.
func (c *metricCall) perRow(amount float64) metric {
	if amount == 0 {
		return func(Bucket) (value.Value, bool) { return c.number(0), true }
	}
	rows := c.rows()
	return func(b Bucket) (value.Value, bool) {
		total := amount * float64(rows(b))
		return c.number(total), math.Abs(total) < exactDoubles
	}
}

func countMetric(c *metricCall) metric {
	if len(c.args) == 0 {
		return c.perRow(1)
	}
	return c.count(c.args[0])
}

func (c *metricCall) count(e plan.Expr) metric {
	if literal, ok := e.(*plan.Literal); ok && literal.Value.IsNull() {
		return c.perRow(0)
	} else if ok && literal.Value.Kind() != value.Array {
		return c.perRow(1)
	}
	if f := c.search.Field(e); f != nil && f.Path == "_id" {
		return c.perRow(1)
	}
	if branches := c.byBranch(e, (*metricCall).count); branches != nil {
		return branches
	}
	if source, ok := c.numbers(e); ok {
		count := c.statistic("value_count", source)
		return func(b Bucket) (value.Value, bool) { return value.OfLong(count(b).Int()), true }
	}
	key, _, ok := c.planner.storedKey(c.search, e)
	if !ok && e.Type() == value.String {
		key, ok = c.planner.scriptedKey(c.search, e)
	}
	if !ok {
		return nil
	}
	c.guards = append(c.guards, key.Guards...)
	path := c.add("value_count", key.Options) + ".value"
	return func(b Bucket) (value.Value, bool) { return value.OfLong(b.Get(path).Int()), true }
}

func sumMetric(c *metricCall) metric {
	rows, sum := c.rows(), c.sum(c.args[0])
	if sum == nil {
		return nil
	}
	return func(b Bucket) (value.Value, bool) {
		if rows(b) == 0 {
			return value.Null, true
		}
		return sum(b)
	}
}

func (c *metricCall) sum(e plan.Expr) metric {
	if literal, ok := e.(*plan.Literal); ok && (literal.Value.IsNull() || literal.Value.Kind().IsNumeric()) {
		return c.perRow(literal.Value.Double())
	}
	if branches := c.byBranch(e, (*metricCall).sum); branches != nil {
		return branches
	}
	if shifted := c.shiftedSum(e); shifted != nil {
		return shifted
	}
	source, ok := c.numbers(e)
	if !ok {
		return nil
	}
	if !e.Type().IsInteger() {
		sum := c.statistic("sum", source)
		return func(b Bucket) (value.Value, bool) {
			total := sum(b)
			return value.OfDouble(total.Num), total.Type == gjson.Number
		}
	}
	return c.wholeSum(source, 0, value.Long)
}

// shiftedSum computes sum(x + constant) of whole numbers from the sum and count of x.
func (c *metricCall) shiftedSum(e plan.Expr) metric {
	call, ok := e.(*plan.Call)
	if !ok || !e.Type().IsInteger() || (call.Fn.Name != "+" && call.Fn.Name != "-") {
		return nil
	}
	constant, ok := call.Args[1].(*plan.Literal)
	if !ok || !constant.Value.Kind().IsInteger() || !call.Args[0].Type().IsInteger() {
		return nil
	}
	source, ok := c.field(call.Args[0])
	if !ok {
		return nil
	}
	if call.Fn.Name == "-" {
		return c.wholeSum(source, -constant.Value.Double(), e.Type())
	}
	return c.wholeSum(source, constant.Value.Double(), e.Type())
}

// wholeSum adds up whole numbers, each shifted by a constant and then of type t.
// The cluster adds doubles, which is exact while no partial sum can reach 2^53.
func (c *metricCall) wholeSum(source dsl.Object, shift float64, t value.Type) metric {
	path := c.summarise("stats", source).path
	return func(b Bucket) (value.Value, bool) {
		stats := b.Get(path)
		n, least, most, sum := stats.Get("count").Num, stats.Get("min").Num, stats.Get("max").Num, stats.Get("sum").Num
		bound := math.Abs(sum) + 2*n*min(max(-least, 0), max(most, 0)) + n*math.Abs(shift)
		inRange := value.Fits(t, int64(least+shift)) && value.Fits(t, int64(most+shift))
		return c.number(sum + n*shift), bound < exactDoubles && inRange
	}
}

func averageMetric(c *metricCall) metric {
	source, ok := c.numbers(c.args[0])
	if !ok {
		return nil
	}
	if c.args[0].Type() == value.Long {
		return longAverage(c.summarise("stats", source).path)
	}
	average := c.statistic("avg", source)
	return func(b Bucket) (value.Value, bool) {
		mean := average(b)
		if mean.Type == gjson.Null {
			return value.Null, true
		}
		return value.OfDouble(mean.Num), mean.Type == gjson.Number
	}
}

// longAverage trusts a mean of rounded numbers unless they nearly cancel out.
func longAverage(path string) metric {
	return func(b Bucket) (value.Value, bool) {
		stats := b.Get(path)
		if stats.Get("count").Num == 0 {
			return value.Null, true
		}
		mean, largest := stats.Get("avg").Num, max(-stats.Get("min").Num, stats.Get("max").Num)
		return value.OfDouble(mean), largest*stats.Get("count").Num < exactDoubles || math.Abs(mean)*mostCancellation > largest
	}
}

// mostCancellation bounds the terms of a difference over what is left of them.
// Beyond it, rounding in the cluster would show in the result.
const mostCancellation = 1e4

func spreadMetric(c *metricCall) metric {
	source, ok := c.numbers(c.args[0])
	if !ok {
		return nil
	}
	path, whole := c.add("extended_stats", source), c.args[0].Type().IsInteger()
	return func(b Bucket) (value.Value, bool) {
		stats := b.Get(path)
		n, sum, squares := stats.Get("count").Num, stats.Get("sum").Num, stats.Get("sum_of_squares")
		if stats.Get("min").Num == stats.Get("max").Num {
			return function.Spread(c.measure.Fn.Name, n, 0), true
		}
		if squares.Type != gjson.Number {
			return value.Null, false
		}
		wide := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(256) }
		shared := wide(sum)
		centred, _ := shared.Sub(wide(squares.Num), shared.Quo(shared.Mul(shared, shared), wide(n))).Float64()
		exact := (whole && squares.Num < exactDoubles) || centred*mostCancellation > squares.Num
		return function.Spread(c.measure.Fn.Name, n, centred), exact
	}
}
