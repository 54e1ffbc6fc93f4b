package translate

import (
	"regexp"
	"slices"
	"strconv"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindStats) }

func bindStats(b *binder, s *syntax.Stats) {
	aggregate := &plan.Aggregate{Keys: b.groupKeys(s.By)}
	b.binWithinGroups(aggregate.Keys)
	for _, a := range s.Aggregates {
		aggregate.Measures = append(aggregate.Measures, b.measure(a))
	}
	aggregate = b.unnest(aggregate)
	keys := aggregate.Keys
	if orDefault(s.BucketNullable, b.Env.Settings.LegacyPreferred) {
		b.dropNullKeys(slices.DeleteFunc(slices.Clone(keys), func(key plan.Assignment) bool { return !isTimeSpan(key.Value) }))
	} else {
		b.dropNullKeys(keys)
	}
	aggregate.Input, b.node = b.node, aggregate
	columns := aggregate.Columns()
	b.scope = scopeOf(numberRepeats(slices.Concat(columns[len(keys):], columns[:len(keys)]))...)
}

// numberRepeats renames new columns that have an earlier one's name, as the plugin
// does: a, a0, a1.
func numberRepeats(columns []*plan.Column) []*plan.Column {
	taken := map[string]bool{}
	for _, column := range columns {
		for written, n := column.Name, 0; taken[column.Name]; n++ {
			column.Name = written + strconv.Itoa(n)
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
		e := b.field(key.Field)
		if key.Width != nil {
			spans = append(spans, groupKey(key.Name.Text, b.span(e, key.Width)))
		} else {
			fields = append(fields, groupKey(key.Name.Text, e))
		}
	}
	return append(spans, fields...)
}

func groupKey(name string, e plan.Expr) plan.Assignment {
	return plan.Assignment{Column: plan.NewColumn(name, e.Type()), Value: e}
}

func isTimeSpan(e plan.Expr) bool {
	args, ok := plan.AsCall(e, function.SpanName)
	return ok && args[1].Type() == value.Interval
}

func (b *binder) dropNullKeys(keys []plan.Assignment) {
	for _, key := range keys {
		tested := key.Value
		// A span is null just where its field is, unless that is text to convert.
		if args, ok := plan.AsCall(tested, function.SpanName); ok && (args[0].Type().IsNumeric() || args[0].Type().IsTemporal()) {
			tested = args[0]
		}
		b.filter(plan.Predicate("isnotnull", tested))
	}
}

var percentileShortcut = regexp.MustCompile(`^p(?:erc)?(\d*\.?\d+)$`)

// measure binds an aggregate as the user wrote it.
func (b *binder) measure(a syntax.Aggregate) plan.Measure {
	b.refuseMetadataName(a.Name, "as the alias")
	name, args := a.Call.Name, slices.Clone(a.Call.Args)
	if len(args) > 0 {
		if eval, ok := args[0].(*syntax.Call); ok && eval.Name == "eval" && len(eval.Args) == 1 {
			if args[0] = eval.Args[0]; len(args) == 1 && (name == "count" || name == "c") {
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
	m := b.aggregate(a.Call, a.Name.Text, name, b.exprs(args)...)
	if m.Fn.Name == "count" && len(m.Args) == 1 && b.isNestedField(m.Args[0]) {
		m.Args[0] = b.convert(m.Args[0], value.Dynamic) // equal strings of different objects all count
	}
	return m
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
