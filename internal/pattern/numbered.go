package pattern

import (
	"strconv"
	"strings"
)

// Template is a pattern cut at its placeholders, such as <*> and <*IP*>.
type Template struct {
	literals []string // before, between and after them
}

// ParseTemplate finds the placeholders of a pattern.
func ParseTemplate(pattern string) Template {
	var t Template
	for {
		before, inside, opened := strings.Cut(pattern, "<*")
		_, rest, closed := strings.Cut(inside, ">")
		if !opened || !closed {
			return Template{append(t.literals, pattern)}
		}
		t.literals, pattern = append(t.literals, before), rest
	}
}

// TokenName names the placeholder at an index, from 0.
func TokenName(index int) string { return "<token" + strconv.Itoa(index+1) + ">" }

// Numbered returns the pattern with its placeholders named by TokenName.
func (t Template) Numbered() string {
	var b strings.Builder
	for i, literal := range t.literals {
		if i > 0 {
			b.WriteString(TokenName(i - 1))
		}
		b.WriteString(literal)
	}
	return b.String()
}

// Values returns what a line holds for the leading placeholders. Each runs to the
// first occurrence of the next literal, and they end where the line does not fit.
func (t Template) Values(line string) []string {
	line, fitting := strings.CutPrefix(line, t.literals[0])
	var values []string
	for i := 1; fitting && i < len(t.literals); i++ {
		found := line
		if t.literals[i] != "" {
			found, line, fitting = strings.Cut(line, t.literals[i])
		} else if i < len(t.literals)-1 {
			break // nothing tells where one placeholder ends and the next begins
		}
		if fitting {
			values = append(values, found)
		}
	}
	return values
}
