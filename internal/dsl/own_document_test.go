package dsl

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestReadsOnlyItsDocument(t *testing.T) {
	const lookup = `{"terms": {"k": {"index": "other", "id": "1", "path": "p"}}}`
	for query, want := range map[string]bool{
		`{"bool": {"filter": [{"terms": {"k": ["a"]}}], "must_not": {"exists": {"field": "k"}}, "boost": 2}}`: true,
		`{"nested": {"path": "p", "query": {"range": {"p.n": {"gt": 1}}}}}`:                                   true,
		`{"intervals": {"t": {"all_of": {"intervals": [{"match": {"query": "a"}}]}}}}`:                        true,
		`{"intervals": {"t": {"match": {"query": "a", "filter": {"script": {"id": "s"}}}}}}`:                  false,
		lookup: false,
		`{"bool": {"should": [{"match_all": {}}, ` + lookup + `]}}`: false,
		`{"bool": {"mustNot": ` + lookup + `}}`:                     false,
		`{"wrapper": {"query": "e30="}}`:                            false,
		`{"has_child": {"type": "c", "query": {"match_all": {}}}}`:  false,
		`{"script": {"script": "Math.random() < 0.5"}}`:             false,
	} {
		if got := ReadsOnlyItsDocument(gjson.Parse(query)); got != want {
			t.Errorf("%s: got %v", query, got)
		}
	}
}
