package jsondoc

import (
	"fmt"
	"strconv"
	"strings"
)

// Path leads from a document's root to some of its values.
type Path []Step

// Step is a member of an object, or elements of an array.
type Step struct {
	Kind  StepKind
	Key   string
	Index int // counts from the end if negative
}

// StepKind says what a step selects.
type StepKind uint8

// The kinds of step.
const (
	Key StepKind = iota
	Index
	Every
)

// ParsePath reads `a.b{0}.c{}`. As in JSONPath, it may start with $, and may have
// [0], [*] and ['any key'].
func ParsePath(text string) (Path, error) {
	var path Path
	rest := strings.TrimPrefix(text, "$")
	for rest != "" {
		if rest = strings.TrimPrefix(rest, "."); rest == "" || rest[0] == '.' {
			return nil, fmt.Errorf("the JSON path %q has an empty key", text)
		}
		var step Step
		var ok bool
		if step, rest, ok = cutStep(rest); !ok {
			return nil, fmt.Errorf("the JSON path %q needs {}, {index} or ['key'] in its brackets", text)
		}
		path = append(path, step)
	}
	return path, nil
}

func cutStep(s string) (step Step, rest string, ok bool) {
	if !isContainer(s[0]) {
		end := strings.IndexAny(s+".", ".{[")
		return Step{Key: s[:end]}, s[end:], true
	}
	closer := string(s[0] + 2)
	if quote := at(s, 1); quote == '\'' || quote == '"' {
		step.Key, rest, ok = strings.Cut(s[2:], string(quote)+closer)
		return step, rest, ok
	}
	inside, rest, ok := strings.Cut(s[1:], closer)
	if inside = strings.TrimSpace(inside); inside == "" || inside == "*" {
		return Step{Kind: Every}, rest, ok
	}
	index, err := strconv.ParseInt(inside, 10, 32)
	return Step{Kind: Index, Index: int(index)}, rest, ok && err == nil
}

// selects reports whether the step takes element i of an array. It asks for the
// array's length only if it must.
func (s Step) selects(i int, length func() int) bool {
	return s.Kind == Every || (s.Kind == Index && (s.Index == i || (s.Index < 0 && length()+s.Index == i)))
}
