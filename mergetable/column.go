package mergetable

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// columnRule is one function of the aggregate engine.
type columnRule struct {
	needs   string
	accepts func(value.Type) bool
}

var (
	anyColumn     = columnRule{"anything", func(value.Type) bool { return true }}
	orderedColumn = columnRule{"a number, a date or a string", func(t value.Type) bool {
		return t.IsNumeric() || t.IsTemporal() || t == value.String
	}}
	columnRules = map[string]columnRule{
		"sum":   {"a number", value.Type.IsNumeric},
		"count": {"an integer", value.Type.IsInteger},
		"avg":   {"a double or a float", func(t value.Type) bool { return t == value.Double || t == value.Float }},
		"max":   orderedColumn, "min": orderedColumn, "first_value": anyColumn, "last_value": anyColumn,
	}
)

// column is what an aggregate table makes of one name in its rows. The tree of
// columns grows as names are met, so that each is looked up in the mapping once.
type column struct {
	name  string
	field *schema.Field // nil if unmapped
	// kind is the mapped type, or schema.Unmapped where the cluster ignores the value.
	kind string
	// function is the declared one, if any, and operation its case in merge.painless.
	function, operation string

	table    *table
	prefix   string // of the paths of its members
	children map[string]*column
	recent   []*column // by their place in the last object, since rows mostly have one order
	// objects counts the objects read here. seenIn is the parent's count when it last had this name.
	objects, seenIn int
}

func (t *table) rootColumn() *column {
	return &column{table: t, kind: "object", children: map[string]*column{}}
}

// member returns the column of the name at some place in the object that is being read.
func (c *column) member(place int, name string) (*column, error) {
	if place == len(c.recent) {
		c.recent = append(c.recent, c.child(name))
	} else if c.recent[place].name != name {
		c.recent[place] = c.child(name)
	}
	child := c.recent[place]
	if child.seenIn == c.objects {
		return nil, fmt.Errorf("the row has [%.100s] twice", name)
	}
	child.seenIn = c.objects
	return child, nil
}

func (c *column) child(name string) *column {
	child := c.children[name]
	if child == nil {
		child = &column{name: name, table: c.table, children: map[string]*column{}}
		c.children[name] = child
		if c.kind == "object" {
			child.resolve(c.prefix + name)
		}
	}
	return child
}

func (c *column) resolve(path string) {
	c.field, c.function, c.prefix = c.table.schema.Field(path), c.table.Aggregates[path], path+"."
	switch {
	case c.field == nil && c.table.schema.MayHold(path):
		c.kind = schema.Unmapped
	case c.field != nil && !c.field.Meta && c.field.AliasOf == "":
		c.kind = c.field.Mappings[0].Type
	}
	switch c.operation = cmp.Or(c.function, "last_value"); {
	case c.function == "count":
		c.operation = "sum"
	case c.function == "sum" && !c.field.Type.IsInteger():
		c.operation = "decimal_sum"
	}
}

// inspect reports whether the cluster is sure to accept a value. It fails on what
// the cluster cannot parse, since inside an update that would fail the whole bulk.
func (c *column) inspect(v nodes) (sure bool, err error) {
	const longestNumber = 1000
	raw := v[0].raw
	switch raw[0] {
	case '{':
		c.objects++
		sure = c.kind == "object"
	case '[':
		sure = c.field != nil && c.kind != ""
	case 'n':
		return true, nil
	default:
		if raw[0] != '"' && len(raw) > longestNumber {
			return false, fmt.Errorf("the number in [%.100s] is longer than %d characters", c.name, longestNumber)
		}
		return c.accepts(raw), nil
	}
	place := 0
	for inner := range v.children() {
		of := c
		if raw[0] == '{' {
			if of, err = c.member(place, inner[0].name); err != nil {
				return false, err
			}
		}
		valid, err := of.inspect(inner)
		if err != nil {
			return false, err
		}
		sure, place = sure && valid, place+1
	}
	return sure, nil
}

// accepts takes a string, a number or a boolean.
func (c *column) accepts(raw string) bool {
	const longestTerm = 32766
	switch c.kind {
	case schema.Unmapped:
		return true
	case "keyword", "text":
		return len(raw) < longestTerm
	case "boolean":
		return raw == "true" || raw == "false"
	case "byte", "short", "integer", "long", "double", "float":
		v, err := cell(c.field, raw)
		return err == nil && raw[0] != '"' && (c.kind != "float" || math.Abs(v.Double()) < 3e38)
	case "ip":
		address, err := netip.ParseAddr(strings.Trim(raw, `"`))
		return err == nil && address.Zone() == ""
	case "date":
		_, err := cell(c.field, raw)
		return err == nil
	}
	return false
}
