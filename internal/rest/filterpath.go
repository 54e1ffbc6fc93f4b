package rest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
)

// Shaped applies the request's filter_path and pretty to the JSON of a reply with that status.
func Shaped(r *http.Request, status int, body []byte) []byte {
	if status < http.StatusMultipleChoices {
		body = Filtered(r, body)
	}
	var indented bytes.Buffer
	if params := r.URL.Query(); params.Has("pretty") && params.Get("pretty") != "false" && json.Indent(&indented, body, "", "  ") == nil {
		return append(bytes.TrimSpace(indented.Bytes()), '\n')
	}
	return body
}

// Filtered applies the request's filter_path to a JSON object, as a cluster does.
func Filtered(r *http.Request, body []byte) []byte { return FilterOf(r).Apply(body) }

// Filter is a filter_path.
type Filter struct{ include, exclude [][]string }

// FilterOf parses the request's filter_path.
func FilterOf(r *http.Request) Filter {
	var include, exclude [][]string
	for path := range strings.SplitSeq(r.URL.Query().Get("filter_path"), ",") {
		if path, excluded := strings.CutPrefix(strings.TrimSpace(path), "-"); excluded {
			exclude = append(exclude, namesOf(path))
		} else if path != "" {
			include = append(include, namesOf(path))
		}
	}
	return Filter{include, exclude}
}

// Apply returns what the filter leaves of a JSON object.
func (f Filter) Apply(body []byte) []byte {
	for i, paths := range [][][]string{f.exclude, f.include} {
		if len(paths) == 0 {
			continue
		}
		if body = appendFiltered(nil, gjson.ParseBytes(body), paths, i == 1); len(body) == 0 {
			return []byte("{}")
		}
	}
	return body
}

// pathStep ends at a dot, unless that has a backslash before it.
var pathStep = regexp.MustCompile(`(?:\\\.|[^.])+`)

// namesOf splits a path. An escaped dot stays escaped, which is how match reads it too.
func namesOf(path string) []string { return pathStep.FindAllString(path, -1) }

// appendFiltered appends what the paths keep of v, or leave of it. It appends
// nothing if that is nothing.
func appendFiltered(out []byte, v gjson.Result, paths [][]string, keep bool) []byte {
	if len(paths) == 0 || v.Type != gjson.JSON {
		if keep {
			return out
		}
		return append(out, v.Raw...)
	}
	start := len(out)
	out = append(out, v.Raw[0])
	v.ForEach(func(name, member gjson.Result) bool {
		before, rest, whole := len(out), paths, false
		if before > start+1 {
			out = append(out, ',')
		}
		if v.IsObject() {
			out = append(append(out, name.Raw...), ':')
			rest, whole = descend(paths, name.Str)
		}
		valueStart := len(out)
		if !whole {
			out = appendFiltered(out, member, rest, keep)
		} else if keep {
			out = append(out, member.Raw...)
		}
		if len(out) == valueStart {
			out = out[:before]
		}
		return true
	})
	if keep && len(out) == start+1 {
		return out[:start]
	}
	if v.IsObject() {
		return append(out, '}')
	}
	return append(out, ']')
}

// descend returns what is left of the paths inside a member, and whether one ends there.
func descend(paths [][]string, name string) (rest [][]string, whole bool) {
	seen := map[*string]bool{}
	add := func(path []string) {
		whole = whole || len(path) == 0
		if len(path) > 0 && !seen[&path[0]] {
			seen[&path[0]], rest = true, append(rest, path)
		}
	}
	for _, path := range paths {
		for ; len(path) > 1 && path[0] == "**"; path = path[1:] {
			add(path)
		}
		if match.Match(name, path[0]) {
			add(path[1:])
		}
	}
	return rest, whole
}
