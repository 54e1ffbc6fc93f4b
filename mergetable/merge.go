package mergetable

import (
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"

	"pplproxy/internal/primarykey"
	"pplproxy/internal/value"
)

//go:embed merge.painless
var mergeSource string

//go:embed delete.painless
var deleteSource string

var mergeScript, deleteScript = minified(mergeSource), minified(deleteSource)

// minified returns a script as a JSON string, without comments and most spaces.
func minified(source string) string {
	return quote(regexp.MustCompile(`\s*([=,;{}<>&|+])\s*`).ReplaceAllString(
		strings.Join(strings.Fields(regexp.MustCompile(`//.*`).ReplaceAllString(source, "")), " "), "$1"))
}

// change is what some rows do to one column. merge.painless applies it.
type change struct {
	*column
	raw   string // the JSON to store
	total *apd.Decimal
	count int64
	rank  value.Value // what max and min compare
	// version is that of the oldest row that shows in the value, and newest that of the newest row
	// that had the column. Both are 0 in a table without versions.
	version, newest int64
}

// delta is what some rows of one key do to the stored row.
type delta []change

// deltaOf reads one row into d's memory. plain says that the cluster is sure to
// accept its values; only then may later rows overwrite them unseen.
func (c *column) deltaOf(row nodes, d delta) (_ delta, plain bool, err error) {
	d, plain = d[:0], true
	c.objects++
	place := 0
	for member := range row.children() {
		of, err := c.member(place, member[0].name)
		place++
		if err != nil {
			return nil, false, err
		}
		if member[0].raw == "null" && of.function != "first_value" && of.function != "last_value" {
			continue
		}
		d = append(d, change{column: of, raw: member[0].raw, count: 1})
		if of.function == "count" {
			d[len(d)-1].total = apd.New(1, 0)
			continue
		}
		sure, err := of.inspect(member)
		if err == nil && of.operation != "last_value" && of.operation != "first_value" {
			err = d[len(d)-1].read()
		}
		plain = plain && sure
		if err != nil {
			return nil, false, err
		}
	}
	return d, plain, nil
}

// read sets the total or the rank.
func (c *change) read() error {
	v, err := cell(c.field, c.raw)
	if err != nil {
		return err
	}
	if v.Kind() == value.Float { // the stored text has all its digits
		v, _ = value.AsNumber(value.FromJSON(gjson.Parse(c.raw)))
		v = value.OfDouble(v.Double())
	}
	switch c.operation {
	case "max", "min":
		c.rank = v
		if v.Kind().IsTemporal() {
			c.rank = value.OfLong(ordinal(c.field, v))
		}
	case "sum":
		c.total = v.Decimal()
	default:
		c.total, err = new(apd.Decimal).SetFloat64(v.Double())
	}
	return err
}

// absorb adds a later row's delta.
func (d delta) absorb(later delta) delta {
	for i := range later {
		next := &later[i]
		if i >= len(d) || d[i].column != next.column { // rows mostly have the same columns in the same order
			i = slices.IndexFunc(d, func(c change) bool { return c.column == next.column })
		}
		if i < 0 {
			d = append(d, *next)
			continue
		}
		c := &d[i]
		c.newest = max(c.newest, next.newest)
		switch {
		case c.operation == "last_value" && next.version >= c.version, c.operation == "first_value" && next.version < c.version:
			c.raw, c.version = next.raw, next.version
		case c.total != nil:
			_, _ = apd.BaseContext.Add(c.total, c.total, next.total) // exact, and far inside its exponent range
			c.count += next.count
			c.version = min(c.version, next.version)
		case c.operation == "max" && compareRanks(next.rank, c.rank) > 0, c.operation == "min" && compareRanks(next.rank, c.rank) < 0:
			c.raw, c.rank, c.version = next.raw, next.rank, next.version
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

// appendJSON appends the script's list of [column, operation, value, detail, version, newest], less what is not needed.
func (d delta) appendJSON(out []byte) []byte {
	out = append(out, '[')
	for i, c := range d {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendQuoted(append(value.AppendQuoted(append(out, '['), c.name), ','), c.operation), ',')
		switch {
		case c.total != nil:
			out = c.appendTotal(out)
		case !c.rank.IsNull():
			out = value.AppendJSON(append(append(out, c.raw...), ','), c.rank)
		case c.table.version != nil:
			out = strconv.AppendInt(append(append(out, c.raw...), ','), c.version, 10)
		default:
			out = append(out, c.raw...)
		}
		if c.table.version != nil && c.operation != "last_value" {
			out = strconv.AppendInt(append(out, ','), c.version, 10)
			out = strconv.AppendInt(append(out, ','), c.newest, 10)
		}
		out = append(out, ']')
	}
	return append(out, ']')
}

func (c *change) appendTotal(out []byte) []byte {
	return strconv.AppendInt(append(c.total.Append(append(out, '"'), 'f'), `",`...), c.count, 10)
}

// appendFirstRow appends what the script would store for one row of a new key.
func (d delta) appendFirstRow(out []byte) []byte {
	out = append(out, `{"`+primarykey.State+`":{`...)
	start := len(out)
	for _, c := range d {
		if c.rank.IsNull() && (c.total == nil || c.operation == "sum") {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = append(value.AppendQuoted(out, ":"+c.name), ':')
		if c.total != nil {
			out = append(c.appendTotal(append(out, '[')), ']')
		} else {
			out = value.AppendJSON(out, c.rank)
		}
	}
	out = append(out, '}')
	for _, c := range d {
		switch out = append(value.AppendQuoted(append(out, ','), c.name), ':'); {
		case c.total == nil:
			out = append(out, c.raw...)
		case c.operation == "sum":
			out = c.total.Append(out, 'f')
		case c.total.IsZero(): // the script has no negative zero
			out = append(out, "0.0"...)
		default:
			number, _ := c.total.Float64() // it came from one
			out = value.AppendJSON(out, value.OfDouble(number))
		}
	}
	return append(out, markedEnd...)
}
