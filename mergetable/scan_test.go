package mergetable

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const sampleRow = ` {"a": [1, -0.5e+3, 20E1, true, false, null, [], {}], "b\u00e9\n": {"c": "a long text, é, \"quoted\" \\ \/"}, "": ""}` + "\r\n"

func checkScan(t *testing.T, text string) {
	scanned, err := scan(text, nil)
	want := json.Valid([]byte(text)) && utf8.ValidString(text) && strings.TrimSpace(text)[0] == '{'
	if (err == nil) != want {
		t.Fatalf("%q: the error is %v, but valid is %v", text, err, want)
	}
	if want {
		checkNodes(t, scanned, gjson.Parse(strings.TrimSpace(text)))
	}
}

func checkNodes(t *testing.T, got nodes, want gjson.Result) {
	if got[0].raw != want.Raw {
		t.Fatalf("read %q, want %q", got[0].raw, want.Raw)
	}
	var names, values []gjson.Result
	if want.Type == gjson.JSON {
		for name, member := range want.ForEach {
			names, values = append(names, name), append(values, member)
		}
	}
	for child := range got.children() {
		if len(names) == 0 || child[0].name != names[0].Str {
			t.Fatalf("%s has no member %q here", want.Raw, child[0].name)
		}
		checkNodes(t, child, values[0])
		names, values = names[1:], values[1:]
	}
	if len(names) > 0 {
		t.Fatalf("%d members of %s were not read", len(names), want.Raw)
	}
}

func TestScanAgreesWithTheLibrariesOnDamagedRows(t *testing.T) {
	const bytes = "{}[]\",:\\ \t\x00\x1f\x7f\xa2\xdc\xff019.eE+-uftn/*!#]"
	random := rand.New(rand.NewPCG(1, 2))
	for end := range len(sampleRow) + 1 {
		checkScan(t, sampleRow[:end])
	}
	for range 30_000 {
		text := sampleRow
		for range 1 + random.IntN(2) {
			at, with := random.IntN(len(text)), random.IntN(len(bytes))
			text = text[:at] + bytes[with:with+random.IntN(2)] + text[at+random.IntN(2):]
		}
		checkScan(t, text)
	}
}

func FuzzScan(f *testing.F) {
	f.Add(sampleRow)
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < deepest {
			checkScan(t, text)
		}
	})
}
