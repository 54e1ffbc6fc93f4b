package translate

import (
	"maps"
	"slices"

	"pplproxy/plan"
)

// unmappedNamesIn lists the unmapped names that a pruned plan reads.
func (b *binding) unmappedNamesIn(root *plan.Project) []plan.UnmappedName {
	if len(b.unmappedNames) == 0 {
		return nil
	}
	b.forgetSurplusNames()
	existenceChecks := b.existenceChecks(&plan.Limit{Input: root.Input, Count: b.Env.Settings.SizeLimit})
	outputs, sources := map[string][]int{}, groupedColumns(root)
	for i, column := range root.Keep {
		for sources[column] != nil {
			column = sources[column]
		}
		if name, ok := b.unmappedNames[column]; ok {
			outputs[name] = append(outputs[name], i)
		}
	}
	var unmappedNames []plan.UnmappedName
	for _, name := range sortedUnion(slices.Collect(maps.Keys(existenceChecks)), slices.Collect(maps.Keys(outputs))) {
		unmappedName := plan.UnmappedName{Name: name, Outputs: outputs[name], Filtered: b.filtersOn(root, name), Totals: b.totalsOver(root, name)}
		if arms := existenceChecks[name]; arms != nil {
			unmappedName.ExistenceCheck = plan.Prune(&plan.Union{Arms: arms})
		}
		unmappedNames = append(unmappedNames, unmappedName)
	}
	return unmappedNames
}

// forgetSurplusNames bounds the look for misspelt names, since each costs a plan and perhaps a search.
func (b *binding) forgetSurplusNames() {
	const mostChecked = 64
	if names := sortedUnion(slices.Collect(maps.Values(b.unmappedNames)), nil); len(names) > mostChecked {
		maps.DeleteFunc(b.unmappedNames, func(_ *plan.Column, name string) bool { return name >= names[mostChecked] })
	}
}

// existenceChecks returns, for each unmapped name that a step computes with, plans that
// look for one row with it.
func (b *binding) existenceChecks(root plan.Node) map[string][]plan.Arm {
	existenceChecks, wanted := map[string][]plan.Arm{}, plan.ColumnSet{}
	plan.Walk(root, func(e plan.Expr) {
		if column, ok := e.(*plan.Column); ok && b.unmappedNames[column] != "" {
			wanted[column] = true
		}
	}, nil)
	// Parents come first, so a column is met at the top of its run of filters.
	plan.Walk(root, nil, func(n plan.Node) {
		if rows, _ := b.rowsRead(n); rows != nil {
			for _, column := range wanted.Among(rows.Columns()) {
				holding := &plan.Limit{Input: plan.Filtered(rows, plan.Predicate("isnotnull", column)), Count: 1}
				count := plan.NewMeasure("count", nil)
				found := plan.Filtered(&plan.Aggregate{Input: holding, Measures: []plan.Measure{count}}, plan.Predicate(">", count.Column, intConstant(0)))
				existenceChecks[b.unmappedNames[column]] = append(existenceChecks[b.unmappedNames[column]], plan.Arm{Input: found})
				delete(wanted, column)
			}
		}
	})
	return existenceChecks
}

// rowsRead returns the rows of a scan that pass the conditions on mapped fields,
// which are the same whatever is pushed down, and whether they are just n's rows.
// It is nil unless n is only filters, sorts, limits and evals over a scan.
func (b *binding) rowsRead(n plan.Node) (rows plan.Node, same bool) {
	switch n.(type) {
	case *plan.Scan:
		return n, true
	case *plan.Sort, *plan.Limit, *plan.Extend, *plan.Filter:
		rows, same = b.rowsRead(plan.Inputs(n)[0])
	}
	if rows == nil {
		return nil, false
	}
	switch n := n.(type) {
	case *plan.Limit:
		if same {
			return &plan.Limit{Input: rows, Count: n.Count, Offset: n.Offset}, true
		}
	case *plan.Extend:
		if extend := (&plan.Extend{Input: rows, Computed: n.Computed}); len(plan.FreeColumns(extend)) == 0 {
			return extend, same
		}
		return nil, false
	case *plan.Filter:
		kept, dropped := plan.Partition(plan.Conjuncts(n.Condition), b.mappedIn(rows).Covers)
		return plan.Filtered(rows, kept...), same && len(dropped) == 0
	}
	return rows, false
}

// mappedIn returns the mapped columns of the scan at the bottom of n.
func (b *binding) mappedIn(n plan.Node) plan.ColumnSet {
	if inputs := plan.Inputs(n); len(inputs) > 0 {
		return b.mappedIn(inputs[0])
	}
	return plan.SetOf(slices.DeleteFunc(n.Columns(), func(c *plan.Column) bool { return b.unmappedNames[c] != "" }))
}

// filtersOn reports whether n has a row only if one with the unmapped name was read.
func (b *binding) filtersOn(n plan.Node, name string) bool {
	switch n := n.(type) {
	case *plan.Filter:
		if slices.ContainsFunc(plan.RejectsNull(n.Condition), func(c *plan.Column) bool { return b.unmappedNames[c] == name }) {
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

// groupedColumns maps each group key that copies a column to that column.
func groupedColumns(root plan.Node) map[*plan.Column]*plan.Column {
	sources := map[*plan.Column]*plan.Column{}
	plan.Walk(root, nil, func(n plan.Node) {
		if aggregate, ok := n.(*plan.Aggregate); ok {
			for _, key := range aggregate.Keys {
				if source, ok := key.Value.(*plan.Column); ok && source != key.Column {
					sources[key.Column] = source
				}
			}
		}
	})
	return sources
}

// totalsOver lists the result columns that aggregate only rows with the unmapped name.
func (b *binding) totalsOver(root *plan.Project, name string) (outputs []int) {
	plan.Walk(root, nil, func(n plan.Node) {
		aggregate, ok := n.(*plan.Aggregate)
		for i := 0; ok && i < len(aggregate.Measures); i++ {
			m := aggregate.Measures[i]
			reads := slices.ContainsFunc(m.Args[:min(1, len(m.Args))], func(e plan.Expr) bool {
				column, _ := e.(*plan.Column)
				return b.unmappedNames[column] == name
			})
			if at := slices.Index(root.Keep, m.Column); at >= 0 && (reads || b.filtersOn(aggregate.Input, name)) {
				outputs = append(outputs, at)
			}
		}
	})
	return outputs
}
