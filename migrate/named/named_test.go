package named

import (
	"encoding/base64"
	"strings"
	"testing"
)

func (found Indices) String() string {
	return strings.Join(found.Read, " ") + "|" + strings.Join(found.Mentioned, " ")
}

func TestInSearch(t *testing.T) {
	const lookup = `{"terms":{"user":{"index":"a","id":"1","path":"p"}}}`
	for body, want := range map[string]string{
		`{"aggs":{"x":{"filter":` + lookup + `}}}`: "a|",
		"\uFEFF/* c */" + lookup:                   "a|",
		`{"wrapper":{"query":"` + base64.StdEncoding.EncodeToString([]byte(lookup)) + `"}}`: "a|",
		`{"terms":{"user":{"\u0069ndex":"\u0061","id":"1"}}}`:                               "a|",
		`{"more_like_this":{"like":[{"_index":"a","_id":"1"},"index"]}}`:                    "a|",
		`{"geo_shape":{"f":{"indexed_shape":{"id":"1"}}}}`:                                  "shapes|",
		`{"some_plugin":{"index":"a","field":"f"}}`:                                         "|a",
		`{"term":{"index":"a"}}`:                                                            "|",
		`{"term":{"_index":"a"}}`:                                                           "|",
		"terms: {user: {index: a, id: 1}}":                                                  "*|",
		"term: {user: a}":                                                                   "|",
	} {
		if got := InSearch([]byte(body)).String(); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestInSQL(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM logs-2024.* WHERE kind = 'from orders'": "logs-2024.*|",
		"select*from`a,b`;": "a b|",
		"SELECT orders, extract(day FROM t) FROM a ORDER BY orders, b":            "a|",
		"SELECT 1 FROM a x JOIN \"b\" ON x.k = b.k, c":                            "a b c|x",
		"SELECT 1 FROM (SELECT k, l FROM a) WHERE k IN (SELECT k FROM /* b */ c)": "a c|",
		"SELECT 1 -- FROM b\nFROM (a) UNION SELECT m, n FROM c":                   "a c|UNION",
		"DELETE FROM a": "a|",
		"REFRESH a":     "|REFRESH a",
	} {
		if got := InSQL(query).String(); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestWordsOfBody(t *testing.T) {
	for body, want := range map[string]string{
		`{"indices":["*","a\u0062*"],"_x":{"cron":"0 * *"}}`: "indices * ab* cron 0",
		`{"q":"x\nFROM <l-{now/d}>,_all"}`:                   "q x FROM <l-{now/d}> _all",
		"index: '*'":                                         "index *",
	} {
		if got := strings.Join(WordsOfBody([]byte(body)), " "); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}
