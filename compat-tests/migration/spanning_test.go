package migration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// spanning compares searches of two clusters with the same searches of one that has both indices.
func (c clusters) spanning(t *testing.T) {
	s := c.scene(t, "routes: [{index: '~b', cluster: new}]\n")
	var a, b []string
	for n := range 40 {
		a = append(a, fmt.Sprintf(`{"n":%d,"k":"k%d","v":%d}`, 2*n, n%7, n%5))
		b = append(b, fmt.Sprintf(`{"n":%d,"k":"k%d"}`, 201+2*n, n*n%13))
	}
	s.load(c.old, "~a", a...)
	s.load(c.new, "~a", a...)
	s.load(c.new, "~b", append(b, `{"n":999}`)...)
	s.load(c.old, "~b", `{"n":-1}`)
	const shown = `{"total":hits.total,"hits":hits.hits.#.[_index,_id],aggregations}`
	same := func(what string, got, want gjson.Result) {
		t.Helper()
		if fmt.Sprint(got.Get(shown).Value()) != fmt.Sprint(want.Get(shown).Value()) || !want.Get("hits").Exists() {
			t.Errorf("%s:\n got %s\nwant %s", what, got.Raw, want.Raw)
		}
	}
	for _, body := range []string{
		`{"sort":[{"n":"desc"}],"from":38,"size":6}`,
		`{"sort":[{"k":"desc"},"n"],"size":100}`,
		`{"sort":[{"k":{"missing":"_first"}},{"v":"desc"},"n"],"size":30}`,
		`{"size":0,"aggs":{"a":{"avg":{"field":"n"}},"b":{"stats":{"field":"v"}},"c":{"min":{"field":"v"}},"d":{"value_count":{"field":"k"}}}}`,
		`{"size":0,"aggs":{"t":{"terms":{"field":"k","size":3},"aggs":{"h":{"histogram":{"field":"n","interval":50}},"m":{"max":{"field":"n"}}}}}}`,
		`{"size":0,"aggs":{"t":{"terms":{"field":"k","min_doc_count":7,"order":{"a":"desc"}},"aggs":{"a":{"avg":{"field":"n"}}}}}}`,
		`{"size":0,"aggs":{"h":{"date_histogram":{"field":"n","fixed_interval":"40ms"},"aggs":{"s":{"sum":{"field":"v"}}}}}}`,
		`{"size":0,"aggs":{"r":{"range":{"field":"n","ranges":[{"to":50},{"from":50}]}},"f":{"filters":{"filters":{"x":{"term":{"k":"k1"}}}}},"m":{"missing":{"field":"v"}}}}`,
	} {
		for _, params := range []string{"", "?typed_keys&rest_total_hits_as_int"} {
			want := gjson.Parse(s.must(c.new, "POST /~*/_search"+params, body).Body)
			same(body, gjson.Parse(s.must(s.proxy.Endpoint, "POST /~*/_search"+params, body).Body), want)
			same(body, s.must(s.proxy.Endpoint, "POST /_msearch"+params, `{"index":"~*"}`+"\n"+body+"\n").Get("responses.0"), want)
		}
	}
	reply := s.proxy.Do(t, http.MethodPost, s.expand("/~*/_search"), `{"aggs":{"users":{"cardinality":{"field":"k"}}}}`)
	if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, "[users] (cardinality)") {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	s.expect(s.proxy.Endpoint, "GET /_cat/indices/~*?format=json&h=index,docs.count&s=docs.count:desc", "", "#.@values", `[["~b","41"],["~a","40"]]`)
	if listing := s.must(s.proxy.Endpoint, "GET /_cat/indices?v&h=index,docs.count", "").Body; strings.Count(listing, s.prefix) != 2 || !strings.HasPrefix(listing, "index ") {
		t.Errorf("got %s", listing)
	}
}

func (c clusters) aliases(t *testing.T) {
	s := c.scene(t, "routes: [{index: '~b', cluster: new}]\n")
	s.load(c.old, "~b", `{"n":1}`)
	s.load(c.new, "~b", `{"n":1}`)
	s.must(c.old, "PUT /~b/_alias/~left", "")
	s.must(s.proxy.Endpoint, "PUT /~b/_alias/~current", "")
	s.must(s.proxy.Endpoint, "PUT /~current/_doc/2", `{"n":2}`)
	s.expect(c.new, "GET /~b/_doc/2", "", "found", "true")
	s.expect(s.proxy.Endpoint, "PUT /~left/_doc/3", `{"n":3}`, "status", "409")
}

// verifyBeyondDocuments has copies whose _source is equal, and whose answers are not.
func (c clusters) verifyBeyondDocuments(t *testing.T) {
	s := c.scene(t, "")
	definition := `{"settings":{%s},"mappings":{"_source":{"excludes":["secret"]},"properties":{"secret":{"type":"keyword"}}}}`
	s.must(c.old, "PUT /~a", fmt.Sprintf(definition, `"default_pipeline":"p","analysis":{"analyzer":{"default":{"type":"english"}}}`))
	s.must(c.new, "PUT /~a", fmt.Sprintf(definition, ""))
	s.must(c.old, "PUT /~a/_doc/1?pipeline=_none", `{"secret":"x"}`)
	s.must(c.new, "PUT /~a/_doc/1", `{}`)
	stdout, _, code := pplproxy(t, "verify", "--from", c.old.URL, "--to", c.new.URL, s.prefix+"a")
	for _, want := range []string{"index.analysis.analyzer.default.type", "index.default_pipeline", "secret, which _source leaves out, is in 1 documents, and became 0"} {
		if code != 1 || !strings.Contains(stdout, want) {
			t.Errorf("exit code %d, and no %q in %s", code, want, stdout)
		}
	}
}
