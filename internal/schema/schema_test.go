package schema

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

func tableOf(definition string) *Table {
	return Parse("", "i", fmt.Sprintf(`{"i": {"mappings": {"properties": {"f": %s}}}}`, definition))
}

func TestDateFormats(t *testing.T) {
	for _, c := range []struct{ format, source, want string }{
		{"", `"2024-02-29T23:30:00.1239-01:00"`, "2024-03-01 00:30:00.1239"},
		{"", `"2024-02"`, "2024-02-01 00:00:00"},
		{"", `"2024-02-29T10:15+0530"`, "2024-02-29 04:45:00"},
		{"", `-1500`, "1969-12-31 23:59:58.5"},
		{"", `"2023-02-29"`, "null"},
		{"epoch_second", `1.7e9`, "2023-11-14 22:13:20"},
		{"epoch_second", `"86400.25"`, "1970-01-02 00:00:00.25"},
		{"basic_date_time", `"20240229T101500.250Z"`, "2024-02-29 10:15:00.25"},
		{"strict_week_date", `"2021-W01-1"`, "2021-01-04"},
		{"basic_ordinal_date", `"2024060"`, "2024-02-29"},
		{"t_time_no_millis", `"T10:15:00Z"`, "10:15:00"},
		{"year", `1999`, "1999-01-01 00:00:00"},
		{"dd/MMM/yyyy:HH:mm:ss Z", `"09/Oct/2024:13:55:36 -0700"`, "2024-10-09 20:55:36"},
		{"EEE MMM d HH:mm:ss z yyyy", `"Mon Jul 1 08:00:00 PDT 2024"`, "2024-07-01 15:00:00"},
		{"yy-M-d h:mm a", `"24-2-9 12:05 AM"`, "2024-02-09 00:05:00"},
		{"uuuuMMddHHmmss", `20240229101500`, "2024-02-29 10:15:00"},
		{"yyyy-MM-dd['T'HH:mm[:ss]]", `"2024-02-29T10:15"`, "2024-02-29 10:15:00"},
		{"dd/MM/yyyy || MM/dd/yyyy", `"02/29/2024"`, "2024-02-29"},
		{"yyyy-MM-dd||epoch_millis", `"2024-02-29"`, "2024-02-29 00:00:00"},
	} {
		f := tableOf(fmt.Sprintf(`{"type": "date", "format": %q}`, c.format)).Field("f")
		if got := f.Decode(gjson.Parse(c.source)).Text(); got != c.want {
			t.Errorf("%s as %q is %s, want %s", c.source, c.format, got, c.want)
		}
	}
}

const reply = `{"timed_out":false,"hits":{"total":{"value":2},"hits":[` +
	`{"_id":"a\"}","_source":{"skipped":{"x":["]\\",{"y":"}"}]},"f":{"a\u002eb":"\u00e9\\"}},"sort":[1]},` +
	`{"_source":{"f":[{"a":{"b":1}},{"a.b":[2,null]}]},"sort":[2]}]}}`

func TestPage(t *testing.T) {
	page, err := tableOf(`{"type": "flat_object"}`).NewDecoder([]string{"f.a.b", "_id"}).Page(reply)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, row := range page.Rows {
		got = append(got, value.OfArray(row).String()+page.Sorts[i])
	}
	if want := []string{`["é\\","a\"}"][1]`, `[[1,2],null][2]`}; !slices.Equal(got, want) || page.Total != 2 {
		t.Errorf("got %q of %d, want %q", got, page.Total, want)
	}
}

func TestEveryCutOfAReplyIsAnError(t *testing.T) {
	for _, cells := range [][]Cell{nil, {{Path: "f"}}, {{Path: "f.a.b"}, {Path: "_id"}, {Kind: Spread, Argument: "*"}}} {
		decoder := tableOf(`{"type": "flat_object"}`).NewCellDecoder(cells)
		for length := range len(reply) {
			if _, err := decoder.Page(reply[:length]); !errors.Is(err, ErrCutReply) {
				t.Fatalf("reading %v from %s: got %v", cells, reply[:length], err)
			}
		}
	}
}

func TestAFieldWhoseNameGoesOnFromAnother(t *testing.T) {
	table := Parse("", "i", `{"i": {"mappings": {"disable_objects": true, "properties": {"t": {"type": "long"}, "t.max": {"type": "long"}}}}}`)
	if len(table.Fields) != 2 {
		t.Errorf("a result shows %d fields", len(table.Fields))
	}
	hit := gjson.Parse(`{"_source": {"t.max": "2", "t": 1}}`)
	for want, paths := range map[string][]string{"[1,2]": {"t", "t.max"}, "[1]": {"t"}, "[2]": {"t.max"}} {
		if got := value.OfArray(table.NewDecoder(paths).Hit(hit)).String(); got != want {
			t.Errorf("%v are %s, want %s", paths, got, want)
		}
	}
}

func TestEqualMappingsShareALayoutWhileItIsInUse(t *testing.T) {
	parse := func(kind string) *Layout {
		return ParseLayout(gjson.Parse(`{"properties": {"shared": {"type": "`+kind+`"}}}`), Settings{})
	}
	first := parse("long")
	if parse("long") != first || parse("keyword") == first {
		t.Error("layouts are not shared by their content")
	}
	gone := weak.Make(parse("double"))
	runtime.GC()
	if gone.Value() != nil {
		t.Error("a layout that nothing uses is kept")
	}
	if m, _ := parse("double").MappingOf("shared"); m.Type != "double" {
		t.Errorf("parsed again, the field is a %q", m.Type)
	}
}
