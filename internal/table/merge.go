package table

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"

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

// change is what some rows do to one column. merge.painless applies it.
type change struct {
	column    string
	operation string // a case of the script
	raw       string // the JSON to store
	total     *apd.Decimal
	count     int64
	rank      value.Value // what max and min compare
}

// delta is what some rows of one key do to the stored row.
type delta []change

// deltaOf reads one row. plain says that the cluster is sure to accept its values;
// only then may later rows overwrite them unseen.
func (t *table) deltaOf(row gjson.Result) (d delta, plain bool, err error) {
	d, plain = make(delta, 0, len(t.schema.Fields)), true
	for name, raw := range row.ForEach {
		f, function := t.schema.Field(name.Str), t.Aggregates[name.Str]
		if raw.Type == gjson.Null && function != "first_value" && function != "last_value" {
			continue
		}
		c := change{column: name.Str, operation: cmp.Or(function, "last_value"), raw: raw.Raw, count: 1}
		switch function {
		case "count":
			c.operation, c.total = "sum", apd.New(1, 0)
		case "sum", "avg", "max", "min":
			if err := c.read(f, raw); err != nil {
				return nil, false, err
			}
			fallthrough
		default:
			plain = plain && t.surelyValid(name.Str, raw)
		}
		d = append(d, c)
	}
	return d, plain, nil
}

func (c *change) read(f *schema.Field, raw gjson.Result) error {
	v, err := cell(f, raw)
	if err != nil {
		return err
	}
	if v.Kind() == value.Float { // the stored text has all its digits
		v, _ = value.AsNumber(value.FromJSON(raw))
		v = value.OfDouble(v.Double())
	}
	switch {
	case c.operation == "max" || c.operation == "min":
		if c.rank = v; v.Kind().IsTemporal() {
			c.rank = value.OfLong(ordinal(f, v))
		}
	case v.Kind().IsInteger():
		c.total = v.Decimal()
	default:
		if c.operation == "sum" {
			c.operation = "decimal_sum"
		}
		c.total, err = new(apd.Decimal).SetFloat64(v.Double())
	}
	return err
}

func (t *table) surelyValid(path string, raw gjson.Result) bool {
	const longestTerm = 32766
	f := t.schema.Field(path)
	switch {
	case raw.Type == gjson.Null:
		return true
	case f == nil:
		return raw.Type != gjson.JSON && t.schema.MayHold(path)
	case f.Meta || f.AliasOf != "":
		return false
	case raw.IsObject():
		valid := f.Mappings[0].Type == "object"
		for name, member := range raw.ForEach {
			valid = valid && t.surelyValid(path+"."+name.Str, member)
		}
		return valid
	case raw.IsArray():
		return !slices.ContainsFunc(raw.Array(), func(item gjson.Result) bool { return !t.surelyValid(path, item) })
	}
	switch f.Mappings[0].Type {
	case "keyword", "text":
		return len(raw.Raw) < longestTerm
	case "boolean":
		return raw.IsBool()
	}
	_, err := cell(f, raw)
	switch f.Mappings[0].Type {
	case "byte", "short", "integer", "long", "double":
		return err == nil && raw.Type == gjson.Number
	case "float":
		return err == nil && raw.Type == gjson.Number && raw.Num < 3e38 && raw.Num > -3e38
	case "date", "ip":
		return err == nil
	}
	return false
}

// absorb adds a later row's delta.
func (d delta) absorb(later delta) delta {
	for i, next := range later {
		if i >= len(d) || d[i].column != next.column { // rows mostly have the same columns in the same order
			i = slices.IndexFunc(d, func(c change) bool { return c.column == next.column })
		}
		if i < 0 {
			d = append(d, next)
			continue
		}
		switch c := &d[i]; {
		case c.operation == "last_value":
			*c = next
		case c.total != nil:
			sum := new(apd.Decimal)
			_, _ = apd.BaseContext.Add(sum, c.total, next.total) // exact, and far inside its exponent range
			c.total, c.count = sum, c.count+next.count
		case c.operation == "max" && compareRanks(next.rank, c.rank) > 0, c.operation == "min" && compareRanks(next.rank, c.rank) < 0:
			*c = next
		}
	}
	return d
}

// compareRanks orders strings as the script does, by UTF-16.
func compareRanks(a, b value.Value) int {
	if a.Kind() == value.String {
		return slices.Compare(utf16.Encode([]rune(a.Text())), utf16.Encode([]rune(b.Text())))
	}
	return value.Compare(a, b)
}

// appendJSON appends the script's list of [column, operation, value, detail].
func (d delta) appendJSON(out []byte) []byte {
	out = append(out, '[')
	for i, c := range d {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendQuoted(append(value.AppendQuoted(append(out, '['), c.column), ','), c.operation), ',')
		switch {
		case c.total != nil:
			out = strconv.AppendInt(append(c.total.Append(append(out, '"'), 'f'), `",`...), c.count, 10)
		case !c.rank.IsNull():
			out = value.AppendJSON(append(append(out, c.raw...), ','), c.rank)
		default:
			out = append(out, c.raw...)
		}
		out = append(out, ']')
	}
	return append(out, ']')
}
