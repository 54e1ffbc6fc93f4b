package secondary

import (
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// chain is a filter over a scan, with only steps between that treat each row alone.
type chain struct {
	scan       *plan.Scan
	conditions []plan.Expr
	computed   map[*plan.Column]plan.Expr
}

// chainAt returns the chain that ends in n, or nil.
func chainAt(n plan.Node) *chain {
	if _, ok := n.(*plan.Filter); !ok {
		return nil
	}
	c := &chain{scan: plan.ScanBelow(n), computed: map[*plan.Column]plan.Expr{}}
	// One more clause in the search would change its scores.
	isScore := func(f plan.ScanField) bool { return f.Path == "_score" || f.Path == "_maxscore" }
	if c.scan == nil || c.scan.Table.Cluster != "" || slices.ContainsFunc(c.scan.Fields, isScore) {
		return nil
	}
	for ; n != c.scan; n = plan.Inputs(n)[0] {
		switch n := n.(type) {
		case *plan.Filter:
			c.conditions = append(c.conditions, plan.Conjuncts(n.Condition)...)
		case *plan.Extend:
			for _, a := range n.Computed {
				c.computed[a.Column] = a.Value
			}
		}
	}
	return c
}

// lookups returns, for each indexable path, a query for the entries that the
// conditions allow. The Source of each Spec is the scan's pattern.
func (c *chain) lookups(f form) map[Spec][]dsl.Object {
	lookups := map[Spec][]dsl.Object{}
	for _, condition := range c.conditions {
		if spec, query, ok := c.lookup(f, condition); ok {
			lookups[spec] = append(lookups[spec], query)
		}
	}
	return lookups
}

var (
	boundOf  = map[string]string{">": "gte", ">=": "gte", "<": "lte", "<=": "lte"}
	opposite = map[string]string{"gte": "lte", "lte": "gte"}
)

func (c *chain) lookup(f form, condition plan.Expr) (spec Spec, query dsl.Object, ok bool) {
	call, ok := c.resolve(condition).(*plan.Call)
	if !ok {
		return spec, nil, false
	}
	name, args, bound := call.Fn.Name, call.Args, boundOf[call.Fn.Name]
	if name == "and" || name == "or" {
		return c.lookupJunction(f, call)
	}
	if bounds := plan.BoundsOf(call); len(bounds) == 2 {
		return c.lookupJunction(f, plan.Predicate("and", bounds[0].Condition(), bounds[1].Condition()))
	}
	if name != "=" && name != "in" && bound == "" {
		return spec, nil, false
	}
	if _, flipped := args[0].(*plan.Literal); flipped && len(args) == 2 {
		args, bound = []plan.Expr{args[1], args[0]}, opposite[bound]
	}
	var constants []value.Value
	for _, arg := range args[1:] {
		literal, ok := arg.(*plan.Literal)
		if !ok || literal.Value.Kind() == value.Struct || literal.Value.Kind() == value.Array {
			return spec, nil, false
		}
		constants = append(constants, literal.Value)
	}
	if spec, ok = c.specOf(args[0]); !ok {
		return spec, nil, false
	}
	if bound == "" {
		query, ok = f.equalTo(constants)
	} else {
		query, ok = f.boundedBy(bound, constants[0])
	}
	return spec, query, ok
}

func (c *chain) lookupJunction(f form, call *plan.Call) (Spec, dsl.Object, bool) {
	spec, left, ok := c.lookup(f, call.Args[0])
	if !ok {
		return spec, nil, false
	}
	other, right, ok := c.lookup(f, call.Args[1])
	if call.Fn.Name == "or" {
		return spec, dsl.Any(left, right), ok && spec == other
	}
	return spec, dsl.All(left, right), ok && spec == other
}

// resolve sees through computed columns.
func (c *chain) resolve(e plan.Expr) plan.Expr {
	for {
		column, _ := e.(*plan.Column)
		definition := c.computed[column]
		if call, isCall := definition.(*plan.Call); definition == nil || (isCall && (call.Fn.Name == "and" || call.Fn.Name == "or")) {
			return e // a junction that is used twice at each level would explode
		}
		e = definition
	}
}

// specOf returns the index whose entries hold every value of e.
func (c *chain) specOf(e plan.Expr) (Spec, bool) {
	table := c.scan.Table
	if either, ok := c.resolve(e).(*plan.Case); ok && len(either.Branches) == 1 {
		spec, ok := c.specOf(either.Branches[0].Then)
		return spec, ok && c.pathOf(either.Else) == spec.Path && table.Field(spec.Path) == nil
	}
	call, ok := c.resolve(e).(*plan.Call)
	if !ok {
		path := c.pathOf(e)
		return Spec{Source: table.Written, Path: path}, path != "" && table.Field(path) == nil
	}
	if !slices.Contains(extractions, call.Fn.Name) || len(call.Args) != 2 {
		return Spec{}, false
	}
	input := c.pathOf(call.Args[0])
	path, ok := call.Args[1].(*plan.Literal)
	if !ok || path.Value.Kind() != value.String || path.Value.Text() == "" || input == "" || !isReadAsStored(table.Field(input)) {
		return Spec{}, false
	}
	return Spec{Source: table.Written, Input: input, Path: path.Value.Text()}, true
}

// isReadAsStored reports whether a field's JSON text is that in _source under its own name.
func isReadAsStored(f *schema.Field) bool {
	return f == nil || (f.Type == value.String && !f.Meta && f.AliasOf == "" && f.IsAllInSource() &&
		!slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.Source != "" }))
}

func (c *chain) pathOf(e plan.Expr) string {
	column, _ := c.resolve(e).(*plan.Column)
	return c.scan.PathOf(column)
}
