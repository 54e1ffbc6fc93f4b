package schema

import (
	"encoding/json"
	"testing"

	"pplproxy/internal/value"
)

const fuzzedMapping = `{"i": {"mappings": {"dynamic": false, "properties": {
	"n": {"type": "long"}, "x": {"type": "scaled_float", "scaling_factor": 10}, "k": {"type": "keyword", "fields": {"t": {"type": "text"}}},
	"at": {"type": "date"}, "ip": {"type": "ip"}, "ok": {"type": "boolean"}, "place": {"type": "geo_point"},
	"same": {"type": "alias", "path": "n"}, "o": {"type": "nested", "properties": {"v": {"type": "float"}}}}}}}`

// FuzzReply holds that any mapping and any page of hits give rows that can be
// written out, or an error, and that a page which was cut gives no rows.
func FuzzReply(f *testing.F) {
	f.Add(fuzzedMapping, `{"hits":{"total":{"value":2},"hits":[{"_id":"1","_source":{"n":"7","x":1.25,"k":["a",null],"at":"2025-03-01T10:00:00Z",`+
		`"ip":"::1","ok":"true","place":"1.5,2.5","o":[{"v":1},{"v":2}],"loose":{"a":1}},"sort":[1]},`+
		`{"_id":"2","_source":{"o.v":3,"at":1700000000000,"place":{"lat":1,"lon":2},"k":"\u00e9"},"sort":[2]}]}}`)
	f.Fuzz(func(t *testing.T, mapping, reply string) {
		table, paths := Parse("", "i", mapping), []string{"_id", "loose.a"}
		if len(table.Indices) == 0 {
			return
		}
		for _, field := range table.All() {
			paths = append(paths, field.Path)
		}
		page, err := table.NewDecoder(paths).Page(reply)
		if err != nil {
			return
		}
		for _, row := range page.Rows {
			if written := value.AppendJSON(nil, value.OfArray(row)); len(row) != len(paths) || !json.Valid(written) {
				t.Errorf("a row of %d fields is written as %s", len(paths), written)
			}
		}
		if compact, err := json.Marshal(json.RawMessage(reply)); err == nil && compact[0] == '{' {
			if _, err := table.NewDecoder(paths).Page(string(compact[:len(compact)-1])); err == nil {
				t.Error("the page is accepted without its last byte")
			}
		}
	})
}

// FuzzDate holds that the date readers survive any format and text, and that PPL
// reads its own form of a date back.
func FuzzDate(f *testing.F) {
	f.Add("strict_date_optional_time||epoch_millis", "2025-03-01T10:00:00.123+02:00")
	f.Add("dd/MMM/yyyy:HH:mm:ss Z", "01/Mar/2025:10:00:00 +0100")
	f.Add("yyyy-MM-dd['T'hh:mm a][.SSS]||epoch_second", "1700000000.5")
	f.Add("basic_week_date||yyyyDDD", "2025-03-01 10:00:00.123456789")
	f.Add("HH:mm:ss", "23:59:59")
	f.Fuzz(func(t *testing.T, format, text string) {
		dateFormatOf(format).parse(text)
		if read, ok := value.ParseTemporal(text); ok {
			written := string(value.AppendText(nil, read))
			if again, ok := value.ParseTemporal(written); !ok || value.Compare(again, read) != 0 {
				t.Errorf("%q is written as %q, which reads as %v", text, written, again)
			}
		}
	})
}
