package syntax

import (
	"errors"
	"strings"

	"pplproxy/internal/diag"
)

// IndexName is a name that stands where a query takes an index.
type IndexName struct {
	Text string
	// IsCalled is set if a parenthesis follows, as after a table function.
	IsCalled bool
}

// Outline is what the parser can tell of text that need not be a whole or a right query.
type Outline struct {
	// Starts is set if its first command gives rows.
	Starts  bool
	IsValid bool
	// IsUnfinished is set if it is right as far as it goes, and more must follow.
	IsUnfinished bool
	// Indices are those named before any error.
	Indices []IndexName
}

// OutlineOf reads text up to its first error.
func OutlineOf(text string, limits Limits) Outline {
	first := newParser(text, limits)
	first.accept("|")
	word := first.peekWord()
	p := newParser(text, limits)
	_, err := p.statement()
	return Outline{
		Starts:       word == "explain" || first.atSource() || (generators[word] != nil && !first.atOption()),
		IsValid:      err == nil,
		IsUnfinished: strings.HasSuffix(text, "|") || (p.err != nil && p.err.Span.Start >= len(text)),
		Indices:      p.indices,
	}
}

// OutlineOfSQL tells whether a statement is valid or unfinished.
func OutlineOfSQL(text string) Outline {
	const generous = 1000
	_, err := ParseSQL(text, nil, Limits{Depth: generous, Subsearches: generous})
	fault, failed := errors.AsType[*diag.Error](err)
	return Outline{IsValid: !failed, IsUnfinished: failed && fault.Code == diag.Syntax && fault.Span.Start >= len(text)}
}
