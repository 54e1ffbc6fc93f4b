package value

import "strings"

// MatchesPattern reports whether a field name fits a pattern in which * stands
// for any run of characters.
func MatchesPattern(pattern, name string) bool {
	for {
		literal, rest, wild := strings.Cut(pattern, "*")
		if !wild || !strings.HasPrefix(name, literal) {
			return !wild && name == pattern
		}
		name = name[len(literal):]
		next, _, more := strings.Cut(rest, "*")
		if !more {
			return strings.HasSuffix(name, next)
		}
		at := strings.Index(name, next)
		if at < 0 {
			return false
		}
		pattern, name = rest, name[at:]
	}
}
