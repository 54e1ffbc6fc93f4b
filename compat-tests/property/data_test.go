package property

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
)

// kind is what a generator may do with a column.
type kind int

const (
	whole kind = iota
	fraction
	text
	instant
	boolean
	address
)

// column is a field of the data, or one that a step has made.
type column struct {
	name string
	kind kind
	// literals are PPL constants on and around its values.
	literals []string
}

// field is a column as it is stored.
type field struct {
	column
	mapping string
	// other is the mapping that it drifts to, if that differs; - for none.
	other string
	// otherValues, if set, are the values where it has the other mapping.
	otherValues []string
	// values are JSON. odd ones, and arrays, are kept out of the plain index so that
	// guards pass there.
	values, odd []string
	single      bool // never an array
}

var (
	words    = []string{`"a"`, `"A"`, `"b"`, `"ab c"`, `""`, `"é"`, `"a*%"`, `"😀"`}
	wordsPPL = []string{"'a'", "'A'", "'b'", "'ab c'", "''", "'é'", "'c'", "'a*%'", "'a very long value'", "'12'"}
	small    = []string{"0", "1", "2", "3", "-4", "12"}
	smallPPL = []string{"0", "1", "2", "12", "-4", "1.5", "-0.5", "12.7", "2.0", "3000000000", "'2'"}
	reals    = []string{"0.1", "0.5", "1.26", "-2.5", "0", "3"}
	realsPPL = []string{"0.1", "0.1d", "0.1f", "0", "1.26", "1.3", "3", "-2.5"}
	timesPPL = []string{
		"'2024-02-01 00:00:00'", "'2024-02-01 08:00:00.25'", "'2024-02-01 08:00:00.2505'", "'2024-02-02'",
		"timestamp('2024-03-31 23:59:59')", "'1960-01-01 00:00:00'", "'2500-01-01 00:00:00'",
	}
	daysPPL = []string{"'2024-02-01 12:00:00'", "'2024-02-02'", "'2024-02-03 05:00:00'", "'2024-02-04'", "'2024-02-09'"}
	times   = []string{`"2024-02-01T00:00:00Z"`, `"2024-02-01T08:00:00.250Z"`, `"2024-02-01T10:00:00.2505+02:00"`, `"2024-02-02"`, `1711929599000`}
)

var fields = []field{
	{column: column{"k", text, wordsPPL}, mapping: `{"type": "keyword"}`, values: words, odd: []string{"12", "true"}},
	{
		column: column{"t", text, wordsPPL}, values: words, odd: []string{`"a very long value"`, `"another long value"`}, single: true,
		mapping: `{"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 8}}}`, other: `{"type": "keyword"}`,
	},
	{column: column{"capped", text, wordsPPL}, mapping: `{"type": "keyword", "ignore_above": 8}`, values: words, odd: []string{`"a very long value"`}, single: true},
	{column: column{"tighter", text, wordsPPL}, mapping: `{"type": "keyword"}`, other: `{"type": "keyword", "ignore_above": 2}`, values: words, single: true},
	{column: column{"lowered", text, wordsPPL}, mapping: `{"type": "keyword"}`, other: `{"type": "keyword", "normalizer": "lowercase"}`, values: words},
	{column: column{"retyped", text, wordsPPL}, mapping: `{"type": "keyword"}`, other: `{"type": "long"}`, values: append([]string{`"12"`}, words...), otherValues: small},
	{column: column{"grown", fraction, realsPPL}, mapping: `{"type": "long"}`, other: `{"type": "float"}`, values: small, otherValues: []string{"0.5", "-2.25", "3"}},
	{column: column{"widened", whole, smallPPL}, mapping: `{"type": "integer"}`, other: `{"type": "long"}`, values: small, otherValues: []string{"3000000000", "2"}},
	{column: column{"@timestamp", instant, daysPPL}, mapping: `{"type": "date"}`, other: `{"type": "date_nanos"}`},
	{column: column{"prose", text, wordsPPL}, mapping: `{"type": "text"}`, values: words},
	{column: column{"folded", text, wordsPPL}, mapping: `{"type": "keyword", "normalizer": "lowercase", "null_value": "b"}`, values: words},
	{column: column{"i", whole, smallPPL}, mapping: `{"type": "integer"}`, values: small, odd: []string{"12.7", `"2"`, "-0.5"}},
	{column: column{"mixed", whole, smallPPL}, mapping: `{"type": "short"}`, other: `{"type": "long"}`, values: small},
	{column: column{"partial", whole, smallPPL}, mapping: `{"type": "long"}`, other: "-", values: small},
	{
		column:  column{"big", whole, []string{"9007199254740992", "9007199254740993", "9007199254740992d", "0", "1e30"}},
		mapping: `{"type": "long"}`, values: small, odd: []string{"9007199254740993", "9007199254740992", "-9007199254740993"},
	},
	{column: column{"f", fraction, realsPPL}, mapping: `{"type": "float"}`, values: reals},
	{column: column{"d", fraction, realsPPL}, mapping: `{"type": "double"}`, values: reals, odd: []string{`"0.5"`}},
	{column: column{"scaled", fraction, realsPPL}, mapping: `{"type": "scaled_float", "scaling_factor": 10}`, other: `{"type": "double"}`, values: reals},
	{column: column{"half", fraction, realsPPL}, mapping: `{"type": "half_float"}`, values: reals},
	{column: column{"at", instant, timesPPL}, mapping: `{"type": "date"}`, values: times, odd: []string{`"1965-05-05T05:05:05.005Z"`}},
	{column: column{"nanos", instant, timesPPL}, mapping: `{"type": "date_nanos"}`, values: times},
	{
		column: column{"local", instant, timesPPL}, mapping: `{"type": "date", "format": "dd/MM/yyyy HH:mm"}`,
		other: `{"type": "date", "format": "MM/dd/yyyy HH:mm"}`, values: []string{`"01/02/2024 00:00"`, `"02/01/2024 08:00"`, `"02/02/2024 00:00"`},
	},
	{column: column{"ok", boolean, []string{"true", "false"}}, mapping: `{"type": "boolean"}`, values: []string{"true", "false"}, odd: []string{`"true"`, `""`}},
	{
		column: column{"ip", address, []string{"'10.0.0.1'", "'10.0.1.0'", "'::1'", "'2001:db8::5'"}}, mapping: `{"type": "ip"}`,
		values: []string{`"10.0.0.1"`, `"10.0.0.200"`, `"192.168.0.1"`, `"::1"`, `"2001:db8::5"`}, odd: []string{`"::ffff:10.0.0.1"`},
	},
	{column: column{"o.k", text, wordsPPL}, mapping: `{"type": "keyword"}`, values: words},
	{column: column{"n.i", whole, smallPPL}, mapping: `{"type": "integer"}`, values: small},
	{column: column{"loose.i", whole, smallPPL}, mapping: "-", values: small},
}

