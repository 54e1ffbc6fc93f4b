package translate

import (
	"cmp"
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// source starts a new pipeline from indices or a subsearch.
func (b *binder) source(source *syntax.Source) *binder {
	var from *binder
	if source.Subsearch != nil {
		from = b.subsearch(source.Subsearch)
	} else {
		from = b.indices(source)
	}
	from.scope.qualify(source.Alias.Text)
	return from
}

type sourceKey struct {
	pattern string
	window  Window
}

// indices reads index patterns. The tables of several clusters are united by name.
func (b *binder) indices(source *syntax.Source) *binder {
	pattern, needed := strings.Join(source.Indices, ","), b.resolved.sources[source]
	window := cmp.Or(b.window, &windowed{})
	b.window = nil
	key := sourceKey{pattern, window.Window}
	tables, known := b.tables[key]
	if !known {
		var err error
		if tables, err = b.Tables(source.Indices, window.Window); err != nil {
			b.failNear(source, err)
			return b.empty()
		}
		b.tables[key] = tables
	}
	b.needs = append(b.needs, plan.Need{Source: pattern, Fields: needed.unqualified(pattern).list()})
	isPartial := slices.ContainsFunc(tables, func(t *schema.Table) bool { return t.Extent != schema.Whole })
	standIns, reached := plan.Partition(tables, func(t *schema.Table) bool { return t.IsStandIn })
	if len(reached) > 0 { // a cluster that the window does not reach adds no field or type
		tables = reached
	} else {
		standIns = nil
	}
	parts := make([]*binder, len(tables))
	for i, table := range tables {
		parts[i] = b.empty()
		parts[i].scan(table, pattern, needed)
	}
	parts = withoutCopies(source, tables, parts)
	from := parts[0]
	if len(parts) > 1 {
		from.unite(source, parts, keepBoth)
	}
	from.applyFilter(source)
	if b.SQL {
		from.reportTexts(tables)
	}
	for _, table := range standIns {
		from.addNulls(table, slices.DeleteFunc(slices.Clone(needed.unqualified(pattern).Names), func(name string) bool {
			_, found := from.scope.find(name)
			return found
		}))
	}
	if isPartial {
		f, found := from.scope.find(window.Path)
		window.column = f.column
		b.misjudged = b.misjudged || !found
	}
	from.scope.qualify(pattern)
	return from
}

// scan offers every mapped path as a column, and the needed names that may be in
// _source. Pruning drops the unused ones.
func (b *binder) scan(table *schema.Table, qualifier string, needed need) {
	scan := &plan.Scan{Table: table}
	read := func(cell schema.Cell, t value.Type) *plan.Column {
		f := plan.NewScanField(cell, t)
		scan.Fields = append(scan.Fields, f)
		return f.Column
	}
	added := map[string]bool{}
	add := func(f *schema.Field, hidden bool) {
		if !added[f.Path] {
			sealed := (f.Type == value.Struct || f.Type == value.Array) && !b.loads(table, f.Path+".*")
			b.scope.fields = append(b.scope.fields, field{name: f.Path, column: read(schema.Cell{Path: f.Path}, f.Type), hidden: hidden, sealed: sealed})
			added[f.Path] = true
		}
	}
	for _, f := range table.Fields {
		add(f, false)
	}
	for _, f := range table.All() {
		add(f, !f.Meta || !b.IncludeMetadata)
	}
	if table.Field(qualifier) == nil {
		needed = needed.unqualified(qualifier)
	}
	var lacking []string
	for _, name := range needed.Names {
		if f := table.Field(name); f != nil {
			add(f, true)
		} else if b.loads(table, name) && !strings.Contains(name, "*") && !b.isInsideValue(name) {
			column := read(schema.Cell{Path: name}, value.Dynamic)
			b.unmappedNames[column] = name
			b.scope.fields = append(b.scope.fields, field{name: name, column: column, hidden: true, dynamic: true})
		} else if table.Extent != schema.Whole {
			lacking = append(lacking, name)
		}
	}
	for _, pattern := range needed.Patterns {
		if b.loadsMatching(table, pattern) {
			b.scope.fields = append(b.scope.fields, spreadField(read(schema.Cell{Kind: schema.Spread, Argument: pattern}, value.Struct), false))
		}
	}
	b.node = scan
	b.addNulls(table, lacking)
}

// addNulls offers the names that only other indices of a table's source map. They yield to any other field.
func (b *binder) addNulls(table *schema.Table, lacking []string) {
	for _, name := range lacking {
		b.lacking[table] = append(b.lacking[table], name)
		if slices.Contains(b.elsewhere[table], name) {
			column := b.compute(name, &plan.Literal{Of: value.Dynamic})
			b.nulls[column] = true
			b.scope.add(field{name: name, column: column, hidden: true, dynamic: true})
		}
	}
}

// namesElsewhere asks about the lacking names. That may take all mappings, so it is done only once a name was missed.
func (b *binding) namesElsewhere() (map[*schema.Table][]string, error) {
	elsewhere := map[*schema.Table][]string{}
	for table, names := range b.lacking {
		var err error
		if elsewhere[table], err = b.MappedElsewhere(table, sortedUnion(names, nil)); err != nil {
			return nil, err
		}
	}
	return elsewhere, nil
}

// isInsideValue reports whether name is a part of a mapped point, such as its lat.
func (b *binder) isInsideValue(name string) bool {
	return slices.ContainsFunc(b.scope.fields, func(f field) bool { return f.column.Of == value.GeoPoint && within(name, f.name) })
}
