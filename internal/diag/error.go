// Package diag holds what pplproxy tells a user: errors that say where and what
// to try, and warnings that ride along with an answer.
package diag

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Code classifies an error. Only package proxy turns it into an HTTP status.
type Code string

// The codes. Those that the official plugin has too are spelled as it does.
const (
	Syntax        Code = "SYNTAX_ERROR"
	UnknownField  Code = "FIELD_NOT_FOUND"
	IndexNotFound Code = "INDEX_NOT_FOUND"
	JobNotFound   Code = "JOB_NOT_FOUND"
	Semantic      Code = "SEMANTIC_ERROR"
	Type          Code = "TYPE_ERROR"
	Evaluation    Code = "EVALUATION_ERROR"
	Unsupported   Code = "UNSUPPORTED_OPERATION"
	NeedsPlugin   Code = "NEEDS_PLUGIN" // only the upstream's own PPL plugin can answer
	NotFollowable Code = "NOT_FOLLOWABLE"
	Conflict      Code = "CONFLICT"
	Denied        Code = "PERMISSION_DENIED"
	LimitExceeded Code = "RESOURCE_LIMIT_EXCEEDED" // the same request would fail again
	TooLarge      Code = "REQUEST_TOO_LARGE"
	Overloaded    Code = "OVERLOADED"  // the same request may succeed later
	Unavailable   Code = "UNAVAILABLE" // the proxy cannot tell where a write belongs, or whether it counts
)

// Span is a range of bytes in the query text. The zero Span is nowhere.
type Span struct{ Start, End int }

// Where lets syntax nodes that embed a Span say where they are.
func (s Span) Where() Span { return s }

// Position returns the span's line and column in query, counting from 1.
func (s Span) Position(query string) (line, column int) {
	before := query[:min(s.Start, len(query))]
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(lastLine) + 1
}

// Error is a fault that the user can act on.
type Error struct {
	Code       Code
	Span       Span
	Message    string
	Suggestion string
}

// New returns an error with no position.
func New(code Code, format string, args ...any) *Error {
	return At(Span{}, code, format, args...)
}

// At returns an error about a part of the query.
func At(span Span, code Code, format string, args ...any) *Error {
	return &Error{Code: code, Span: span, Message: fmt.Sprintf(format, args...)}
}

// Hint adds what to try.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Suggestion = fmt.Sprintf(format, args...)
	return e
}

// Suggest hints at the candidate nearest to name, if one is near.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if closest, ok := Closest(name, candidates); ok {
		return e.Hint("did you mean %q?", closest)
	}
	return e
}

func (e *Error) Error() string { return e.Message }

// HasCode reports whether err is an *Error with that code.
func HasCode(err error, code Code) bool {
	fault, ok := errors.AsType[*Error](err)
	return ok && fault.Code == code
}

// Later returns the error that lies further on in the query, or else the first.
func Later(first, second error) error {
	a, isPlaced := errors.AsType[*Error](first)
	if b, ok := errors.AsType[*Error](second); ok && isPlaced && a.Span != (Span{}) && b.Span.Start > a.Span.Start {
		return second
	}
	return first
}
