package pushdown

import (
	"context"
	"errors"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// merged adds up the fine groups of each label, if every measure allows it.
func (split *spanSplit) merged(logical *plan.Aggregate, labels []plan.Assignment, condition plan.Expr) plan.Node {
	fine, coarse := &plan.Aggregate{Input: split.search, Keys: split.fine}, &plan.Aggregate{Keys: labels}
	measure := func(into *plan.Aggregate, name string, t value.Type, where plan.Expr, args ...plan.Expr) *plan.Column {
		fn, _ := function.LookupAggregate(name)
		into.Measures = append(into.Measures, plan.Measure{Column: plan.NewColumn(name, t), Fn: fn, Args: args, Where: where})
		return into.Measures[len(into.Measures)-1].Column
	}
	reader := &mergeReader{planner: split.planner, logical: logical, fields: len(split.spanned)}
	measure(fine, "count", value.Long, nil)
	for _, field := range split.spanned {
		measure(fine, "count", value.Long, nil, field)
	}
	results := &plan.Extend{Input: coarse}
	for _, m := range logical.Measures {
		var result plan.Expr
		switch name, t := m.Fn.Name, m.Column.Of; {
		case name == "count":
			result = measure(coarse, "sum", t, nil, measure(fine, name, t, m.Where, m.Args...))
		case name == "sum" || name == "min" || name == "max":
			part := measure(fine, name, t, m.Where, m.Args...)
			result = measure(coarse, name, t, plan.Predicate("isnotnull", part), part)
		case name == "avg" && m.Args[0].Type().IsNumeric():
			mean, n := measure(fine, name, t, m.Where, m.Args...), measure(fine, "count", value.Long, m.Where, m.Args...)
			result = call("/", t, measure(coarse, "sum", t, nil, call("*", t, mean, n)), measure(coarse, "sum", t, nil, n))
		default:
			return nil
		}
		results.Computed = append(results.Computed, plan.Assignment{Column: m.Column, Value: result})
	}
	pushed, ok := aggregateIntoSearch(split.planner, fine).(*aggregation)
	if !ok {
		return nil
	}
	reader.bucketReader = &bucketReader{planner: split.planner, aggregation: pushed}
	checked := &plan.Fetch{Output: fine.Columns(), Reader: singleValued{reader}}
	coarse.Input = &plan.Filter{Input: checked, Condition: condition}
	reader.merge = &plan.Project{Input: results, Keep: logical.Columns()}
	return &plan.Fetch{Output: logical.Columns(), Reader: reader}
}

// mergeReader merges fine groups. A row with several values in a spanned field
// could be counted twice under one label, so such data is not merged.
type mergeReader struct {
	*bucketReader
	planner *planner
	logical *plan.Aggregate
	merge   plan.Node
	// fields is how many are spanned. The first measures of a fine group count its
	// rows, and then the values of each.
	fields int
}

// Open implements plan.Reader.
func (r *mergeReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	rows, err := run(ctx, r.merge)
	if !errors.Is(err, errInexact) {
		return rows, err
	}
	unsplit, err := r.planner.replan(ctx, r.logical, r.logical.Columns(), labelsRule)
	if err != nil {
		return nil, err
	}
	return run(ctx, unsplit)
}

// singleValued reads the fine groups, and fails if a spanned field holds arrays.
type singleValued struct{ *mergeReader }

// Open implements plan.Reader.
func (r singleValued) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	rows, err := r.bucketReader.Open(ctx, run)
	if err != nil {
		return nil, err
	}
	return &singleValuedRows{Rows: rows, docs: len(r.keys), fields: r.fields}, nil
}

// singleValuedRows hold their number of documents at docs, then the fields' counts.
type singleValuedRows struct {
	plan.Rows
	docs, fields int
}

func (s *singleValuedRows) Next(ctx context.Context) ([]value.Row, error) {
	batch, err := s.Rows.Next(ctx)
	for _, row := range batch {
		if slices.ContainsFunc(row[s.docs+1:][:s.fields], func(n value.Value) bool { return n.Long() > row[s.docs].Long() }) {
			return nil, errInexact
		}
	}
	return batch, err
}
