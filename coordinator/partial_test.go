package coordinator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
)

func TestSplitThenMergeEqualsTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	x := &Execution{Env: &function.Env{Context: t.Context()}, Pool: &Pool{Budget: 1 << 30, SpillAfter: 1 << 30}}
	run := func(n plan.Node) (rows []value.Row) {
		if err := x.each(t.Context(), n, func(row value.Row) error { rows = append(rows, append(value.Row{}, row...)); return nil }); err != nil {
			t.Fatalf("%s: %v", plan.Format(n), err)
		}
		return rows
	}
	columns := []*plan.Column{plan.NewColumn("k", value.Long), plan.NewColumn("n", value.Long)}
	for range 200 {
		for _, name := range []string{"count", "sum", "avg", "min", "max"} {
			// Sums stay within a long, and past the whole numbers that a double holds.
			extremes := []int64{math.MaxInt64, math.MaxInt64 - 1, 1 << 53, 0, 7}
			if name == "sum" {
				extremes = []int64{1<<58 + 1, -(1 << 58), 1<<53 + 1, 0, -7}
			}
			pieces, all := make([][]value.Row, 1+r.IntN(4)), &plan.Values{Output: columns}
			for range r.IntN(12) {
				row := value.Row{value.OfLong(r.Int64N(3)), value.OfLong(extremes[r.IntN(len(extremes))])}
				if at := r.IntN(6); at < len(row) {
					row[at] = value.Null
				}
				piece := r.IntN(len(pieces))
				pieces[piece], all.Rows = append(pieces[piece], row), append(all.Rows, row)
			}
			whole := &plan.Aggregate{Input: all, Measures: []plan.Measure{plan.NewMeasure(name, nil, columns[1])}}
			if r.IntN(2) == 0 {
				whole.Keys = []plan.Assignment{plan.Assign("k", columns[0])}
			}
			part, merge := partial.SplitAggregate(whole)
			parts := &plan.Values{Output: part.Columns()}
			for _, piece := range pieces {
				part.Input = &plan.Values{Output: columns, Rows: piece}
				parts.Rows = append(parts.Rows, run(part)...)
			}
			if got, want := shownRoughly(run(merge(parts))), shownRoughly(run(whole)); got != want {
				t.Fatalf("%s of %v: got %s, want %s", name, pieces, got, want)
			}
		}
	}
}

// shownRoughly rounds doubles, whose last digits depend on the order of a sum.
func shownRoughly(rows []value.Row) (text string) {
	for _, row := range rows {
		for _, cell := range row {
			if cell.Kind() == value.Double {
				text += fmt.Sprintf("%.10g ", cell.Double())
			} else {
				text += fmt.Sprint(cell, " ")
			}
		}
	}
	return text
}

func TestStatesMergeToTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	x := &Execution{Env: &function.Env{Context: t.Context()}, Pool: &Pool{Budget: 1 << 30, SpillAfter: 1 << 30}}
	run := func(n plan.Node) (rows []value.Row) {
		if err := x.each(t.Context(), n, func(row value.Row) error { rows = append(rows, row.Clone()); return nil }); err != nil {
			t.Fatalf("%s: %v", plan.Format(n), err)
		}
		return rows
	}
	number := plan.NewScanField(schema.Cell{Path: "n"}, value.Long)
	over := func(rows []value.Row) plan.Node {
		return &plan.Values{Output: []*plan.Column{number.Column}, Rows: rows}
	}
	// The larger sizes pass the limits up to which percentiles and distinct counts are exact.
	for _, size := range []int{0, 1, 2, 7, 300, 15_000, 200_000} {
		for name, rest := range map[string][]plan.Expr{"dc": nil, "median": nil, "percentile": {plan.Constant(value.OfLong(95))}, "stddev_samp": nil, "var_pop": nil} {
			var rows []value.Row
			for range size {
				rows = append(rows, value.Row{value.OfLong(1<<40 + r.Int64N(int64(size)))})
				if r.IntN(5) == 0 {
					rows[len(rows)-1][0] = value.Null
				}
			}
			whole := &plan.Aggregate{Input: &plan.Scan{Table: schema.Parse("", "a", `{"a":{"mappings":{}}}`), Fields: []plan.ScanField{number}}, Measures: []plan.Measure{
				plan.NewMeasure("count", nil), plan.NewMeasure(name, nil, append([]plan.Expr{number.Column}, rest...)...),
			}}
			step := partial.SplitStep(whole)
			cut := r.IntN(size + 1)
			pieces := slices.Concat(run(step.Part(over(rows[:cut/3]), nil)), run(step.Part(over(rows[cut/3:cut]), nil)))
			pieces = append(run(step.Condense(&plan.Values{Output: step.Columns, Rows: pieces})), run(step.Part(over(rows[cut:]), nil))...)
			got, want := run(step.Finish(&plan.Values{Output: step.Columns, Rows: pieces})), run(plan.WithInput(whole, over(rows)))
			isDigest := size > function.ExactPercentileValues && (name == "median" || name == "percentile")
			if isDigest && math.Abs(got[0][1].Double()-want[0][1].Double()) > float64(size)/200 || !isDigest && shownRoughly(got) != shownRoughly(want) {
				t.Errorf("%s of %d values: got %v, want %v", name, size, got, want)
			}
		}
	}
}
