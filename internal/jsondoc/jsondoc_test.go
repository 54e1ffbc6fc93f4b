package jsondoc

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"pplproxy/internal/value"
)

func TestExtract(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": {"b": 1}, "a": {"c": 2}}`, "a.b", "null"},
		{`{"a": [{"b": 1, "b": 2}, 3, {"b": null}]}`, "a{}.b", `"[2,null]"`},
		{`{"a": 5}`, "a{}", `"[]"`}, {`{"a": 5}`, "b{}", "null"},
		{`[[1, 2], [3]]`, "$[0][-1]", `"2"`},
		{`{"a": -0, "b": 1}`, "a", `"0"`}, {`{"a": 1.50e7}`, "a", `"1.5E7"`},
		{`{"\u0061": "\ud83d\ude00 \ud83d \/"}`, "a", "\"😀 \ufffd /\""},
		{`{"a": 1} and more`, "a", `"1"`}, {`{"a": 1, "b": 01}`, "a", "null"}, {`{"a": 1`, "a", "null"}, {"", "$", "null"},
		{`{"a": 1, "b": ` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "}", "a", "null"},
	} {
		path, err := ParsePath(c[1])
		if got := Extract(c[0], path).String(); err != nil || got != c[2] {
			t.Errorf("%s of %.60s: got %s, %v; want %s", c[1], c[0], got, err, c[2])
		}
	}
}

func TestMalformedPaths(t *testing.T) {
	for _, path := range []string{"a..b", "a.", "a{", "a{x}", "['a", "a[1:2]"} {
		if _, err := ParsePath(path); err == nil {
			t.Errorf("%s was accepted", path)
		}
	}
}

// Text of random tokens is mostly malformed, in every way.
func TestScannersAgree(t *testing.T) {
	tokens := strings.Fields(`{ { } } [ ] , , "a": "a": "b": "a.b": "": "x" "\u0041" "\q" 1 -0 1.5 1e 0 null tru "`)
	random, valid, found := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 100_000 {
		text := tokens[4*random.IntN(2)]
		for range random.IntN(8) {
			text += tokens[random.IntN(len(tokens))]
		}
		if Valid(text) != json.Valid([]byte(text)) {
			t.Fatalf("%s: Valid is %t", text, Valid(text))
		} else if Valid(text) {
			valid++
		}
		flat := Flatten(text)
		for _, name := range []string{"a", "a.b", "a{}", "{}", "{}.a"} {
			want := value.Null
			for _, m := range flat.Members() {
				if m.Name == name {
					want, found = m.Value, found+1
				}
			}
			if got := Member(text, name); !value.Equal(got, want) {
				t.Fatalf("%s of %s is %s, but flattened it is %s", name, text, got, flat)
			}
		}
	}
	if valid < 100 || found < 100 {
		t.Errorf("only %d valid texts and %d values", valid, found)
	}
}
