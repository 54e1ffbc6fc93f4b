package scatter

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// object is a JSON object being edited. Its members keep their order, which has a meaning
// in a sort, and those that are not touched keep their text.
type object []member

type member struct{ name, json string }

func objectOf(given gjson.Result) (o object) {
	if given.IsObject() {
		for name, each := range given.ForEach {
			o = append(o, member{name.Str, each.Raw})
		}
	}
	return o
}

func (o object) find(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) gjson.Result {
	if at := o.find(name); at >= 0 {
		return gjson.Parse(o[at].json)
	}
	return gjson.Result{}
}

func (o *object) setJSON(name, text string) {
	if at := o.find(name); at >= 0 {
		(*o)[at].json = text
	} else {
		*o = append(*o, member{name, text})
	}
}

// set takes a finite number, a text, a flag or nil.
func (o *object) set(name string, scalar any) {
	text, _ := json.Marshal(scalar)
	o.setJSON(name, string(text))
}

func (o *object) remove(name string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.name == name })
}

func (o object) String() string {
	texts := make([]string, len(o))
	for i, m := range o {
		texts[i] = value.Quote(m.name) + ":" + m.json
	}
	return "{" + strings.Join(texts, ",") + "}"
}

func listOf(texts []string) string { return "[" + strings.Join(texts, ",") + "]" }

// membersOf returns what those of some objects have that have a name.
func membersOf(parents []gjson.Result, name string) (found []gjson.Result) {
	for _, parent := range parents {
		if each := parent.Get(gjson.Escape(name)); each.Exists() {
			found = append(found, each)
		}
	}
	return found
}

func sumOf(parents []gjson.Result, name string) (sum int64) {
	for _, each := range membersOf(parents, name) {
		sum += each.Int()
	}
	return sum
}
