package translate

import (
	"maps"
	"slices"

	"pplproxy/translate/plan"
)

// guessesIn lists the guessed names that a pruned plan reads.
func (b *binding) guessesIn(root *plan.Project) []plan.Guess {
	if len(b.guesses) == 0 {
		return nil
	}
	witnesses, seen := map[string][]plan.Arm{}, plan.ColumnSet{}
	// Parents come first, so a column is met at the top of its run of filters.
	plan.Walk(root, nil, func(n plan.Node) {
		rows, ok := b.rowsRead(n)
		if !ok {
			return
		}
		for _, column := range rows.Columns() {
			if name, guessed := b.guesses[column]; guessed && !seen[column] {
				holding := &plan.Filter{Input: rows, Condition: plan.Predicate("isnotnull", column)}
				seen[column], witnesses[name] = true, append(witnesses[name], plan.Arm{Input: &plan.Limit{Input: holding, Count: 1}})
			}
		}
	})
	var guesses []plan.Guess
	for _, name := range slices.Sorted(maps.Keys(witnesses)) {
		guess := plan.Guess{Name: name, Witness: plan.Prune(&plan.Union{Arms: witnesses[name]}), Filtered: b.filtersOn(root, name)}
		for i, column := range root.Keep {
			if b.guesses[copiedFrom(root, column)] == name {
				guess.Outputs = append(guess.Outputs, i)
			}
		}
		guesses = append(guesses, guess)
	}
	return guesses
}

// rowsRead returns the rows of a scan that pass the conditions on mapped fields,
// if n is only filters, sorts and evals over a scan. They are the same whatever
// is pushed down.
func (b *binding) rowsRead(n plan.Node) (plan.Node, bool) {
	switch n := n.(type) {
	case *plan.Scan:
		return n, true
	case *plan.Sort:
		return b.rowsRead(n.Input)
	case *plan.Extend:
		input, ok := b.rowsRead(n.Input)
		return &plan.Extend{Input: input, Computed: n.Computed}, ok && len(plan.FreeColumns(n)) == 0
	case *plan.Filter:
		input, ok := b.rowsRead(n.Input)
		if !ok {
			return nil, false
		}
		mapped := plan.ColumnSet{}
		plan.Walk(input, nil, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok {
				maps.Copy(mapped, plan.SetOf(scan.Columns()))
			}
		})
		for _, condition := range plan.Conjuncts(n.Condition) {
			if !slices.ContainsFunc(plan.FreeColumns(condition), func(c *plan.Column) bool { return !mapped[c] || b.guesses[c] != "" }) {
				input = &plan.Filter{Input: input, Condition: condition}
			}
		}
		return input, true
	}
	return nil, false
}

// filtersOn reports whether n has a row only if one with the guessed name was read.
func (b *binding) filtersOn(n plan.Node, name string) bool {
	switch n := n.(type) {
	case *plan.Filter:
		if slices.ContainsFunc(plan.RejectsNull(n.Condition), func(c *plan.Column) bool { return b.guesses[c] == name }) {
			return true
		}
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return false
		}
	case *plan.Project, *plan.Extend, *plan.Sort, *plan.Limit, *plan.Dedup:
	default:
		return false
	}
	return b.filtersOn(plan.Inputs(n)[0], name)
}

// copiedFrom follows a group key back to the column that it groups by.
func copiedFrom(root plan.Node, column *plan.Column) *plan.Column {
	plan.Walk(root, nil, func(n plan.Node) {
		if aggregate, ok := n.(*plan.Aggregate); ok {
			for _, key := range aggregate.Keys {
				if source, ok := key.Value.(*plan.Column); ok && key.Column == column {
					column = source
				}
			}
		}
	})
	return column
}
