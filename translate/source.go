package translate

import (
	"pplproxy/internal/schema"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

// source starts a new pipeline from indices or a subsearch.
func (b *binder) source(source *syntax.Source) *binder {
	from := &binder{binding: b.binding, outer: b.outer, node: &plan.Values{}}
	if source.Subsearch != nil {
		from = b.subsearch(source.Subsearch)
	} else if tables, err := b.Tables(source.Indices); err != nil {
		b.failNear(source, err)
	} else {
		from.scan(tables[0])
	}
	if source.Alias.Text != "" {
		from.scope.qualify(source.Alias.Text)
	}
	return from
}

// scan offers every mapped path as a column. Pruning drops the unused ones.
func (b *binder) scan(table *schema.Table) {
	scan, qualifiers := &plan.Scan{Table: table}, []string{table.Pattern}
	shown := map[*schema.Field]bool{}
	add := func(f *schema.Field, hidden bool) {
		column := plan.NewColumn(f.Path, f.Type)
		scan.Fields = append(scan.Fields, plan.ScanField{Column: column, Path: f.Path})
		b.scope.fields = append(b.scope.fields, field{name: f.Path, column: column, hidden: hidden, qualifiers: qualifiers})
	}
	for _, f := range table.Fields {
		shown[f] = true
		add(f, false)
	}
	for _, f := range table.All() {
		if !shown[f] {
			add(f, true)
		}
	}
	b.node = scan
}
