package plan

import (
	"reflect"
	"sync"

	"pplproxy/internal/schema"
)

// Inputs lists the inputs of a node, or the subqueries directly in an expression.
func Inputs(of any) []Node { return slots[Node](of) }

// Operands lists the expressions that a node or an expression reads directly.
func Operands(of any) []Expr { return slots[Expr](of) }

// MapInputs returns a copy of a node with each input replaced.
func MapInputs[T any](of T, replace func(Node) Node) T { return mapSlots(of, replace) }

// MapOperands returns a copy of a node or expression with each operand replaced.
// What has no operands, such as a column, is returned as it is.
func MapOperands[T any](of T, replace func(Expr) Expr) T { return mapSlots(of, replace) }

// MapSubqueries returns a copy of a node with the plan of each subquery in its
// expressions replaced.
func MapSubqueries(n Node, replace func(Node) Node) Node {
	return MapOperands(n, func(e Expr) Expr { return MapSubqueriesIn(e, replace) })
}

// MapSubqueriesIn is MapSubqueries for one expression.
func MapSubqueriesIn(e Expr, replace func(Node) Node) Expr {
	return MapInputs(MapOperands(e, func(operand Expr) Expr { return MapSubqueriesIn(operand, replace) }), replace)
}

// Visit calls each on e and all below it, including the expressions of subqueries.
func Visit(e Expr, each func(Expr)) {
	each(e)
	for _, operand := range Operands(e) {
		Visit(operand, each)
	}
	for _, subquery := range Inputs(e) {
		Walk(subquery, each, nil)
	}
}

// Walk calls eachExpr and eachNode, where not nil, on all of a plan.
func Walk(n Node, eachExpr func(Expr), eachNode func(Node)) {
	if eachNode != nil {
		eachNode(n)
	}
	var visit func(of any)
	visit = func(of any) {
		for _, operand := range Operands(of) {
			if eachExpr != nil {
				eachExpr(operand)
			}
			visit(operand)
		}
		for _, input := range Inputs(of) {
			Walk(input, eachExpr, eachNode)
		}
	}
	visit(n)
}

// Substitute replaces the columns that definitions has, outside subqueries.
func Substitute(e Expr, definitions map[*Column]Expr) Expr {
	if column, ok := e.(*Column); ok && definitions[column] != nil {
		return definitions[column]
	}
	return MapOperands(e, func(operand Expr) Expr { return Substitute(operand, definitions) })
}

func slots[S any](of any) []S {
	var found []S
	eachSlot(reflect.ValueOf(of).Elem(), reflect.TypeFor[S](), false, func(slot reflect.Value) {
		found = append(found, slot.Interface().(S))
	})
	return found
}

func mapSlots[T, S any](of T, replace func(S) S) T {
	original := reflect.ValueOf(of).Elem()
	if !holds(original.Type(), reflect.TypeFor[S]()) {
		return of
	}
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	eachSlot(copied.Elem(), reflect.TypeFor[S](), true, func(slot reflect.Value) {
		slot.Set(reflect.ValueOf(replace(slot.Interface().(S))))
	})
	return copied.Interface().(T)
}

// eachSlot finds the non-nil fields of type want. With unshare it first copies
// each slice on the way, so that the slots can be set.
func eachSlot(v reflect.Value, want reflect.Type, unshare bool, each func(reflect.Value)) {
	switch {
	case v.Type() == want:
		if !v.IsNil() {
			each(v)
		}
	case !holds(v.Type(), want):
	case v.Kind() == reflect.Slice:
		if unshare && v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			eachSlot(v.Index(i), want, unshare, each)
		}
	default:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				eachSlot(field, want, unshare, each)
			}
		}
	}
}

var holdsCache sync.Map // [2]reflect.Type to bool

// Opaque is the first field of a leaf whose other fields are neither inputs nor operands.
type Opaque struct{}

func holds(t, want reflect.Type) bool {
	if t == want || (t.Kind() != reflect.Slice && t.Kind() != reflect.Struct) {
		return t == want
	}
	key := [2]reflect.Type{t, want}
	if known, ok := holdsCache.Load(key); ok {
		return known.(bool)
	}
	found := t.Kind() == reflect.Slice && holds(t.Elem(), want)
	if t.Kind() == reflect.Struct && (t.NumField() == 0 || t.Field(0).Type != reflect.TypeFor[Opaque]()) {
		for field := range t.Fields() {
			found = found || (field.IsExported() && holds(field.Type, want))
		}
	}
	holdsCache.Store(key, found)
	return found
}

// WithInput returns a copy of step that reads from input, or nil if input is nil.
func WithInput(step, input Node) Node {
	if input == nil {
		return nil
	}
	return MapInputs(step, func(Node) Node { return input })
}

// MapTables returns a plan whose scans, those of its subqueries too, read other tables.
func MapTables(n Node, replace func(*schema.Table) *schema.Table) Node {
	if scan, ok := n.(*Scan); ok {
		return &Scan{Table: replace(scan.Table), Fields: scan.Fields}
	}
	inner := func(n Node) Node { return MapTables(n, replace) }
	return MapInputs(MapSubqueries(n, inner), inner)
}

// ViewedAs returns a plan whose scans of one table read it through a view.
func ViewedAs(n Node, viewed *schema.Table) Node {
	return MapTables(n, func(t *schema.Table) *schema.Table {
		if t.Identity() != viewed.Identity() {
			return t
		}
		return t.Viewing(func(v *schema.View) { *v = viewed.View })
	})
}
