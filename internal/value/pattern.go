package value

import "strings"

// MatchesPattern reports whether a field name fits a pattern in which * stands
// for any run of characters.
func MatchesPattern(pattern, name string) bool { return matchPattern(pattern, name, func(string) {}) }

// Wildcards returns what each * of a pattern takes of a name, if the name fits.
func Wildcards(pattern, name string) (taken []string, fits bool) {
	fits = matchPattern(pattern, name, func(run string) { taken = append(taken, run) })
	return taken, fits
}

// Renamed puts what the wildcards of from take of a name into those of to. A name
// that does not fit stays as it is.
func Renamed(name, from, to string) string {
	taken, fits := Wildcards(from, name)
	if !fits {
		return name
	}
	return FillWildcards(strings.Split(to, "*"), taken)
}

// FillWildcards puts what wildcards took between the parts of a pattern.
func FillWildcards(parts, taken []string) string {
	var filled strings.Builder
	for i, part := range parts {
		filled.WriteString(part)
		if i < len(taken) {
			filled.WriteString(taken[i])
		}
	}
	return filled.String()
}

func matchPattern(pattern, name string, take func(run string)) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, literal)
	if !wild {
		return ok && name == ""
	}
	for ok && wild {
		var run string
		if literal, pattern, wild = strings.Cut(pattern, "*"); wild {
			run, name, ok = strings.Cut(name, literal)
		} else {
			run, ok = strings.CutSuffix(name, literal)
		}
		take(run)
	}
	return ok
}
