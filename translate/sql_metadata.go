package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindShowTables)
	register(bindDescribeTables)
}

// tableColumns are those of JDBC's getTables.
var tableColumns = strings.Fields(`TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME
	SELF_REFERENCING_COL_NAME REF_GENERATION`)

func bindShowTables(b *binder, s *syntax.ShowTables) {
	values := &plan.Values{}
	for _, name := range tableColumns {
		values.Output = append(values.Output, plan.NewColumn(name, value.String))
	}
	for _, name := range s.Names {
		row := make(value.Row, len(tableColumns))
		copy(row, value.Row{value.OfString(s.Catalog), value.Null, value.OfString(name), value.OfString("BASE TABLE")})
		values.Rows = append(values.Rows, row)
	}
	b.node, b.scope = values, scopeOf(values.Output...)
	b.keepLike(s, "TABLE_NAME", s.Like)
}

func bindDescribeTables(b *binder, d *syntax.DescribeTables) {
	b.describe(&d.Describe, func(f *schema.Field) string { return f.Type.SQLName(isText(f)) })
	b.keepLike(d, "COLUMN_NAME", d.ColumnsLike)
}

// keepLike keeps the rows in which a column fits a pattern. To a driver, an empty pattern is none.
func (b *binder) keepLike(at syntax.Expr, column, pattern string) {
	if i := slices.IndexFunc(b.scope.fields, func(f field) bool { return f.name == column }); i >= 0 && pattern != "" {
		b.filter(b.call(at, "ilike", b.scope.fields[i].column, textConstant(pattern)))
	}
}
