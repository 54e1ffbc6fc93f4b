package jsondoc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/value"
)

// Parse returns a document as structs, arrays and scalars. Whole numbers of any
// size stay exact. A duplicate key keeps its first place and its last value.
func Parse(text string) (value.Value, bool) {
	if !Valid(text) {
		return value.Null, false
	}
	tree, _ := parseAt(text, skipBlanks(text, 0))
	return tree, true
}

func parseAt(s string, i int) (value.Value, int) {
	if !isContainer(s[i]) {
		end := skipScalar(s, i)
		return parseScalar(s[i:end]), end
	}
	var items []value.Value
	var members []value.Member
	places := map[string]int{}
	end := eachChild(s, i, 0, func(key string, i int) int {
		child, end := parseAt(s, i)
		if key == "" {
			items = append(items, child)
		} else if place, ok := places[unquote(key)]; ok {
			members[place].Value = child
		} else {
			places[unquote(key)] = len(members)
			members = append(members, value.Member{Name: unquote(key), Value: child})
		}
		return end
	})
	if s[i] == '[' {
		return value.OfArray(items), end
	}
	return value.OfStruct(members), end
}

func parseScalar(token string) value.Value {
	switch token[0] {
	case '"':
		return value.OfString(unquote(token))
	case 't', 'f':
		return value.OfBool(token == "true")
	case 'n':
		return value.Null
	}
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return value.OfLong(n)
	}
	if !strings.ContainsAny(token, ".eE") {
		if whole, _, err := apd.NewFromString(token); err == nil {
			return value.OfDecimal(whole)
		}
	}
	f, _ := strconv.ParseFloat(token, 64) // out of range, it is an infinity
	return value.OfDouble(f)
}

// Change gets the value at a path, if one exists, and returns what is to be there,
// if anything.
type Change func(old value.Value, exists bool) (replacement value.Value, keep bool)

// Edit returns tree with change applied at path. Only the path's last key may be
// missing; elsewhere, a path that leads nowhere changes nothing.
func Edit(tree value.Value, path Path, change Change) value.Value {
	if edited, keep := edit(tree, path, change); keep {
		return edited
	}
	return tree
}

func edit(v value.Value, path Path, change Change) (value.Value, bool) {
	switch {
	case len(path) == 0:
		return change(v, true)
	case v.Kind() == value.Struct && path[0].Kind == Key:
		return editMember(slices.Clone(v.Members()), path, change), true
	case v.Kind() != value.Array:
		return v, true
	}
	var items []value.Value
	for i, item := range v.Items() {
		keep := true
		if path[0].selects(i, func() int { return len(v.Items()) }) {
			item, keep = edit(item, path[1:], change)
		}
		if keep {
			items = append(items, item)
		}
	}
	return value.OfArray(items), true
}

func editMember(members []value.Member, path Path, change Change) value.Value {
	if i := slices.IndexFunc(members, func(m value.Member) bool { return m.Name == path[0].Key }); i >= 0 {
		var keep bool
		if members[i].Value, keep = edit(members[i].Value, path[1:], change); !keep {
			members = slices.Delete(members, i, i+1)
		}
	} else if len(path) == 1 {
		if added, keep := change(value.Null, false); keep {
			members = append(members, value.Member{Name: path[0].Key, Value: added})
		}
	}
	return value.OfStruct(members)
}
