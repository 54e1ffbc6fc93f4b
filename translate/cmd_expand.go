package translate

import (
	"cmp"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindExpand) }

func bindExpand(b *binder, e *syntax.Expand) {
	source := b.named(e.Field)
	if _, by := b.extraction(source.column); by == function.JSONExtractName || by == function.JSONMemberName {
		source.column = b.compute(source.name, b.call(e.Field, function.JSONItemsName, source.column))
	}
	name, inside := cmp.Or(e.Name.Text, source.name), b.scope.under(source.name)
	item, isArray := plan.NewColumn(name, source.column.Of), source.column.Of == value.Array
	if isArray && len(inside) > 0 {
		item.Of = value.Struct
	} else if isArray {
		item.Of = value.Dynamic
	}
	// A row stays where a field that is not declared an array has no value.
	b.node = &plan.Expand{Input: b.node, Value: source.column, Item: item, Limit: e.Limit, KeepEmpty: e.KeepEmpty, KeepNull: !isArray}
	if isArray || name != source.name {
		b.scope.remove(source.name)
	}
	b.scope.set(name, item)
	for _, f := range inside {
		path := f.name[len(source.name)+1:]
		f.name = name + "." + path
		f.column = b.compute(f.name, &plan.Member{Value: item, Path: path, Of: f.column.Of})
		b.scope.fields = append(slices.Clip(b.scope.fields), f)
	}
}
