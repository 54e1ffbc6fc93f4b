package translate

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindMakeResults) }

// maxMadeCells is the plugin's limit on rows times columns.
const maxMadeCells = 5000

func bindMakeResults(b *binder, m *syntax.MakeResults) {
	var table *plan.Values
	var err error
	switch m.Format {
	case "csv":
		table, err = csvValues(m.Data, b.Env.Zone)
	case "json":
		table, err = jsonValues(m.Data)
	default:
		table = &plan.Values{Rows: slices.Repeat([]value.Row{{}}, min(m.Count, maxMadeCells+1))}
	}
	if err == nil && len(table.Rows)*max(1, len(table.Output)) > maxMadeCells {
		err = fmt.Errorf("must not exceed %d cells (rows x columns)", maxMadeCells)
	}
	if err != nil {
		b.failAt(m, diag.Semantic, "makeresults: %v", err)
		return
	}
	b.node, b.scope = table, scopeOf(table.Output...)
	if _, ok := b.scope.find("@timestamp"); !ok && m.Format != "csv" {
		now := b.compute("@timestamp", b.call(m, "now"))
		b.scope = scopeOf(append([]*plan.Column{now}, table.Output...)...)
	}
}

var csvTypes = map[string]value.Type{
	"string": value.String, "boolean": value.Boolean, "int": value.Int, "integer": value.Int, "long": value.Long,
	"float": value.Float, "double": value.Double, "date": value.Date, "time": value.Time,
	"timestamp": value.Timestamp, "ip": value.IP,
}

func csvValues(data string, zone value.Zone) (*plan.Values, error) {
	reader := csv.NewReader(strings.NewReader(data))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	records, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errors.New("CSV data must start with a header line")
	}
	table := &plan.Values{}
	if table.Output, err = csvColumns(records[0]); err != nil {
		return nil, err
	}
	for _, record := range records[1:] {
		if len(record) == 1 && record[0] == "" {
			continue
		}
		if len(table.Rows)*len(table.Output) > maxMadeCells {
			break // the caller refuses it
		}
		row, err := csvRow(record, table.Output, zone)
		if err != nil {
			return nil, err
		}
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

func csvColumns(header []string) ([]*plan.Column, error) {
	var columns []*plan.Column
	taken := map[string]bool{}
	for _, name := range header {
		t := value.String
		if colon := strings.LastIndexByte(name, ':'); colon > 0 {
			if declared, ok := csvTypes[strings.ToLower(strings.TrimSpace(name[colon+1:]))]; ok {
				name, t = name[:colon], declared
			}
		}
		if name = strings.TrimSpace(name); name == "" {
			return nil, errors.New("the CSV header has a blank column name")
		}
		if len(columns) > maxMadeCells {
			return nil, fmt.Errorf("the CSV header has more than %d columns", maxMadeCells)
		}
		unique := name
		for n := 0; taken[unique]; n++ {
			unique = name + strconv.Itoa(n)
		}
		taken[unique], columns = true, append(columns, plan.NewColumn(unique, t))
	}
	return columns, nil
}

func csvRow(record []string, columns []*plan.Column, zone value.Zone) (value.Row, error) {
	if len(record) > len(columns) {
		return nil, fmt.Errorf("a CSV row has more columns than the header: %s", strings.Join(record, ","))
	}
	row := make(value.Row, len(columns))
	for i, cell := range record {
		if cell = strings.TrimSpace(cell); cell == "" {
			continue
		}
		var ok bool
		if row[i], ok = zone.Coerce(value.OfString(cell), columns[i].Of); !ok || (columns[i].Of.IsInteger() && strings.Contains(cell, ".")) {
			return nil, fmt.Errorf("cannot parse %q as %s", cell, columns[i].Of)
		}
	}
	return row, nil
}

func jsonValues(data string) (*plan.Values, error) {
	objects := gjson.Parse(data).Array()
	if !jsondoc.Valid(data) || !gjson.Parse(data).IsArray() || slices.ContainsFunc(objects, func(r gjson.Result) bool { return !r.IsObject() }) {
		return nil, errors.New("JSON data must be an array of objects")
	}
	table, places := &plan.Values{}, map[string]int{}
	for _, object := range objects {
		for name, member := range object.ForEach {
			if _, ok := places[name.Str]; !ok {
				places[name.Str], table.Output = len(places), append(table.Output, plan.NewColumn(name.Str, value.Undefined))
			}
			column := table.Output[places[name.Str]]
			column.Of = widenByJSON(column.Of, value.FromJSON(member).Kind())
		}
	}
	if i := slices.IndexFunc(table.Output, func(c *plan.Column) bool { return c.Of == value.Undefined }); i >= 0 {
		return nil, fmt.Errorf("column '%s' has only null values, so it has no type", table.Output[i].Name)
	}
	for _, object := range objects[:min(len(objects), maxMadeCells/max(1, len(places))+1)] {
		row := make(value.Row, len(places))
		for name, member := range object.ForEach {
			row[places[name.Str]], _ = value.Coerce(value.FromJSON(member), table.Output[places[name.Str]].Of)
		}
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

// widenByJSON types a column as a dynamic mapping would, with text for all that is mixed or nested.
func widenByJSON(column, seen value.Type) value.Type {
	switch seen {
	case value.Double:
		seen = value.Float
	case value.Struct, value.Array:
		seen = value.String
	}
	widened, _ := orText(column, seen)
	return widened
}
