// Package grok turns a grok pattern into a regular expression in Java's syntax.
package grok

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"pplproxy/internal/diag"
	"pplproxy/internal/regex"
)

// Field is what a pattern captures under one name.
type Field struct {
	Name   string
	Groups []int
	// Type is what follows the name, such as int, or empty.
	Type string
}

// reference is %{PATTERN}, %{PATTERN:name} or %{PATTERN:name:type}.
var reference = regexp.MustCompile(`%\{(\w+)(?::([^:;}]+))?(?:[:;]([^}]*))?\}`)

// maxExpanded bounds a pattern that names the long ones many times.
const maxExpanded = 256 << 10

// Expand returns the expression and its fields, from left to right. A reference
// without a name is captured under the name of its pattern, if the user wrote it.
func Expand(pattern string) (string, []Field, error) {
	e := &expansion{names: map[string]string{}, types: map[string]string{}}
	expanded := e.expand(pattern, true)
	if e.err != nil {
		return "", nil, e.err
	}
	compiled, err := regex.Compile(expanded)
	if err != nil {
		return "", nil, err
	}
	var fields []Field
	for _, group := range compiled.GroupNames() {
		name := cmp.Or(e.names[group], group)
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if i < 0 {
			i, fields = len(fields), append(fields, Field{Name: name, Type: e.types[name]})
		}
		fields[i].Groups = append(fields[i].Groups, compiled.GroupIndex(group))
	}
	return expanded, fields, nil
}

type expansion struct {
	names map[string]string // of groups, since a field's name need not be valid for one
	types map[string]string // of fields
	size  int
	err   error
}

func (e *expansion) expand(pattern string, written bool) string {
	return reference.ReplaceAllStringFunc(pattern, func(text string) string {
		parts := reference.FindStringSubmatch(text)
		definition, ok := patterns[parts[1]]
		if !ok {
			e.err = diag.New(diag.Semantic, "unknown grok pattern %q", parts[1]).Suggest(parts[1], slices.Sorted(maps.Keys(patterns)))
		} else if e.size += len(definition); e.size > maxExpanded {
			e.err = diag.New(diag.LimitExceeded, "the grok pattern expands to more than %d bytes", maxExpanded)
		}
		if e.err != nil {
			return ""
		}
		name, opening := parts[2], "(?:"
		if written {
			name = cmp.Or(name, parts[1])
		}
		if name != "" && name != "UNWANTED" {
			e.types[name] = cmp.Or(e.types[name], parts[3])
			group := "grok" + strconv.Itoa(len(e.names))
			e.names[group], opening = name, "(?<"+group+">"
		}
		return opening + e.expand(definition, false) + ")"
	})
}
