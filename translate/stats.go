package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindStats) }

func bindStats(b *binder, s *syntax.Stats) {
	keys := b.groupKeys(s.By)
	if !orDefault(s.BucketNullable, b.Env.Settings.LegacyPreferred) {
		b.dropNullKeys(keys)
	}
	aggregate := &plan.Aggregate{Keys: keys}
	for _, a := range s.Aggregates {
		aggregate.Measures = append(aggregate.Measures, b.measure(a))
	}
	aggregate.Input, b.node = b.node, aggregate
	columns := aggregate.Columns()
	b.scope = scopeOf(slices.Concat(columns[len(keys):], columns[:len(keys)])...)
}

func orDefault[T any](option *T, fallback T) T {
	if option == nil {
		return fallback
	}
	return *option
}

// groupKeys binds a by clause. Spans come first, as in the plugin's results.
func (b *binder) groupKeys(by []syntax.GroupKey) []plan.Assignment {
	var spans, fields []plan.Assignment
	for _, key := range by {
		e := b.field(key.Field)
		if key.Width != nil {
			e = b.span(e, key.Width)
			spans = append(spans, plan.Assignment{Column: plan.NewColumn(key.Name.Text, e.Type()), Value: e})
		} else {
			fields = append(fields, plan.Assignment{Column: plan.NewColumn(key.Name.Text, e.Type()), Value: e})
		}
	}
	return append(spans, fields...)
}

func (b *binder) dropNullKeys(keys []plan.Assignment) {
	for _, key := range keys {
		b.filter(plan.Predicate("isnotnull", key.Value))
	}
}

// measure binds an aggregate as the user wrote it.
func (b *binder) measure(a syntax.Aggregate) plan.Measure {
	return b.aggregate(a.Call, a.Name.Text, a.Call.Name, b.exprs(a.Call.Args)...)
}

// aggregate checks a call against the table, and names its result column.
func (b *binder) aggregate(at syntax.Expr, as, name string, args ...plan.Expr) plan.Measure {
	fn, ok := function.LookupAggregate(name)
	if !ok {
		b.fail(diag.At(at.Where(), diag.Syntax, "unknown aggregate %q", name).Suggest(name, function.AggregateNames()))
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
