package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// operandsFirst splits an aggregate into the expressions that it reads, keys first, and measures over columns that hold those.
func operandsFirst(n *plan.Aggregate) (operands []plan.Expr, columns []*plan.Column, measures []plan.Measure) {
	add := func(e plan.Expr) *plan.Column {
		operands = append(operands, e)
		columns = append(columns, plan.NewColumn("operand", e.Type()))
		return columns[len(columns)-1]
	}
	for _, key := range n.Keys {
		add(key.Value)
	}
	for _, m := range n.Measures {
		m.Args = slices.Clone(m.Args)
		for i, arg := range m.Args {
			if _, constant := arg.(*plan.Literal); constant {
				continue
			}
			if m.Where != nil { // which guards the argument from errors
				arg = &plan.Case{Branches: []plan.Branch{{When: m.Where, Then: arg}}, Else: plan.Constant(value.Null), Of: arg.Type()}
			}
			m.Args[i] = add(arg)
		}
		if m.Where != nil {
			m.Where = add(m.Where)
		}
		measures = append(measures, m)
	}
	return operands, columns, measures
}

// addBlocks has the workers compute the keys and arguments. It folds them
// itself, in order, so that each result is just what it is for plain rows.
func (g *grouper) addBlocks(ctx context.Context, r *blockReader) error {
	defer r.Close()
	r.steps.groupBy = len(g.keys)
	var groups []*group
	for {
		w, err := r.nextBlock(ctx)
		if w == nil {
			return err
		}
		groups = slices.Grow(groups[:0], w.groupCount)[:w.groupCount]
		clear(groups)
		for i, row := range w.rows {
			key, known := row[:len(g.keys)], &groups[w.groups[i]]
			if *known != nil {
				err = g.fold((*known).state, row, g.states)
			} else if slices.ContainsFunc(key, isArray) {
				err = forEachKey(g.keys, key, 0, func(key value.Row) error { return g.add(key, row) })
			} else {
				*known, err = g.addTo(key, row)
			}
			if err != nil {
				return err
			}
		}
	}
}

func isArray(v value.Value) bool { return v.Kind() == value.Array }
