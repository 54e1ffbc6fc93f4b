// Package painless writes scripts that compute PPL expressions on the data nodes.
//
// A script's text depends on the expression's shape alone: literals, field names
// and paths travel in params, so a dashboard compiles it once. A regular
// expression is the exception, since Painless takes one only as a literal.
//
// A script gives exactly what the Go form of each function gives, or it throws,
// and the query is run again without scripts. Its values are null, Boolean, Long,
// Float, Double, String, Instant, an opaque Map, or a flat List of those without
// nulls for a multi-valued field.
//
// Start reading at Builder, then form.go. Shared Painless code is in library/.
package painless

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
)

// Term is a Painless expression.
type Term struct {
	code string
	Type value.Type
	// constant is set for a literal, which has no code until it is used.
	constant *value.Value
}

// Builder collects what the terms of one script share. The zero value is ready.
// What it cannot express it notes in Declined, and then its terms are of no use.
type Builder struct {
	// Declined is the first thing that has no Painless form.
	Declined string
	// Zone is the query's.
	Zone value.Zone

	params    []json.RawMessage
	variables []string
	generated map[string]string
}

// Decline notes something that has no Painless form.
func (b *Builder) Decline(format string, args ...any) Term {
	if b.Declined == "" {
		b.Declined = fmt.Sprintf(format, args...)
	}
	return Term{code: "null"}
}

// param returns the code that reads v, which must marshal, from params.
func (b *Builder) param(v any) string {
	raw, err := json.Marshal(v)
	if err != nil {
		b.Decline("%v", err)
	}
	i := slices.IndexFunc(b.params, func(known json.RawMessage) bool { return string(known) == string(raw) })
	if i < 0 {
		i, b.params = len(b.params), append(b.params, raw)
	}
	return fmt.Sprintf("params.p%d", i)
}

// shared computes a term once per document, however often it is used.
func (b *Builder) shared(t Term) Term {
	i := slices.Index(b.variables, t.code)
	if i < 0 {
		i, b.variables = len(b.variables), append(b.variables, t.code)
	}
	return Term{code: fmt.Sprintf("v%d", i), Type: t.Type}
}

// Constant returns a literal of static type t.
func Constant(v value.Value, t value.Type) Term { return Term{Type: t, constant: &v} }

// code returns the text of a term.
func (b *Builder) code(t Term) string {
	if t.constant == nil {
		return t.code
	}
	switch v := *t.constant; v.Kind() {
	case value.Undefined:
		return "null"
	case value.Timestamp, value.Date:
		return fmt.Sprintf("(def) Instant.ofEpochSecond(%s, %s)", b.param(v.Time().Unix()), b.param(v.Time().Nanosecond()))
	case value.Float:
		return "(def) (float) " + b.param(b.scalar(value.OfDouble(v.Double())))
	case value.String, value.Boolean, value.Double:
		return b.param(b.scalar(v))
	default:
		return "plain(" + b.param(b.scalar(v)) + ")"
	}
}

// scalar returns a value as JSON that the node reads as the same type.
func (b *Builder) scalar(v value.Value) json.RawMessage {
	finite := v.Kind() == value.Double && !math.IsNaN(v.Double()) && !math.IsInf(v.Double(), 0)
	if !finite && !v.Kind().IsInteger() && !slices.Contains([]value.Type{value.Undefined, value.Boolean, value.String}, v.Kind()) {
		b.Decline("the %s %s", v.Kind(), v)
	}
	return value.AppendJSON(nil, v)
}

// Source reads a path of _source with the types that JSON has.
func (b *Builder) Source(path string) Term {
	return b.shared(Term{code: "plain(follow(params._source, " + b.param(path) + "))", Type: value.Dynamic})
}

// IsCostly reports whether a script reads _source or matches a regular expression.
func IsCostly(source string) bool {
	return strings.Contains(source, "params._source") || strings.Contains(source, "p.matcher(")
}

// storedAs converts as package schema does. A parsed number has lost the spelling,
// such as 1.50 or -0, that a string field shows.
var storedAs = map[value.Type]string{
	value.String: `if (a instanceof String) { return a; } if (a instanceof Map) { return null; }
		if (a instanceof Double || a == 0L) { inexact('a number in a string field'); } return a.toString();`,
	value.Boolean: "if (a == true || a == 'true') { return true; } if (a == false || a == 'false' || a == '') { return false; } return null;",
}

// Stored reads a mapped field of type t from _source.
func (b *Builder) Stored(path string, t value.Type) Term {
	source := b.Source(path)
	if body, ok := storedAs[t]; ok {
		return b.shared(b.converted(source, t, body))
	}
	if !t.IsNumeric() {
		return b.Decline("a field of type %s that has no usable doc values", t)
	}
	return b.shared(b.Convert(source, t))
}

// DocValues reads a field of type t from doc values, which are sorted and, for
// strings, distinct.
func (b *Builder) DocValues(field string, t value.Type) Term {
	read := Term{code: "docValues(doc, " + b.param(field) + ")", Type: t}
	switch {
	case t == value.Timestamp:
		read = b.converted(read, t, "return a.toInstant();")
	case t == value.Float:
		read = b.converted(read, t, "return a.floatValue();")
	case !t.IsInteger() && t != value.Double && t != value.String && t != value.Boolean:
		return b.Decline("a field of type %s", t)
	}
	return b.shared(read)
}

// Member follows a dotted path into a value, as value.At does.
func (b *Builder) Member(t Term, path string) Term {
	return Term{code: fmt.Sprintf("plain(follow(%s, %s))", b.code(t), b.param(path)), Type: value.Dynamic}
}

// If is then where condition is true, and otherwise elsewhere.
func (b *Builder) If(condition, then, otherwise Term, result value.Type) Term {
	code := fmt.Sprintf("(Boolean.TRUE.equals(%s) ? (def) (%s) : (def) (%s))", b.code(condition), b.code(then), b.code(otherwise))
	return Term{code: code, Type: result}
}

// script returns the script that runs result, a format with one %s for the term.
func (b *Builder) script(result string, t Term) dsl.Object {
	result = fmt.Sprintf(result, b.code(t))
	var body strings.Builder
	for i, code := range b.variables {
		fmt.Fprintf(&body, "def v%d = %s; ", i, code)
	}
	params := dsl.Object{}
	for i, raw := range b.params {
		params[fmt.Sprintf("p%d", i)] = raw
	}
	return dsl.Object{"source": link(body.String()+"return "+result+";", b.generated), "params": params}
}
