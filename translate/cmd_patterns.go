package translate

import (
	"cmp"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindPatterns) }

// patternsCall is the command with the settings filled in.
type patternsCall struct {
	*syntax.Patterns
	line       plan.Expr
	keys       []plan.Assignment
	method     string
	twoPass    bool
	tuning     pattern.Tuning
	numbered   bool
	maxSamples int
}

func bindPatterns(b *binder, p *syntax.Patterns) {
	defaults := b.Env.Settings
	c := &patternsCall{
		Patterns: p, line: b.compute("line", b.expr(p.Line)), keys: b.groupKeys(p.By), tuning: pattern.DefaultTuning(),
		method:     cmp.Or(p.Method.Text, strings.ToLower(defaults.PatternMethod)),
		numbered:   orDefault(p.Numbered, defaults.PatternNumberedTokens),
		maxSamples: orDefault(p.MaxSamples, defaults.PatternMaxSampleCount),
	}
	c.tuning.VariableCount = orDefault(p.VariableCount, c.tuning.VariableCount)
	c.tuning.FrequencyShare = orDefault(p.FrequencyShare, c.tuning.FrequencyShare)
	b.checkPatterns(c)
	if b.err != nil {
		return
	}
	if strings.EqualFold(cmp.Or(p.Mode, defaults.PatternMode), "aggregation") {
		b.aggregatePatterns(c)
	} else {
		b.labelPatterns(c)
	}
}

func (b *binder) checkPatterns(c *patternsCall) {
	method, ok := pattern.Lookup(c.method)
	if !ok {
		b.fail(diag.At(cmp.Or(c.Method.Span, c.Span), diag.Syntax, "unknown method %q", c.method).
			Hint("the methods are %s", strings.Join(pattern.Names(), ", ")))
		return
	}
	_, c.twoPass = method.(pattern.TwoPass)
	if _, err := method.NewMasker(c.Expression.Text, 0); err != nil {
		b.failNear(c.Expression, err)
	}
	if t := c.line.Type(); !slices.Contains([]value.Type{value.String, value.Array, value.Dynamic, value.Undefined}, t) {
		b.failAt(c.Line, diag.Type, "patterns needs text, not %s", t)
	}
	if c.NewField.Text == "" {
		b.failAt(c.NewField, diag.Syntax, "new_field must not be empty")
	}
}

func (b *binder) streamingPattern(c *patternsCall) plan.Expr {
	return b.call(c.Line, function.PatternOf, c.line, textConstant(c.method), textConstant(c.Expression.Text))
}

func (c *patternsCall) partition() []plan.Expr { return plan.Operands(&plan.Extend{Computed: c.keys}) }

func (b *binder) labelPatterns(c *patternsCall) {
	var label plan.Expr
	if c.twoPass {
		c.tuning.Numbered = c.numbered
		labels := &plan.Labels{
			Input: b.node, Keys: c.partition(), Line: c.line, Method: c.method, Tuning: c.tuning,
			Label: plan.NewColumn(c.NewField.Text, value.String),
		}
		b.node, label = labels, labels.Label
	} else {
		label = b.compute(c.NewField.Text, b.streamingPattern(c))
	}
	if !c.numbered {
		b.appendField(c.NewField.Text, label)
		return
	}
	b.appendField(c.NewField.Text, b.call(c.Line, function.PatternNumbered, label))
	b.assign("tokens", b.call(c.Line, function.PatternTokens, label, b.call(c.Line, function.PatternLine, c.line)))
}

func (b *binder) aggregatePatterns(c *patternsCall) {
	var keys []*plan.Column
	var found, count, samples *plan.Column
	if c.twoPass {
		reduce := plan.NewMaskedLineCounts(b.node, c.partition(), c.line, c.method, c.maxSamples).Reduce(c.tuning)
		b.node, keys, found, count, samples = reduce, reduce.Columns(), reduce.Pattern, reduce.Total, reduce.Lines
	} else {
		found, count, samples = b.aggregateStreaming(c)
		keys = b.node.Columns()[1:]
	}
	b.scope = scopeOf()
	for i, key := range c.keys {
		b.scope.set(key.Column.Name, keys[i])
	}
	b.scope.set(c.NewField.Text, found)
	b.scope.set("pattern_count", count)
	if c.numbered {
		b.assign(c.NewField.Text, b.call(c.Line, function.PatternNumbered, found))
		b.assign("tokens", b.call(c.Line, function.PatternTokens, found, samples))
	}
	b.scope.set("sample_logs", samples)
}

func (b *binder) aggregateStreaming(c *patternsCall) (found, count, samples *plan.Column) {
	found = plan.NewColumn(c.NewField.Text, value.String)
	counted := b.aggregate(c.Line, "pattern_count", "count")
	aggregate := &plan.Aggregate{
		Input: b.node, Keys: append([]plan.Assignment{{Column: found, Value: b.streamingPattern(c)}}, c.keys...),
		Measures: []plan.Measure{counted},
	}
	b.node = aggregate
	if c.maxSamples == 0 {
		return found, counted.Column, b.compute("sample_logs", plan.Constant(value.OfArray(nil)))
	}
	taken := b.aggregate(c.Line, "sample_logs", "take", c.line, intConstant(c.maxSamples))
	aggregate.Measures = append(aggregate.Measures, taken)
	return found, counted.Column, taken.Column
}
