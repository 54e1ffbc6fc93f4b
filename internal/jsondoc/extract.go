package jsondoc

import (
	"strings"
	"sync"

	"pplproxy/internal/value"
)

// Extract returns the value at path as text: a scalar bare, an object or array as
// compact JSON, and what a path with {} finds as a JSON array. It is null for a
// JSON null, a missing value and a malformed document. Of duplicate keys the last
// counts.
func Extract(text string, path Path) value.Value {
	var room [1]string
	found := find(room[:0], text, path)
	switch {
	case len(found) == 0:
		return value.Null
	case found[0] == "" || isContainer(found[0][0]):
		return value.OfString(gather(found).String())
	case found[0] == "null":
		return value.Null
	}
	return value.OfString(scalarText(found[0]))
}

// Find is Extract with the value as a tree.
func Find(text string, path Path) value.Value { return gather(find(nil, text, path)) }

func gather(found []string) value.Value {
	var items []value.Value
	for _, token := range found {
		if item, ok := Parse(token); ok {
			items = append(items, item)
		}
	}
	switch {
	case len(found) == 0:
		return value.Null
	case found[0] == "":
		return value.OfArray(items)
	}
	return items[0]
}

// find appends the JSON of each value at path, and "" wherever it came to a {}.
// Like the plugin, it ignores what follows a complete object or array.
func find(found []string, text string, path Path) []string {
	hasEscapes := strings.IndexByte(text, '\\') >= 0
	if len(path) > 0 && path[0].Kind == Key && !hasEscapes && !strings.Contains(text, path[0].Key) {
		return nil
	}
	f, start := finder{text: text, hasEscapes: hasEscapes}, skipBlanks(text, 0)
	found, end := f.walk(found, start, 0, path)
	if end == malformed || (!isContainer(text[start]) && !Valid(text)) {
		return nil
	}
	return found
}

type finder struct {
	text       string
	hasEscapes bool
}

// walk appends what it finds in the value at i, and returns the position after that value.
func (f *finder) walk(found []string, i, depth int, path Path) ([]string, int) {
	if len(path) > 0 && path[0].Kind == Every {
		found = append(found, "")
	}
	switch c := at(f.text, i); {
	case len(path) > 0 && c == '{' && path[0].Kind == Key:
		return f.walkObject(found, i, depth, path)
	case len(path) > 0 && c == '[':
		return f.walkArray(found, i, depth, path)
	}
	end := skipValue(f.text, i, depth)
	if len(path) == 0 && end != malformed {
		found = append(found, f.text[i:end])
	}
	return found, end
}

func (f *finder) walkObject(found []string, i, depth int, path Path) ([]string, int) {
	text, wanted, before := f.text, path[0].Key, len(found)
	i, more := enter(text, i, depth)
	for more {
		start, end := i, skipString(text, i)
		if i = skipColon(text, end); i == malformed {
			break
		}
		key := text[start+1 : end-1]
		if f.hasEscapes {
			key = unquote(text[start:end])
		}
		if key == wanted {
			found, i = f.walk(found[:before], i, depth+1, path[1:])
		} else {
			i = skipValue(text, i, depth+1)
		}
		i, more = leaveChild(text, i, '}')
	}
	return found, i
}

func (f *finder) walkArray(found []string, i, depth int, path Path) ([]string, int) {
	var length func() int
	if path[0].Index < 0 {
		length = lengthAt(f.text, i, depth)
	}
	i, more := enter(f.text, i, depth)
	for index := 0; more; index++ {
		if path[0].selects(index, length) {
			found, i = f.walk(found, i, depth+1, path[1:])
		} else {
			i = skipValue(f.text, i, depth+1)
		}
		i, more = leaveChild(f.text, i, ']')
	}
	return found, i
}

func lengthAt(s string, i, depth int) func() int {
	return sync.OnceValue(func() (length int) {
		eachChild(s, i, depth, func(_ string, child int) int {
			length++
			return skipValue(s, child, depth+1)
		})
		return length
	})
}
