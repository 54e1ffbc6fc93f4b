package translate

import (
	"regexp"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

var percentileShortcut = regexp.MustCompile(`^p(?:erc)?(\d*\.?\d+)$`)

// measure binds an aggregate as the user wrote it.
func (b *binder) measure(a syntax.Aggregate) plan.Measure {
	b.refuseMetadataName(a.Name, "as the alias")
	name, args := a.Call.Name, slices.Clone(a.Call.Args)
	if len(args) > 0 {
		if eval, ok := args[0].(*syntax.Call); ok && eval.Name == "eval" && len(eval.Args) == 1 {
			args[0] = eval.Args[0]
			if len(args) == 1 && (name == "count" || name == "c") {
				count := b.aggregate(a.Call, a.Name.Text, name)
				count.Where = b.condition(args[0])
				return count
			}
		}
	}
	if len(args) == 1 {
		if match := percentileShortcut.FindStringSubmatch(name); match != nil {
			percent, _ := value.ParseNumber(match[1])
			name, args = "percentile", append(args, &syntax.Literal{Value: percent})
		} else if name == "earliest" || name == "latest" {
			args = append(args, &syntax.FieldRef{Span: a.Call.Span, Name: "@timestamp"})
		}
	}
	bound := b.exprs(args)
	if fn, ok := function.LookupAggregate(name); ok && len(bound) > 0 && strings.HasPrefix(fn.Name, "distinct_count") {
		bound[0] = b.groupable(bound[0])
	}
	if len(bound) > 0 && (name == "min" || name == "max") {
		b.adviseCast(args[0], bound[0])
		bound[0] = b.orderable(args[0], bound[0])
	}
	m := b.aggregate(a.Call, a.Name.Text, name, bound...)
	if m.Fn.Name == "count" && len(m.Args) == 1 && b.isNestedField(m.Args[0]) {
		m.Args[0] = b.convert(m.Args[0], value.Dynamic) // equal strings of different objects all count
	}
	return m
}

// aggregate checks a call against the table, and names its result column.
func (b *binder) aggregate(at syntax.Expr, as, name string, args ...plan.Expr) plan.Measure {
	fn, ok := function.LookupAggregate(name)
	if !ok {
		err := diag.At(at.Where(), diag.Syntax, "unknown aggregate %q", name).Suggest(name, slices.DeleteFunc(function.AggregateNames(), function.IsInternal))
		if isPositional(&syntax.Call{Name: name}) {
			err = err.Hint("%s works in streamstats", name)
		}
		b.fail(err)
		return plan.Measure{Column: &plan.Column{Name: as}, Fn: &function.Aggregate{}}
	}
	site := b.resolve(at, name, fn.Sig, args)
	if b.err == nil {
		if _, err := fn.Prepare(b.Env, site); err != nil {
			b.failNear(at, err)
		}
	}
	return plan.Measure{Column: plan.NewColumn(as, site.Result), Fn: fn, Args: args}
}

// nullOverNulls makes a sum null, not 0, where it has no value to add: outside
// stats the plugin follows SQL.
func nullOverNulls(m plan.Measure) plan.Measure {
	if m.Fn.Name == "sum" && m.Where == nil && len(m.Args) == 1 {
		m.Where = plan.Predicate("isnotnull", m.Args[0])
	}
	return m
}

// isAggregate tells max(x) from the function max(x, y), and the like.
func isAggregate(call *syntax.Call) bool {
	_, aggregate := function.LookupAggregate(call.Name)
	_, scalar := function.Lookup(call.Name)
	return percentileShortcut.MatchString(call.Name) || isPositional(call) || secondsPer[call.Name] > 0 || (aggregate && (!scalar || len(call.Args) == 1))
}

func aggregatesIn(e syntax.Expr) (found []*syntax.Call) {
	call, ok := e.(*syntax.Call)
	if ok && isAggregate(call) {
		return []*syntax.Call{call}
	}
	for i := 0; ok && i < len(call.Args); i++ {
		found = append(found, aggregatesIn(call.Args[i])...)
	}
	return found
}

// measuring is the aggregates of a command, taken apart into single calls.
type measuring struct {
	written []syntax.Aggregate
	calls   []syntax.Aggregate
}

func measuringOf(written []syntax.Aggregate) measuring {
	m := measuring{written: written}
	for _, a := range written {
		inside := aggregatesIn(a.Call)
		if len(inside) == 0 || inside[0] == a.Call {
			m.calls = append(m.calls, a)
			continue
		}
		for _, call := range inside {
			m.calls = append(m.calls, syntax.Aggregate{Call: call, Name: syntax.Name{Span: call.Span, Text: call.Name}})
		}
	}
	return m
}

// results returns a column for each written aggregate, given one for each call. An expression
// may also read what is in scope.
func (b *binder) results(m measuring, columns []*plan.Column) (results []*plan.Column) {
	b.aggregated = map[*syntax.Call]*plan.Column{}
	for i, a := range m.calls {
		b.aggregated[a.Call] = columns[i]
	}
	for _, a := range m.written {
		column := b.aggregated[a.Call]
		if column == nil {
			b.refuseMetadataName(a.Name, "as the alias")
			result := plan.Assign(a.Name.Text, b.expr(a.Call))
			b.node, column = &plan.Extend{Input: b.node, Computed: []plan.Assignment{result}}, result.Column
		}
		results = append(results, column)
	}
	b.aggregated = nil
	return results
}
