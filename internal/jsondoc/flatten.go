package jsondoc

import (
	"strings"

	"pplproxy/internal/value"
)

const arraySuffix = "{}"

// Flatten returns a struct of every scalar in a document, as text under a name
// like user.tags{}. Several values of one name are joined as "[a, b]". A malformed
// document gives what came before the fault, and a blank or scalar one null.
func Flatten(text string) value.Value {
	start := skipBlanks(text, 0)
	if start == len(text) || (!isContainer(text[start]) && Valid(text)) {
		return value.Null
	}
	var members []value.Member
	values := map[string][]string{}
	var walk func(i, depth int, name string) int
	walk = func(i, depth int, name string) int {
		if isContainer(at(text, i)) {
			return eachChild(text, i, depth, func(key string, i int) int { return walk(i, depth+1, childName(name, key)) })
		}
		end := skipScalar(text, i)
		if end != malformed {
			if values[name] == nil {
				members = append(members, value.Member{Name: name})
			}
			values[name] = append(values[name], scalarText(text[i:end]))
		}
		return end
	}
	for isContainer(at(text, start)) {
		start = skipBlanks(text, walk(start, 0, ""))
	}
	for i, m := range members {
		members[i].Value = joined(values[m.Name])
	}
	return value.OfStruct(members)
}

func childName(parent, quotedKey string) string {
	if quotedKey == "" {
		return parent + arraySuffix
	}
	key := unquote(quotedKey)
	if parent == "" || key == "" {
		return parent + key
	}
	return parent + "." + key
}

func joined(values []string) value.Value {
	switch len(values) {
	case 0:
		return value.Null
	case 1:
		return value.OfString(values[0])
	}
	return value.OfString("[" + strings.Join(values, ", ") + "]")
}

// Member returns what Flatten has under name, without building the rest.
func Member(text, name string) value.Value {
	m := memberFinder{text: text, name: name}
	for i := skipBlanks(text, 0); isContainer(at(text, i)); {
		i = skipBlanks(text, m.walk(i, 0, 0))
	}
	return joined(m.found)
}

type memberFinder struct {
	text, name string
	found      []string
}

// walk reads a value whose own name is the first matched bytes of the wanted one.
func (m *memberFinder) walk(i, depth, matched int) int {
	if !isContainer(at(m.text, i)) {
		end := skipScalar(m.text, i)
		if end != malformed && matched == len(m.name) {
			m.found = append(m.found, scalarText(m.text[i:end]))
		}
		return end
	}
	return eachChild(m.text, i, depth, func(key string, i int) int {
		part, from := arraySuffix, matched
		if key != "" {
			if part = unquote(key); part != "" && matched > 0 {
				from++
			}
		}
		if (from > matched && at(m.name, matched) != '.') || !strings.HasPrefix(m.name[from:], part) {
			return skipValue(m.text, i, depth+1)
		}
		return m.walk(i, depth+1, from+len(part))
	})
}
