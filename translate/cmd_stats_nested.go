package translate

import (
	"strings"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// unnest makes each nested object a row of its own if a key is a field of one, so
// that a group's measures see that object's other fields and not its siblings'.
func (b *binder) unnest(aggregate *plan.Aggregate) *plan.Aggregate {
	for _, key := range aggregate.Keys {
		for _, column := range plan.FreeColumns(key.Value) {
			if read, _ := b.scannedAs(column); b.isNestedField(column) {
				members := b.expandNested(read.scan, nestedIn(read.scan, read.field))
				return plan.MapOperands(aggregate, func(e plan.Expr) plan.Expr { return plan.Substitute(e, members) })
			}
		}
	}
	return aggregate
}

func scansIn(root plan.Node) (scans []*plan.Scan) {
	plan.Walk(root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

func nestedIn(scan *plan.Scan, f plan.ScanField) string {
	if mapped := scan.Table.Field(f.Path); mapped != nil && mapped.AliasOf == "" {
		return mapped.NestedIn
	}
	return ""
}

// expandNested repeats each row for the objects at parent, and returns how to read
// their fields from then on.
func (b *binder) expandNested(scan *plan.Scan, parent string) map[*plan.Column]plan.Expr {
	expand := &plan.Expand{Input: b.node, Item: plan.NewColumn(parent, value.Struct), KeepEmpty: true}
	members, available := map[*plan.Column]plan.Expr{}, plan.SetOf(b.node.Columns())
	for _, f := range scan.Fields {
		if path, inside := strings.CutPrefix(f.Path, parent+"."); inside && nestedIn(scan, f) != "" {
			members[f.Column] = &plan.Member{Value: expand.Item, Path: path, Of: f.Column.Of}
		} else if f.Path == parent && available[f.Column] {
			expand.Value = f.Column
		}
	}
	if expand.Value == nil {
		return nil
	}
	b.node = expand
	return members
}

// isNestedField reports whether e reads a field of nested objects.
func (b *binder) isNestedField(e plan.Expr) bool {
	read, ok := b.scannedAs(e)
	return ok && nestedIn(read.scan, read.field) != ""
}
