package translate

import (
	"fmt"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// mappedField returns the field that e reads unchanged, or nil.
func (b *binder) mappedField(e plan.Expr) *schema.Field {
	if read, ok := b.scannedAs(e); ok {
		return read.scan.Table.Field(read.field.Path)
	}
	return nil
}

// groupable returns what rows are grouped by for a key: a keyword after its normalizer,
// and text where indices map a field both as text and as something else.
func (b *binder) groupable(key plan.Expr) plan.Expr {
	f := b.mappedField(key)
	if f == nil {
		return key
	}
	has := func(types ...value.Type) bool {
		return slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return slices.Contains(types, m.ValueType()) })
	}
	if f.Type == value.Dynamic && has(value.String) && !has(value.Struct, value.Array, value.GeoPoint) {
		return b.convert(key, value.String)
	}
	normalized, _ := b.normalized(key)
	return normalized
}

// normalized returns a keyword after its normalizer, or else e and false.
func (b *binder) normalized(e plan.Expr) (plan.Expr, bool) {
	if f := b.mappedField(e); f != nil && f.AsNormalized() != nil {
		if column, ok := b.readFromHits(hitColumn{of: f.Type, kind: schema.Normalized}, e); ok {
			return column, true
		}
	}
	return e, false
}

var rangeKeys = map[string]string{"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}

// compareNormalized has the cluster compare a keyword with texts, since only it can
// normalize them. It returns nil for any other comparison.
func (b *binder) compareNormalized(at syntax.Expr, operator string, args []plan.Expr) plan.Expr {
	var texts []any
	for _, arg := range args[1:] {
		literal, ok := arg.(*plan.Literal)
		if !ok || literal.Value.Kind() != value.String {
			return nil
		}
		texts = append(texts, literal.Value.Text())
	}
	f := b.mappedField(args[0])
	if len(texts) == 0 || f == nil || f.Type != value.String {
		return nil
	}
	normalized, ok := b.normalized(args[0])
	if !ok {
		return nil
	}
	matches := b.matches(at, operator, args[:1], func(_ *schema.Table, paths []string) dsl.Object {
		if key := rangeKeys[operator]; key != "" {
			return dsl.Range(paths[0], dsl.Object{key: texts[0]})
		}
		return dsl.Terms(paths[0], texts...)
	})
	return plan.Predicate("or", matches, plan.Predicate("and", plan.Predicate("isnull", normalized), nullOf(value.Boolean)))
}

// unreadableIn has a warning for each field that a plan reads and some index does not keep.
func unreadableIn(root plan.Node) (warnings []string) {
	plan.Walk(root, nil, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		for i := 0; ok && i < len(scan.Fields); i++ {
			if f := scan.Table.Field(scan.Fields[i].Path); f != nil && f.IsUnreadable() {
				warnings = append(warnings, fmt.Sprintf("field [%s] has values that are neither in _source nor in doc values; "+
					"they can be searched with match, and are null otherwise", f.Path))
			}
		}
	})
	return warnings
}
