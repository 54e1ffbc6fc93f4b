package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindFillNull) }

func bindFillNull(b *binder, f *syntax.FillNull) {
	// Every value is bound first, so that none sees a field already filled.
	replacements := make([]plan.Expr, len(f.Fills))
	for i, fill := range f.Fills {
		replacements[i] = b.expr(fill.Value)
	}
	filled := map[string]bool{}
	for i, fill := range f.Fills {
		for _, target := range b.listedOrAll(fill.Fields) {
			if filled[target.name] {
				b.failAt(f, diag.Semantic, "The field list cannot be duplicated in fillnull: %s", target.name)
			}
			filled[target.name] = true
			b.fillNull(fill.Value, target, replacements[i])
		}
	}
}

// listedOrAll resolves a list of fields that stands for all when it is empty.
func (b *binder) listedOrAll(refs []*syntax.FieldRef) []field {
	if len(refs) == 0 {
		return b.scope.visible()
	}
	var fields []field
	for _, ref := range refs {
		fields = append(fields, b.matching(ref)...)
	}
	return fields
}

func (b *binder) fillNull(at syntax.Expr, target field, replacement plan.Expr) {
	own := target.column.Of
	if own.IsTemporal() || own == value.IP {
		replacement = b.literalLike(at, replacement, own)
	}
	common, ok := value.Widen(own, replacement.Type())
	if !ok {
		b.failAt(at, diag.Type, "fillnull failed: replacement value type %s is not compatible with field '%s' (type: %s)",
			replacement.Type(), target.name, own)
	}
	b.update(target, ifElse(plan.Predicate("isnull", target.column), b.convert(replacement, common), b.convert(target.column, common)))
}
