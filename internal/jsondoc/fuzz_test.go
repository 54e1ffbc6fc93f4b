package jsondoc

import (
	"encoding/json"
	"testing"

	"pplproxy/internal/value"
)

// FuzzDocument holds that the readers survive any text, and accept no less than JSON.
func FuzzDocument(f *testing.F) {
	f.Add(`{"a": {"b": [1, 2.5e3, {"c": "x\u00e9\n"}], "d": null}, "e.f": true}`, "a.b{}.c")
	f.Add(`[{"a": "\ud83d\ude00"}, [], {}, -0.0, 12345678901234567890]`, "{0}.a")
	f.Add(`{"a": [1, `, "a{1}")
	f.Fuzz(func(t *testing.T, text, pathText string) {
		tree, ok := Parse(text)
		// Longer text may nest deeper than the readers go.
		if len(text) < 200 && json.Valid([]byte(text)) && (!ok || !Valid(text)) {
			t.Error("valid JSON is refused")
		}
		read := []value.Value{tree, Flatten(text), Member(text, pathText)}
		if path, err := ParsePath(pathText); err == nil {
			read = append(read, Extract(text, path), Find(text, path))
		}
		for _, v := range read {
			if written := value.AppendJSON(nil, v); len(text) < 200 && !json.Valid(written) {
				t.Errorf("what was read is written as %s", written)
			}
		}
	})
}
