package jsondoc

import (
	"sync"

	"pplproxy/internal/value"
)

// Extract returns the value at path as text: a scalar bare, an object or array as
// compact JSON, and what a path with {} finds as a JSON array. It is null for a
// JSON null, a missing value and a malformed document. Of duplicate keys the last
// counts.
func Extract(text string, path Path) value.Value {
	found := find(text, path)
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
func Find(text string, path Path) value.Value { return gather(find(text, path)) }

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

// find returns the JSON of each value at path, and "" wherever it came to a {}.
// Like the plugin, it ignores what follows a complete object or array.
func find(text string, path Path) []string {
	f, start := finder{text: text}, skipBlanks(text, 0)
	if f.walk(start, 0, path) == malformed || (!isContainer(text[start]) && !Valid(text)) {
		return nil
	}
	return f.found
}

type finder struct {
	text  string
	found []string
}

func (f *finder) walk(i, depth int, path Path) int {
	if len(path) > 0 && path[0].Kind == Every {
		f.found = append(f.found, "")
	}
	if len(path) == 0 || !isContainer(at(f.text, i)) {
		end := skipValue(f.text, i, depth)
		if len(path) == 0 && end != malformed {
			f.found = append(f.found, f.text[i:end])
		}
		return end
	}
	step, before, index := path[0], len(f.found), -1
	var length func() int
	if step.Index < 0 {
		length = lengthAt(f.text, i, depth)
	}
	return eachChild(f.text, i, depth, func(key string, child int) int {
		switch index++; {
		case key != "" && step.Kind == Key && unquote(key) == step.Key:
			f.found = f.found[:before]
		case key != "" || !step.selects(index, length):
			return skipValue(f.text, child, depth+1)
		}
		return f.walk(child, depth+1, path[1:])
	})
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
