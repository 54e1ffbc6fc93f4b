package compare

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
	"pplproxy/migrate/capture"
	"pplproxy/translate/syntax"
)

const aliasMark = " AS "

// labelOf names a column so that its alias is compared too.
func labelOf(name, alias string) string {
	if alias == "" {
		return name
	}
	return name + aliasMark + alias
}

// followSQL notes what a statement promises. columns are the labels of its result.
func (o *ordering) followSQL(read capture.Read, columns []string) {
	var parameters []value.Value
	for _, parameter := range gjson.Parse(read.Parameters).Array() {
		parameters = append(parameters, value.FromJSON(parameter.Get("value")))
	}
	statement, err := syntax.ParseSQL(read.SQL, parameters, parseLimits)
	if err != nil {
		return
	}
	query, isQuery := statement.Pipeline.Commands[0].(*syntax.Select)
	if !isQuery {
		return
	}
	for _, key := range query.OrderBy {
		o.keys = append(o.keys, shownAs(key.Value, read.SQL, columns))
	}
	o.sorted = len(o.keys) > 0
	if query.Limit != nil {
		o.cut(*query.Limit, query.Offset)
	}
	if cutsAnyRows(query.From) {
		o.choice = "LIMIT without ORDER BY may keep any rows"
	}
}

// shownAs returns the label of the column that shows a sort key, or "".
func shownAs(key syntax.Expr, statement string, columns []string) string {
	if ordinal, ok := key.(*syntax.Ordinal); ok && ordinal.Number >= 1 && ordinal.Number <= len(columns) {
		return columns[ordinal.Number-1]
	}
	text := statement[key.Where().Start:key.Where().End]
	if field, ok := key.(*syntax.FieldRef); ok {
		text = field.Name
	}
	at := slices.IndexFunc(columns, func(label string) bool { return strings.HasSuffix(label, aliasMark+text) })
	if at < 0 {
		at = slices.IndexFunc(columns, func(label string) bool { return label == text || strings.HasPrefix(label, text+aliasMark) })
	}
	if at < 0 {
		return ""
	}
	return columns[at]
}

// cutsAnyRows reports whether some query in a FROM clause has a limit and no order.
func cutsAnyRows(from syntax.Command) bool {
	switch from := from.(type) {
	case *syntax.Select:
		return from != nil && ((from.Limit != nil && from.OrderBy == nil) || cutsAnyRows(from.From))
	case *syntax.Combined:
		return cutsAnyRows(from.Left) || cutsAnyRows(from.Right)
	case *syntax.Joined:
		return cutsAnyRows(from.Left) || cutsAnyRows(from.Right)
	case *syntax.Table:
		return cutsAnyRows(from.Query)
	}
	return false
}
