package regex

import (
	"strings"

	"pplproxy/internal/diag"
)

// MaxResultBytes bounds the text that one replacement may build.
const MaxResultBytes = 16 << 20

// Replacer rewrites the matches of one pattern.
type Replacer struct {
	pattern *Pattern
	parts   []part
}

// part is literal text, then a group unless that is -1.
type part struct {
	text  string
	group int
}

// Replacer reads a Java replacement string: $1 and ${name} are groups, and a
// backslash makes the next character literal.
func (p *Pattern) Replacer(replacement string) (*Replacer, error) {
	r := &Replacer{pattern: p}
	var text strings.Builder
	for rest := replacement; rest != ""; {
		switch c := rest[0]; {
		case c == '\\' && len(rest) > 1:
			text.WriteByte(rest[1])
			rest = rest[2:]
		case c == '\\':
			return nil, diag.New(diag.Semantic, "the replacement %q ends in a lone backslash", replacement)
		case c == '$':
			var group int
			if group, rest = p.groupReference(rest[1:]); group < 0 {
				return nil, diag.New(diag.Semantic, "the replacement %q refers to a group that %q does not have", replacement, p.source).
					Hint(`write \$ for a dollar sign`)
			}
			r.parts = append(r.parts, part{text.String(), group})
			text.Reset()
		default:
			text.WriteByte(c)
			rest = rest[1:]
		}
	}
	r.parts = append(r.parts, part{text.String(), -1})
	return r, nil
}

func (p *Pattern) groupReference(s string) (group int, rest string) {
	if name, rest, closed := strings.Cut(s, "}"); closed && s[0] == '{' {
		return p.GroupIndex(name[1:]), rest
	}
	group = -1
	// Digits are taken for as long as they name a group.
	for ; s != "" && isDigit(s[0]) && max(group, 0)*10+int(s[0]-'0') <= p.GroupCount(); s = s[1:] {
		group = max(group, 0)*10 + int(s[0]-'0')
	}
	return group, s
}

// DollarGroups rewrites the group references of sed and PCRE, \1, as Java's $1.
func DollarGroups(replacement string) string {
	out := []byte(replacement)
	for i := 0; i+1 < len(out); i++ {
		if out[i] == '\\' {
			if isDigit(out[i+1]) {
				out[i] = '$'
			}
			i++
		}
	}
	return string(out)
}

// ReplaceAll rewrites every match in text.
func (r *Replacer) ReplaceAll(text string) (string, error) {
	matches, err := r.pattern.FindAll(text, -1)
	if err != nil {
		return "", err
	}
	return r.rewrite(text, matches)
}

// ReplaceNth rewrites only the nth match, counting from 1.
func (r *Replacer) ReplaceNth(text string, n int) (string, error) {
	matches, err := r.pattern.FindAll(text, n)
	if err != nil || n < 1 || len(matches) < n {
		return text, err
	}
	return r.rewrite(text, matches[n-1:])
}

func (r *Replacer) rewrite(text string, matches []Match) (string, error) {
	if len(matches) == 0 {
		return text, nil
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, m := range matches {
		start, end := m.Span(0)
		out.WriteString(text[copied:start])
		copied = end
		for _, part := range r.parts {
			out.WriteString(part.text)
			if part.group >= 0 {
				group, _ := m.Group(part.group)
				out.WriteString(group)
			}
			if out.Len() > max(MaxResultBytes, len(text)) {
				return "", diag.New(diag.LimitExceeded, "replacing %q builds a string of more than %d bytes", r.pattern.source, MaxResultBytes)
			}
		}
	}
	out.WriteString(text[copied:])
	return out.String(), nil
}
