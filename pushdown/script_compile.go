package pushdown

import (
	"cmp"
	"slices"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/translate/plan"
)

// scriptCompiler turns an inlined expression into Painless.
type scriptCompiler struct {
	painless.Builder
	planner *planner
	search  *search
	guards  []guard
	// keepsRepeats rules out the doc values of strings, which are a set.
	keepsRepeats bool
}

func (p *planner) compileScript(s *search, inlined plan.Expr, keepsRepeats bool) script {
	c := &scriptCompiler{planner: p, search: s, keepsRepeats: keepsRepeats}
	if inlined.Type() == value.Dynamic && hasNarrowAlternative(inlined) {
		c.Decline("a value whose type a key would not keep")
	}
	term := c.expr(inlined)
	return script{builder: &c.Builder, term: term, guards: c.guards}
}

// hasNarrowAlternative finds the likes of coalesce(dynamic, 0). A script widens
// that int to a bigint, which would show in the result's type.
func hasNarrowAlternative(e plan.Expr) (found bool) {
	plan.Visit(e, func(e plan.Expr) {
		own := value.Undefined
		if converted, ok := e.(*plan.Convert); ok {
			own = converted.Value.Type()
		} else if literal, ok := e.(*plan.Literal); ok {
			own = literal.Value.Kind()
		}
		narrow := (own.IsInteger() && own != value.Long) || own == value.Date
		found = found || (narrow && e.Type() == value.Dynamic)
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
		args := make([]painless.Term, len(e.Args))
		for i, arg := range e.Args {
			args[i] = c.expr(arg)
		}
		return c.Call(e.Fn.Name, args, e.Of)
	}
	return c.Decline("%s", plan.Describe(e))
}

func (c *scriptCompiler) column(column *plan.Column) painless.Term {
	path, stored := c.search.path(column)
	f := c.search.field(column)
	switch {
	case !stored || (f != nil && f.Meta):
		return c.Decline("%s, which is not a field of the document", column.Name)
	case f == nil:
		return c.Source(path)
	case slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return !readsAlike(f, m) }):
		return c.Decline("%s, as it is mapped", path)
	}
	return c.Stored(cmp.Or(f.AliasOf, path), f.Type)
}

// readsAlike reports whether converting _source straight to the field's type gives
// what an index with this mapping reads.
func readsAlike(f *schema.Field, m schema.Mapping) bool {
	_, uniform := f.Uniform()
	return m.Type != "unsigned_long" && (uniform || f.Type == value.String)
}
