package pushdown

import (
	"cmp"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/plan"
)

// scriptCompiler turns an inlined expression into Painless.
type scriptCompiler struct {
	painless.Builder
	planner *Planner
	search  *Search
	guards  []Guard
	strings stringSource

	cost        float64
	readsSource bool
	passes      map[string]bool // the distinct calls of wholeTextReaders
}

// stringSource says where a script may read mapped strings.
type stringSource uint8

const (
	anyDocValues stringSource = iota
	keywordsOnly              // not the keyword sub-field of text
	sourceOnly                // also keeps arrays as they were, where doc values are a set
)

// Rough microseconds per document. A pass over a text is what it costs on a data
// node beyond what it would in the coordinator.
const (
	pullCost   = 9
	sourceCost = 5
	passCost   = 1
	callCost   = 0.03
)

func (p *Planner) compileScript(s *Search, inlined plan.Expr, strings stringSource) script {
	c := &scriptCompiler{planner: p, search: s, strings: strings, passes: map[string]bool{}}
	c.Zone = p.Env.Zone
	if inlined.Type() == value.Dynamic && hasNarrowAlternative(inlined) {
		c.Decline("a value whose type a key would not keep")
	}
	term := c.expr(inlined)
	c.cost += passCost * float64(len(c.passes))
	if c.readsSource {
		c.cost += sourceCost
	}
	if c.cost > pullCost && p.Force != Script {
		c.Decline("so much work, since reading the rows is faster")
	}
	return script{builder: &c.Builder, term: term, guards: c.guards}
}

func isNarrow(t value.Type) bool { return (t.IsInteger() && t != value.Long) || t == value.Date }

// hasNarrowAlternative finds the likes of coalesce(dynamic, 0). A script widens
// that int to a bigint, which would show in the result's type.
func hasNarrowAlternative(e plan.Expr) (found bool) {
	plan.Visit(e, func(e plan.Expr) {
		if call, ok := e.(*plan.Call); e.Type() != value.Dynamic || (ok && call.Fn.Name != "coalesce") {
			return
		}
		literal, ok := e.(*plan.Literal)
		found = found || (ok && isNarrow(literal.Value.Kind())) ||
			slices.ContainsFunc(plan.Operands(e), func(operand plan.Expr) bool { return isNarrow(operand.Type()) })
	})
	return found
}

func (c *scriptCompiler) expr(e plan.Expr) painless.Term {
	switch e := e.(type) {
	case *plan.Column:
		return c.column(e)
	case *plan.Literal:
		return painless.Constant(e.Value, e.Of)
	case *plan.Convert:
		return c.Convert(c.expr(e.Value), e.To)
	case *plan.Member:
		if e.Value.Type() == value.Dynamic && e.Of == value.Dynamic {
			return c.Member(c.expr(e.Value), e.Path)
		}
	case *plan.Case:
		term := c.expr(e.Else)
		for _, branch := range slices.Backward(e.Branches) {
			term = c.If(c.expr(branch.When), c.expr(branch.Then), term, e.Of)
		}
		return term
	case *plan.Call:
		return c.call(e)
	}
	return c.Decline("%s", plan.Describe(e))
}

// wholeTextReaders are the functions that pass over all of a text, which is then
// likely to be long. Doc values of long, distinct strings are slower than _source.
var wholeTextReaders = []string{function.JSONExtractName, function.JSONMemberName, "json_valid", "regexp_match", "$rex", "$parse"}

func (c *scriptCompiler) call(e *plan.Call) painless.Term {
	defer func(outer stringSource) { c.strings = outer }(c.strings)
	c.cost += callCost
	if slices.Contains(wholeTextReaders, e.Fn.Name) {
		c.passes[plan.Describe(e)], c.strings = true, max(c.strings, keywordsOnly)
		// JSON is long even in a keyword, and $parse tells an empty array from null.
		if e.Fn.Name != "regexp_match" && e.Fn.Name != "$rex" {
			c.strings = sourceOnly
		}
	}
	args := make([]painless.Term, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.expr(arg)
	}
	return c.Call(e.Fn.Name, args, e.Of)
}

func (c *scriptCompiler) column(column *plan.Column) painless.Term {
	path, stored := c.search.path(column)
	f := c.search.Field(column)
	if !stored || (f != nil && f.Meta) {
		return c.Decline("%s, which is not a field of the document", column.Name)
	}
	if f != nil && slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return !readsAlike(f, m) }) {
		return c.Decline("%s, as it is mapped", path)
	}
	if values, ok := c.planner.DocValues(c.search, column); ok && c.prefers(f, values) {
		c.guards = append(c.guards, values.guards...)
		return c.DocValues(values.Path, f.Type)
	}
	c.readsSource = true
	if f == nil {
		return c.Source(path)
	}
	if f.IsInferred() {
		return c.Decline("%s, whose mapping is on a remote cluster", path)
	}
	if !f.IsAllInSource() {
		return c.Decline("%s, which is not in _source", path)
	}
	return c.Stored(cmp.Or(f.Mappings[0].Source, path), f.Type)
}

func (c *scriptCompiler) prefers(f *schema.Field, values docValues) bool {
	return f.Type != value.String || !f.IsAllInSource() || c.strings == anyDocValues || (c.strings == keywordsOnly && !values.Mapping.IsText())
}

// readsAlike reports whether converting _source straight to the field's type gives
// what an index with this mapping reads.
func readsAlike(f *schema.Field, m schema.Mapping) bool {
	return m.Type != "unsigned_long" && m.Source == f.Mappings[0].Source && (m.Type == schema.Unmapped || m.ValueType() == f.Type)
}
