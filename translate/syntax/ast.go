// Package syntax turns PPL text into a tree. It knows nothing of mappings.
//
// There is no token stream, because what a token is depends on where it stands
// (logs-*, 5m, -1d@d): each command scans what it expects. A command is one
// file, which registers its parser. Start reading at parse.go.
package syntax

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Span is embedded in every node.
type Span = diag.Span

// Statement is a whole query.
type Statement struct {
	Pipeline *Pipeline
	// Explain is the mode asked for by a leading explain, or empty.
	Explain string
}

// Pipeline is commands joined by pipes: a query or a subsearch.
type Pipeline struct {
	Span
	Commands []Command
	// WithMinus is a statement of SQL read again, with the hyphens of its bare names as minus signs. It is nil without any.
	WithMinus *Pipeline
}

// Command is a pointer to one command's struct. Every field name that it reads
// is a *FieldRef and every name that it defines is a Name, so that passes over
// the tree need not know each command.
type Command interface{ Where() Span }

// Expr is a pointer to one expression's struct.
type Expr interface{ Where() Span }

// Name is a field name that a command defines, or another bare word.
type Name struct {
	Span
	Text string
}

// FieldRef reads a field. Name is the dotted path without quotes.
type FieldRef struct {
	Span
	Name     string
	Wildcard bool // Name holds a * that matches any run of characters
}

// Literal is a constant.
type Literal struct {
	Span
	Value value.Value
}

// Call applies a function, an aggregate or an operator. Name is in lower case.
type Call struct {
	Span
	Name string
	Args []Expr
}

// Lambda is `x -> body` or `(x, y) -> body`.
type Lambda struct {
	Span
	Params []string
	Body   Expr
}

// Subquery is `[pipeline]` as a value, `exists [pipeline]` or `(a, b) in [pipeline]`.
type Subquery struct {
	Span
	Exists   bool
	In       []Expr
	Pipeline *Pipeline
}
