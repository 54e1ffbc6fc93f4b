package translate

import (
	"slices"
	"strconv"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindStats)
	closesSchema[*syntax.Stats]()
}

func bindStats(b *binder, s *syntax.Stats) {
	aggregate, measured := &plan.Aggregate{}, measuringOf(s.Aggregates)
	b.scope.withIndex(func() {
		aggregate.Keys = b.groupKeys(s.By)
		b.binWithinGroups(aggregate.Keys)
		for _, a := range measured.calls {
			aggregate.Measures = append(aggregate.Measures, b.measure(a))
		}
	})
	aggregate = b.unnest(aggregate)
	b.notePairValues(aggregate.Keys...)
	keys := aggregate.Keys
	if orDefault(s.BucketNullable, b.Env.Settings.LegacyPreferred) {
		b.dropNullKeys(slices.DeleteFunc(slices.Clone(keys), func(key plan.Assignment) bool { return !isTimeSpan(key.Value) }))
	} else {
		b.dropNullKeys(keys)
	}
	aggregate.Input, b.node = b.node, aggregate
	columns := aggregate.Columns()
	b.scope = scopeOf(columns[:len(keys)]...)
	b.scope = scopeOf(numberRepeats(slices.Concat(b.results(measured, columns[len(keys):]), columns[:len(keys)]))...)
}

// numberRepeats renames new columns that have an earlier one's name, as the plugin
// does: a, a0, a1.
func numberRepeats(columns []*plan.Column) []*plan.Column {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, column := range columns {
		for written := column.Name; taken[column.Name]; repeats[written]++ {
			column.Name = written + strconv.Itoa(repeats[written])
		}
		taken[column.Name] = true
	}
	return columns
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
		e := b.expr(key.Field)
		if key.Width != nil {
			spans = append(spans, plan.Assign(key.Name.Text, b.span(e, key.Width)))
		} else {
			fields = append(fields, plan.Assign(key.Name.Text, b.groupable(e)))
		}
	}
	return append(spans, fields...)
}

func isTimeSpan(e plan.Expr) bool {
	args, ok := plan.AsCall(e, function.SpanName)
	return ok && args[1].Type() == value.Interval
}

func (b *binder) dropNullKeys(keys []plan.Assignment) {
	var present []plan.Expr
	for _, key := range keys {
		tested := key.Value
		// A span is null just where its field is, unless that is text to convert.
		if args, ok := plan.AsCall(tested, function.SpanName); ok && (args[0].Type().IsNumeric() || args[0].Type().IsTemporal()) {
			tested = args[0]
		}
		present = append(present, plan.Predicate("isnotnull", tested))
	}
	b.node = plan.Filtered(b.node, present...)
}
