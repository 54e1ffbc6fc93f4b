package plan

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// Query is a whole plan with the names of its result.
type Query struct {
	// Warnings are those that binding found.
	Warnings []string
	Advice   []Advice
	Root     Node // has one column per output
	Outputs  []Output
	// Volatility is the highest of any function in the query's text. Root may not
	// show it, since a call such as now() becomes a literal.
	Volatility    function.Volatility
	Needs         []Need
	UnmappedNames []UnmappedName
}

// Output is one column of a result.
type Output struct {
	Name string
	Type value.Type
	// Spread marks a struct whose members become result columns of their own, for
	// names that only the data can tell.
	Spread bool
	// InOrder keeps the order of those members, which are otherwise sorted by name.
	InOrder bool
	// The rest is for SQL. Name is then the expression as typed, and Alias empty unless the query gives one.
	Alias string
	// IsText marks a string that its index analyses.
	IsText bool
	// Reported, unless Undefined, is the number type to give a column whose values all fit it.
	Reported value.Type
}

// Need is the names and patterns that a query asks of one source.
type Need struct {
	Source string   `json:"source"`
	Fields []string `json:"fields"`
}

// UnmappedName is a name that no mapping vouches for, so that it may be a typo.
type UnmappedName struct {
	Name string
	// ExistenceCheck has a row if some row that the query reads holds the name. It
	// is nil if the name is only shown, so that the result says it all.
	ExistenceCheck Node
	// Filtered is set if every row of the result comes from such a row.
	Filtered bool
	// Outputs are the result columns that hold nothing but the name's values.
	Outputs []int
	// Totals are those in which a number other than 0 shows that some row holds the name.
	Totals []int
}

// Advice is a warning that holds if a small plan has a row.
type Advice struct {
	When Node
	Text string
}
