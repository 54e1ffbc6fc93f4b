package translate

import (
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindDescribe)
	register(bindShowDatasources)
}

// describeColumns are those of JDBC's getColumns.
var describeColumns = []plan.Column{
	{Name: "TABLE_CAT", Of: value.String}, {Name: "TABLE_SCHEM", Of: value.String}, {Name: "TABLE_NAME", Of: value.String},
	{Name: "COLUMN_NAME", Of: value.String}, {Name: "DATA_TYPE", Of: value.Int}, {Name: "TYPE_NAME", Of: value.String},
	{Name: "COLUMN_SIZE", Of: value.Int}, {Name: "BUFFER_LENGTH", Of: value.Int}, {Name: "DECIMAL_DIGITS", Of: value.Int},
	{Name: "NUM_PREC_RADIX", Of: value.Int}, {Name: "NULLABLE", Of: value.Int}, {Name: "REMARKS", Of: value.String},
	{Name: "COLUMN_DEF", Of: value.String}, {Name: "SQL_DATA_TYPE", Of: value.Int}, {Name: "SQL_DATETIME_SUB", Of: value.Int},
	{Name: "CHAR_OCTET_LENGTH", Of: value.Int}, {Name: "ORDINAL_POSITION", Of: value.Int}, {Name: "IS_NULLABLE", Of: value.String},
	{Name: "SCOPE_CATALOG", Of: value.String}, {Name: "SCOPE_SCHEMA", Of: value.String}, {Name: "SCOPE_TABLE", Of: value.String},
	{Name: "SOURCE_DATA_TYPE", Of: value.SmallInt}, {Name: "IS_AUTOINCREMENT", Of: value.String},
	{Name: "IS_GENERATEDCOLUMN", Of: value.String},
}

func bindDescribe(b *binder, d *syntax.Describe) {
	b.describe(d, func(f *schema.Field) string { return f.Type.String() })
}

func (b *binder) describe(d *syntax.Describe, typeName func(*schema.Field) string) {
	tables, err := b.Tables(d.Indices, Window{})
	if err != nil {
		b.failNear(d, err)
		return
	}
	values := &plan.Values{}
	for _, column := range describeColumns {
		values.Output = append(values.Output, plan.NewColumn(column.Name, column.Of))
	}
	const radix, nullabilityUnknown = 10, 2
	cells := map[string]value.Value{
		"TABLE_CAT": value.OfString(d.Catalog), "TABLE_NAME": value.OfString(strings.Join(d.Indices, ",")),
		"NUM_PREC_RADIX": value.OfInt(radix), "NULLABLE": value.OfInt(nullabilityUnknown), "IS_NULLABLE": value.OfString(""),
		"IS_AUTOINCREMENT": value.OfString("NO"), "IS_GENERATEDCOLUMN": value.OfString(""),
	}
	for position, f := range describedFields(tables) {
		cells["COLUMN_NAME"], cells["TYPE_NAME"] = value.OfString(f.Path), value.OfString(typeName(f))
		cells["ORDINAL_POSITION"] = value.OfInt(position)
		row := make(value.Row, len(describeColumns))
		for i, column := range describeColumns {
			row[i] = cells[column.Name]
		}
		values.Rows = append(values.Rows, row)
	}
	b.node, b.scope = values, scopeOf(values.Output...)
}

// describedFields lists each path once, an object before what it holds.
func describedFields(tables []*schema.Table) []*schema.Field {
	var listed []*schema.Field
	seen := map[string]bool{}
	var add func([]*schema.Field)
	add = func(fields []*schema.Field) {
		for _, f := range fields {
			if !seen[f.Path] {
				seen[f.Path], listed = true, append(listed, f)
			}
			if f.Type == value.Struct || f.Type == value.Array {
				add(f.Children)
			}
		}
	}
	for _, table := range tables {
		add(table.Fields)
	}
	return listed
}

// bindShowDatasources lists the one source that a cluster without the plugin has.
func bindShowDatasources(b *binder, _ *syntax.ShowDatasources) {
	columns := []*plan.Column{plan.NewColumn("DATASOURCE_NAME", value.String), plan.NewColumn("CONNECTOR_TYPE", value.String)}
	b.node = &plan.Values{Output: columns, Rows: []value.Row{{value.OfString("@opensearch"), value.OfString("OPENSEARCH")}}}
	b.scope = scopeOf(columns...)
}
