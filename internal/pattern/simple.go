package pattern

import (
	"regexp"

	"pplproxy/internal/regex"
)

// Simple is the streaming method that replaces each match of a regular expression.
const Simple = "simple_pattern"

const defaultExpression = "[a-zA-Z0-9]+"

func init() { methods[Simple] = simple{} }

type simple struct{}

// NewMasker implements Method.
func (simple) NewMasker(expression string, limit regex.TimeLimit) (Masker, error) {
	var out []byte
	if class, ok := ClassOf(expression); ok {
		return func(line string) ([]byte, error) {
			out = class.mask(out[:0], line)
			return out, nil
		}, nil
	}
	compiled, err := limit.Compile(expression)
	if err != nil {
		return nil, err
	}
	replacer, err := compiled.Replacer(Variable)
	return func(line string) ([]byte, error) {
		if line == "" {
			return nil, nil
		}
		masked, err := replacer.ReplaceAll(line)
		out = append(out[:0], masked...)
		return out, err
	}, err
}

// Class is an expression that a loop over characters can run: one set of ASCII
// characters, matched singly or in runs.
type Class struct {
	Members [128]bool
	Runs    bool
}

var (
	classSyntax  = regexp.MustCompile(`^(\\[dws]|\[(?:[ -%'-Z_-~]|\\[dws\-./\[\]])+\])(\+?)$`)
	defaultClass = probeClass(defaultExpression)
)

// ClassOf returns an expression as a Class, if it is one. "" is the default.
func ClassOf(expression string) (*Class, bool) {
	if expression == "" {
		return defaultClass, true
	}
	class := probeClass(expression)
	return class, class != nil
}

func probeClass(expression string) *Class {
	parts := classSyntax.FindStringSubmatch(expression)
	if parts == nil {
		return nil
	}
	compiled, err := regex.Compile(parts[1])
	if err != nil {
		return nil
	}
	class := &Class{Runs: parts[2] != ""}
	for c := range class.Members {
		if class.Members[c], err = compiled.Matches(string(rune(c))); err != nil {
			return nil
		}
	}
	return class
}

// Table writes Members as a string of 0 and 1, for scripts.
func (c *Class) Table() string {
	var table [128]byte
	for i, member := range c.Members {
		table[i] = '0'
		if member {
			table[i] = '1'
		}
	}
	return string(table[:])
}

func (c *Class) mask(out []byte, line string) []byte {
	inRun := false
	for i := range len(line) {
		member := line[i] < 128 && c.Members[line[i]]
		if !member {
			out = append(out, line[i])
		} else if !inRun {
			out = append(out, Variable...)
		}
		inRun = member && c.Runs
	}
	return out
}
