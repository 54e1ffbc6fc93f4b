package rest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Target is what a request asks for, as far as its method and path tell.
type Target struct {
	Method string
	// API is the path without its names, such as _doc, _search/scroll or _cat/indices. It is
	// empty for an index itself and for the root. Old spellings become today's.
	API string
	// Index is the index expression in the path, and ID the first other name there. Both are unescaped.
	Index, ID string
	Scope     Scope

	effect effect
	// segments are still escaped. The index expression is at indexAt, or would be put there. That is -1 if it has no place.
	segments []string
	indexAt  int
}

// Scope says which indices a request is about.
type Scope int

const (
	// Unknown is the scope of an API that is not listed. It may name indices anywhere.
	Unknown Scope = iota
	// OfPath is the indices of the path, or all if the path has none.
	OfPath
	// OfBody is those that the body or the parameters name, with any in the path as their default.
	OfBody
	// OfHandle is those of a scroll, a point in time or a task that was begun earlier.
	OfHandle
	// OfDefinition is for a template, a pipeline or a stored script, which any index may use.
	OfDefinition
	// OfCluster is none: the request is about the cluster itself.
	OfCluster
)

// TargetOf parses a request.
func TargetOf(r *http.Request) Target { return ParseTarget(r.Method, r.URL.EscapedPath()) }

// ParseTarget parses a method and an escaped path.
func ParseTarget(method, path string) Target {
	t := Target{Method: method, indexAt: -1, effect: changes}
	t.segments = strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	for _, known := range endpoints {
		if known.matches(t.segments) {
			known.describe(&t)
			return t
		}
	}
	api := t.segments
	if isIndex(api[0]) {
		t.indexAt = 0
		t.Index = unescape(api[0])
		api = api[1:]
	}
	t.API = strings.Join(api, "/")
	return t
}

func isIndex(segment string) bool {
	name := unescape(segment)
	return !strings.HasPrefix(name, "_") || name == "_all" || strings.HasPrefix(name, "_all,")
}

func unescape(segment string) string {
	if name, err := url.PathUnescape(segment); err == nil {
		return name
	}
	return segment
}

// Reads reports whether the request is known to change no index.
func (t Target) Reads() bool {
	return t.Method == http.MethodGet || t.Method == http.MethodHead || t.Method == http.MethodOptions ||
		t.effect == reads || t.effect == advances
}

// WritesDocuments reports whether the request is a bulk, or writes or deletes one document.
// Its reply then says what became of each.
func (t Target) WritesDocuments() bool { return t.effect == writesDocuments && !t.Reads() }

// Repeatable reports whether sending the request twice does what sending it once does.
func (t Target) Repeatable() bool {
	if t.effect == advances {
		return t.Method == http.MethodDelete
	}
	return t.Reads()
}

// Names returns the segments of the path, unescaped.
func (t Target) Names() []string {
	names := make([]string, len(t.segments))
	for i, segment := range t.segments {
		names[i] = unescape(segment)
	}
	return names
}

// PathWith returns the escaped path with another index expression. The target must take one.
func (t Target) PathWith(expression string) string {
	end := t.indexAt
	if t.Index != "" {
		end++
	}
	return "/" + strings.Join(slices.Concat(t.segments[:t.indexAt], []string{url.PathEscape(expression)}, t.segments[end:]), "/")
}
