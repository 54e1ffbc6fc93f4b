package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { registerSQLForm(bindNested, "nested") }

// nestedStar returns the star of nested(path.*), or nil.
func nestedStar(e syntax.Expr) *syntax.Star {
	if !calls("nested")(e) || len(syntax.Operands(e)) != 1 {
		return nil
	}
	star, _ := syntax.Operands(e)[0].(*syntax.Star)
	return star
}

func (b *binder) nestedItems(star *syntax.Star) (items []item) {
	for _, f := range b.membersOfObject(star) {
		call, name := &syntax.Call{Span: star.Span, Name: "nested", Args: []syntax.Expr{&knownField{star.Span, f}}}, "nested("+f.name+")"
		items = append(items, item{call, field{name: name, heading: &heading{name: name}}})
	}
	return items
}

// bindNested gives a row for each object in the select list. Elsewhere it is the field, which a condition
// tests in every object and a grouping takes apart. The mapping tells the path, so a second argument adds nothing.
func bindNested(b *binder, c *syntax.Call) plan.Expr {
	isName := func(e syntax.Expr) bool {
		_, ref := e.(*syntax.FieldRef)
		_, known := e.(*knownField)
		return ref || known
	}
	if len(c.Args) == 0 || len(c.Args) > 2 || !isName(c.Args[0]) || !isName(c.Args[len(c.Args)-1]) {
		b.fail(diag.At(c.Span, diag.Unsupported, "nested takes a field, and perhaps its path").
			Hint("for conditions on one and the same object, write EXISTS (SELECT * FROM t.path p WHERE ...)"))
		return plan.Constant(value.Null)
	}
	whole := b.expr(c.Args[0])
	f, ok := b.fieldOf(c.Args[0])
	if !ok || !b.expandsNested {
		return whole
	}
	var object *plan.Column
	var objectName string
	for _, parent := range b.scope.fields { // parents come before their children
		if parent.column.Of != value.Array || !f.isUnder(parent.name) || parent.table() != f.table() {
			continue
		}
		if b.nestedObjects[parent.column] == nil {
			expand := &plan.Expand{Input: b.node, Value: parent.column, Item: plan.NewColumn(parent.name, value.Struct)}
			if object != nil {
				expand.Value = &plan.Member{Value: object, Path: parent.name[len(objectName)+1:], Of: value.Array}
			}
			b.node = expand
			b.nestedObjects[parent.column] = expand.Item
		}
		object, objectName = b.nestedObjects[parent.column], parent.name
	}
	if object == nil {
		return whole
	}
	return b.reportAs(&plan.Member{Value: object, Path: f.name[len(objectName)+1:], Of: f.column.Of}, b.reported(whole))
}

// objectsOf finds the field that a table such as `e.projects` names in an earlier table or an outer query.
func (b *binder) objectsOf(t *syntax.Table) (foundColumn, bool) {
	if t.Source == nil || len(t.Source.Indices) != 1 {
		return foundColumn{}, false
	}
	found := b.findColumn(t.Source.Indices[0])
	return found, len(found.fields) == 1 && found.fields[0].isQualifiedAs(t.Source.Indices[0]) &&
		slices.Contains([]value.Type{value.Array, value.Struct}, found.fields[0].column.Of)
}

func (b *binder) isInsideRow(t *syntax.Table) bool {
	_, ok := b.objectsOf(t)
	return ok
}

// joinObjects repeats each row for the objects of such a table, whose fields become its columns.
func (b *binder) joinObjects(t *syntax.Table, keepEmpty bool) {
	found, _ := b.objectsOf(t)
	objects, object := found.fields[0], plan.NewColumn(t.Name, value.Struct)
	list := found.owner.afterGroupings(t, objects.column, objects.name)
	b.node = &plan.Expand{Input: b.node, Value: list, Item: object, KeepEmpty: keepEmpty}
	var members []field
	for _, f := range found.owner.pathsInside(objects) {
		path := f.name[len(objects.name)+1:]
		column := b.hold(path, b.reportAs(&plan.Member{Value: object, Path: path, Of: f.column.Of}, b.reported(f.column)))
		members = append(members, field{
			name: path, column: column, hidden: f.dynamic || !f.isMemberOf(objects),
			qualifiers: []string{t.Name}, dynamic: f.dynamic, sealed: f.sealed,
		})
	}
	b.scope.add(members...)
}