// layout says how one index maps the fields, and what its documents hold.
type layout struct {
	// drifted are the fields that have their other mapping.
	drifted map[string]bool
	odd     bool
	day     int // of February 2024, from 1
}

func (l layout) mappingOf(f field) string {
	if l.drifted[f.name] {
		return cmp.Or(f.other, f.mapping)
	}
	return f.mapping
}

// drift returns a layout in which about a share of the fields have drifted.
func drift(r *rand.Rand, share float64, odd bool, day int) layout {
	l := layout{drifted: map[string]bool{}, odd: odd, day: day}
	for _, f := range fields {
		l.drifted[f.name] = r.Float64() < share
	}
	return l
}

func (l layout) mapping() string {
	properties := []string{`"id": {"type": "integer"}`, `"loose": {"type": "object", "dynamic": false}`}
	for _, f := range fields {
		definition := l.mappingOf(f)
		if name, nested := strings.CutPrefix(f.name, "n."); nested {
			properties = append(properties, fmt.Sprintf(`"n": {"type": "nested", "properties": {%q: %s}}`, name, definition))
		} else if definition != "-" {
			properties = append(properties, fmt.Sprintf("%q: %s", f.name, definition))
		}
	}
	return `{"properties": {` + strings.Join(properties, ", ") + "}}"
}

func (l layout) value(r *rand.Rand, f field) string {
	switch {
	case l.drifted[f.name] && f.otherValues != nil:
		return pick(r, f.otherValues...)
	case l.odd && len(f.odd) > 0 && r.IntN(4) == 0:
		return pick(r, f.odd...)
	}
	return pick(r, f.values...)
}

func (l layout) document(r *rand.Rand, id int) string {
	members := []string{fmt.Sprintf(`"id": %d, "@timestamp": "2024-02-%02dT%02d:00:00Z"`, id, l.day, r.IntN(24))}
	for _, f := range fields {
		if f.values == nil {
			continue
		}
		v := l.value(r, f)
		switch roll := r.IntN(16); {
		case roll < 2, l.drifted[f.name] && f.other == "-":
			continue
		case roll == 2:
			v = "null"
		case roll < 5 && l.odd && !f.single:
			v = pick(r, "[]", "[null]", "["+v+"]", "["+v+", "+v+"]", "["+v+", "+l.value(r, f)+"]", "["+v+", null, "+l.value(r, f)+"]")
		}
		parent, name, inside := strings.Cut(f.name, ".")
		switch form := r.IntN(4); {
		case !inside, form == 0 && l.odd && parent != "n":
			members = append(members, fmt.Sprintf("%q: %s", f.name, v))
		case form == 1 && l.odd:
			members = append(members, fmt.Sprintf("%q: [{%q: %s}, {}, {%q: %s}]", parent, name, v, name, l.value(r, f)))
		default:
			members = append(members, fmt.Sprintf("%q: {%q: %s}", parent, name, v))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}
