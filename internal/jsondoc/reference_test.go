package jsondoc

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

// damaged returns a document with up to two bytes added or dropped, so that quotes and escapes fall at every place in a word.
func damaged(r *rand.Rand) string {
	text := []string{
		`{"first key": "a value of some length", "a": {"x": [1, {"b": "no"}], "b": "found here"}, "last": -1.5e3}`,
		`{"a":{"b":"hidden by the next"},"\u0061":{"b":"with \"quotes\" and \\ in Kraków"},"z":[true,null,"",{}]}`,
	}[r.IntN(2)]
	for range r.IntN(3) {
		const bytes = "\"\\ \n\x01{}[],:ab1é"
		at := r.IntN(len(text))
		text = text[:at] + string([]rune(bytes)[r.IntN(len(bytes)-1)])[:r.IntN(2)] + text[at+r.IntN(2):]
	}
	return text
}

func TestScannerAgreesWithTheStandardLibrary(t *testing.T) {
	r, path, found := rand.New(rand.NewPCG(1, 2)), Path{{Key: "a"}, {Key: "b"}}, 0
	for range 20_000 {
		text := damaged(r)
		var document map[string]any
		if Valid(text) != json.Valid([]byte(text)) {
			t.Fatalf("%q is taken for valid: %t", text, Valid(text))
		}
		if !utf8.ValidString(text) || json.Unmarshal([]byte(text), &document) != nil {
			continue
		}
		inner, _ := document["a"].(map[string]any)
		got := Extract(text, path)
		if want, isText := inner["b"].(string); (isText && got.Text() != want) || got.IsNull() != (inner["b"] == nil) {
			t.Fatalf("a.b of %q is %v, want %v", text, got, inner["b"])
		} else if isText {
			found++
		}
	}
	if found < 5000 {
		t.Errorf("only %d values were compared", found)
	}
}
