package plan

import "pplproxy/internal/value"

// Members merges structs into one, and filters its members by name.
type Members struct {
	From []Expr
	// A name that an earlier struct has is kept behind ClashPrefix, or dropped if
	// that is empty.
	ClashPrefix string
	// Only, unless empty, and Except are patterns with *.
	Only   string
	Except []string
	// The names that pass and fit the pattern Rename are changed to fit RenameTo.
	Rename, RenameTo string
}

// Type implements Expr.
func (*Members) Type() value.Type { return value.Struct }

// Need is the names and patterns that a query asks of one source.
type Need struct {
	Source string   `json:"source"`
	Fields []string `json:"fields"`
}

// Guess is a name that no mapping vouches for, so that it may be a typo.
type Guess struct {
	Name string
	// Witness has a row if some row that the query reads holds the name. It
	// is nil if the name is only shown, so that the result says it all.
	Witness Node
	// Filtered is set if every row of the result comes from such a row.
	Filtered bool
	// Outputs are the result columns that hold nothing but the name's values.
	Outputs []int
}

// FreeColumns lists the columns that a plan or an expression reads but does not
// define: for a subquery's plan, those of the outer row.
func FreeColumns(of any) []*Column {
	var read []*Column
	seen, defined := ColumnSet{}, ColumnSet{}
	var visit func(of any)
	visit = func(of any) {
		if column, ok := of.(*Column); ok {
			if !seen[column] {
				seen[column], read = true, append(read, column)
			}
			return
		}
		for _, column := range slots[*Column](of) {
			defined[column] = true
		}
		for _, operand := range Operands(of) {
			visit(operand)
		}
		for _, input := range Inputs(of) {
			visit(input)
		}
	}
	visit(of)
	for column := range defined {
		delete(seen, column)
	}
	return seen.Among(read)
}
