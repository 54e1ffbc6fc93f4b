package translate

import (
	"slices"
	"strings"
	"testing"

	"pplproxy/translate/syntax"
)

func TestResolutionFindsWhatEachSourceMustSupply(t *testing.T) {
	for query, want := range map[string]string{
		"source=idx | where a > 1 | eval b = c * 2 | fields a, b, d":    "idx: a c d",
		"source=idx | fields a, b | eval d = c * 2":                     "idx: a b",
		"source=idx | eval a = b + 2 | fields a, c, suffix*":            "idx: b c suffix*",
		"source=l | join a [source=r | where b > 1] | fields prefix*":   "l: a prefix*; r: a b prefix*",
		"source=l | join left=x right=y on x.a = y.b r | fields c, y.d": "l: a c; r: b c d",
		"source=l | lookup r k as j replace v as w | fields w, z":       "l: j z; r: k v",
		"source=l | append [source=r | eval a = b] | fields a":          "l: a; r: b",
		"source=idx | top a by b":                                       "idx: a b",
		"source=idx | rare a by b":                                      "idx: a b",
		"source=idx | where a > 1":                                      "idx: a *",
		"source=idx | eval a = a + 1, b = a, c = b | fields c":          "idx: a",
		"source=idx | stats sum(a) as b, sum(b) by c | sort d":          "idx: a b c",
		"source=idx | fields u, p* | where u.x = p1 and q = 1":          "idx: p1 u u.x p*",
		"source=idx as i | where i.a = f(x -> x.y + z) | fields b":      "idx: a b z",
		"source=[source=idx | eval a = b] as s | fields s.a, s.c":       "idx: b c",
	} {
		statement, err := syntax.Parse(query, syntax.Limits{Depth: 20, Subsearches: 5})
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		var got []string
		for source, needed := range resolve(statement.Pipeline).sources {
			if source.Subsearch == nil {
				got = append(got, source.Indices[0]+": "+strings.Join(needed.list(), " "))
			}
		}
		slices.Sort(got)
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\nneeds %q, want %q", query, got, want)
		}
	}
}
