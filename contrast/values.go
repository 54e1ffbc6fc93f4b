package contrast

import (
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

const (
	// A field that was not named is compared if it has at most fewValues. One that was may have mostValues.
	fewValues, mostValues = 1000, 100_000
	// sampledRows of each side show which fields are ids, and of more than mostCandidates, which are in use.
	sampledRows, mostCandidates = 500, 100
	// Pairs are looked for among the pairedFields that differ most.
	pairedFields     = 4
	concurrentCounts = 8
)

var errTooMany = errors.New("too many values")

// count returns a finding for each combination of some fields' values.
func (c *comparison) count(ctx context.Context, most int, fields ...plan.Assignment) (found []finding, err error) {
	groups := &plan.Aggregate{Input: c.Input, Keys: fields, Measures: []plan.Measure{plan.NewMeasure("count", nil), plan.NewMeasure("count", c.Condition)}}
	var names []string
	for _, f := range fields {
		names = append(names, f.Column.Name)
	}
	selectedIn := func(row value.Row) int64 { return row[len(fields)+1].Long() }
	if c.selection != nil {
		held, err := c.countSelected(ctx, most, fields)
		if err != nil {
			return nil, err
		}
		groups.Measures = groups.Measures[:1]
		selectedIn = func(row value.Row) int64 { return held[groupKey(row[:len(fields)])] }
	}
	err = c.source.Run(ctx, groups, !c.Candidates && !c.isHeld, func(row value.Row) error {
		all := row[len(fields)].Long()
		selected := min(selectedIn(row), all) // without a point in time, rows may have gone since
		found = append(found, finding{fields: names, values: row[:len(fields)].Clone(), counts: counts{selected, all - selected}})
		if len(found) > most {
			return errTooMany
		}
		return nil
	})
	return found, err
}

func (c *comparison) totals(ctx context.Context) ([]finding, error) {
	found, err := c.count(ctx, 1)
	if len(found) > 0 {
		c.sides = found[0].counts
	}
	return nil, err
}

func (c *comparison) values(ctx context.Context) ([]finding, error) {
	fields, most := c.Fields, mostValues
	if c.Candidates {
		var err error
		if fields, err = c.labels(ctx); err != nil {
			return nil, err
		}
		most = fewValues
	}
	found, err := concurrently(ctx, fields, func(ctx context.Context, f plan.Assignment) ([]finding, error) {
		found, err := c.count(ctx, most, f)
		switch tooMany := errors.Is(err, errTooMany); {
		case c.Candidates && (tooMany || (err == nil && namesRows(len(found), c.sides.all()))):
			return nil, nil
		case tooMany:
			err = diag.New(diag.LimitExceeded, "diff compares at most %d values, and [%s] has more", most, f.Column.Name).Hint("leave it out of by")
		}
		return found, err
	})
	for i := range found { // without a point in time, rows may have come since the totals
		c.sides = counts{max(c.sides.selected, found[i].selected), max(c.sides.baseline, found[i].baseline)}
	}
	return found, err
}

func concurrently[T any](ctx context.Context, items []T, count func(context.Context, T) ([]finding, error)) ([]finding, error) {
	found := make([][]finding, len(items))
	counting, ctx := errgroup.WithContext(ctx)
	counting.SetLimit(concurrentCounts)
	for i, item := range items {
		counting.Go(func() (err error) {
			defer diag.Recover(&err)
			found[i], err = count(ctx, item)
			return err
		})
	}
	err := counting.Wait()
	return slices.Concat(found...), err
}

// namesRows reports whether so many values in so many rows are ids rather than labels.
func namesRows(values int, rows int64) bool {
	const alwaysLabels = 20
	return values > alwaysLabels && float64(values) > 0.8*float64(rows)
}

// labels leaves out the fields that the first rows of both sides show to be ids.
func (c *comparison) labels(ctx context.Context) ([]plan.Assignment, error) {
	distinct, present := make([]map[string]bool, len(c.Fields)), make([]int64, len(c.Fields))
	for i := range distinct {
		distinct[i] = map[string]bool{}
	}
	for _, side := range c.sidesToSample() {
		first := &plan.Extend{Input: &plan.Limit{Input: side.rows, Count: sampledRows}, Computed: side.fields}
		err := c.source.Run(ctx, &plan.Project{Input: first, Keep: first.Columns()[len(first.Input.Columns()):]}, false, func(row value.Row) error {
			for i, v := range row {
				if !v.IsNull() {
					distinct[i][string(value.AppendKey(nil, v))], present[i] = true, present[i]+1
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var kept []plan.Assignment
	for i, f := range c.Fields {
		if !namesRows(len(distinct[i]), present[i]) && (present[i] > 0 || len(c.Fields) <= mostCandidates) {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

func (c *comparison) sidesToSample() []selection {
	if c.selection == nil {
		return []selection{{plan.Filtered(c.Input, c.Condition), c.Fields}, {plan.Filtered(c.Input, plan.NotTrue(c.Condition)), c.Fields}}
	}
	// A limit keeps the costly condition in the coordinator, which stops as soon as it has enough rows.
	streamed := &plan.Limit{Input: c.Input, Count: math.MaxInt32}
	return []selection{*c.selection, {plan.Filtered(streamed, plan.NotTrue(c.Condition)), c.Fields}}
}

// pairs finds two values that are each more common in the selection even among the rows that have the other.
func (c *comparison) pairs(ctx context.Context, ranked, values []finding) ([]finding, error) {
	var strongest []int
	for _, f := range ranked {
		at := slices.IndexFunc(c.Fields, func(field plan.Assignment) bool { return field.Column.Name == f.fields[0] })
		if at >= 0 && f.sample.IsNull() && f.isUp(c.sides) && len(strongest) < pairedFields && !slices.Contains(strongest, at) {
			strongest = append(strongest, at)
		}
	}
	slices.Sort(strongest)
	var couples [][]plan.Assignment
	for i, first := range strongest {
		for _, second := range strongest[i+1:] {
			couples = append(couples, []plan.Assignment{c.Fields[first], c.Fields[second]})
		}
	}
	found, err := concurrently(ctx, couples, func(ctx context.Context, couple []plan.Assignment) ([]finding, error) {
		found, err := c.count(ctx, mostValues, couple...)
		if errors.Is(err, errTooMany) {
			diag.Warn(ctx, "diff did not compare the pairs of [%s] and [%s], which are more than %d", couple[0].Column.Name, couple[1].Column.Name, mostValues)
			return nil, nil
		}
		return found, err
	})
	alone := map[string]counts{}
	keyOf := func(f finding, i int) string { return string(value.AppendKey([]byte(f.fields[i]), f.values[i])) }
	for _, f := range values {
		alone[keyOf(f, 0)] = f.counts
	}
	return significant(found, c.sides, func(pair finding) (worst float64) {
		for i := range pair.fields {
			among := alone[keyOf(pair, i)]
			if pair.selected > among.selected || pair.baseline > among.baseline || !pair.isUp(among) || pair.score(c.sides) <= among.score(c.sides) || !pair.isUp(c.sides) {
				return 1
			}
			worst = max(worst, pair.chance(among))
		}
		return worst
	}), err
}
