package coordinator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func randomKey(r *rand.Rand) value.Value {
	n := r.IntN(4)
	switch r.IntN(8) {
	case 0:
		return value.Null
	case 1:
		return value.OfString(fmt.Sprintf("0%d", n))
	case 2:
		return value.OfString(fmt.Sprint(n))
	case 3:
		return value.OfDouble(float64(n) / 2)
	case 4:
		return value.OfArray([]value.Value{randomKey(r), randomKey(r)})
	}
	return value.OfLong(int64(n))
}

func randomSide(r *rand.Rand) *plan.Values {
	side := &plan.Values{Output: []*plan.Column{plan.NewColumn("a", value.Dynamic), plan.NewColumn("b", value.Dynamic)}}
	for range r.IntN(12) {
		side.Rows = append(side.Rows, value.Row{randomKey(r), randomKey(r)})
	}
	return side
}

func randomCondition(r *rand.Rand, left, right []*plan.Column, depth int) plan.Expr {
	if depth > 0 && r.IntN(2) == 0 {
		junction := []string{"and", "or"}[r.IntN(2)]
		return plan.Predicate(junction, randomCondition(r, left, right, depth-1), randomCondition(r, left, right, depth-1))
	}
	both := slices.Concat(left, right)
	if r.IntN(4) == 0 {
		return plan.Predicate([]string{"=", "<"}[r.IntN(2)], both[r.IntN(len(both))], plan.Constant(value.OfLong(r.Int64N(4))))
	}
	return plan.Predicate([]string{"=", "=", "=", "<"}[r.IntN(4)], left[r.IntN(2)], right[r.IntN(2)])
}

// nestedLoops is the definition of a join followed by a filter.
func nestedLoops(x *Execution, n *plan.Join, after plan.Expr) (rows []string) {
	left, right := n.Left.(*plan.Values), n.Right.(*plan.Values)
	c := x.compiler(slices.Concat(left.Output, right.Output))
	on, filter, padding := c.expr(n.On), c.expr(after), make(value.Row, 2)
	yield := func(l, r value.Row) {
		row := slices.Concat(l, r)
		if kept, _ := filter(row); kept.IsTrue() {
			rows = append(rows, fmt.Sprint(row[:len(n.Columns())]))
		}
	}
	used := make([]bool, len(right.Rows))
	for _, l := range left.Rows {
		matched := false
		for i, r := range right.Rows {
			if holds, _ := on(slices.Concat(l, r)); holds.IsTrue() {
				matched, used[i] = true, true
				if !n.Kind.OnlyFilters() {
					yield(l, r)
				}
			}
		}
		if (matched && n.Kind == plan.SemiJoin) || (!matched && n.Kind.KeepsLeft()) {
			yield(l, padding)
		}
	}
	for i, r := range right.Rows {
		if !used[i] && n.Kind.KeepsRight() {
			yield(padding, r)
		}
	}
	return rows
}

func TestJoinEqualsNestedLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	kinds := []plan.JoinKind{plan.InnerJoin, plan.LeftJoin, plan.RightJoin, plan.FullJoin, plan.SemiJoin, plan.AntiJoin}
	pools := []*Pool{{Budget: 1 << 30, SpillAfter: 1 << 30}, {Budget: 1 << 30, SpillAfter: 500, SpillDir: t.TempDir()}}
	for i := range 900 {
		left, right := randomSide(r), randomSide(r)
		join := &plan.Join{Kind: kinds[i%len(kinds)], Left: left, Right: right, On: randomCondition(r, left.Output, right.Output, 2)}
		after := plan.And()
		columns := join.Columns()
		if r.IntN(2) == 0 {
			after = randomCondition(r, left.Output, columns[len(columns)-2:], 1)
		}
		root := plan.SinkFilters(plan.Filtered(join, after))
		for _, pool := range pools {
			x := &Execution{Env: &function.Env{Context: context.Background()}, Pool: pool}
			var got []string
			err := x.each(t.Context(), root, func(row value.Row) error { got = append(got, fmt.Sprint(row)); return nil })
			if want := nestedLoops(x, join, after); err != nil || !slices.Equal(got, want) || pool.Used() != 0 {
				t.Fatalf("%s\ngot  %v\nwant %v\nerror %v, %d bytes still held", plan.Format(root), got, want, err, pool.Used())
			}
		}
	}
	if pools[0].Spilled() != 0 || pools[1].Spilled() == 0 {
		t.Errorf("spilled %d bytes with room and %d without", pools[0].Spilled(), pools[1].Spilled())
	}
}
