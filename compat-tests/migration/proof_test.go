package migration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func (c clusters) verify(t *testing.T) {
	s := &scene{clusters: c, t: t, prefix: c.prefix(t)}
	var documents, reordered []string
	for n := range 120 {
		documents, reordered = append(documents, fmt.Sprintf(`{"k":"é","n":%d}`, n)), append(reordered, fmt.Sprintf(`{"n": %d, "k": "\u00e9"}`, n))
	}
	s.load(c.old, "~a", documents...)
	s.load(c.new, "~a", reordered...)
	c.new.Must(t, http.MethodPut, s.expand("/~a/_settings"), `{"max_result_window":25}`)
	check := func(to, pattern, want string, wantCode int) {
		t.Helper()
		stdout, stderr, code := pplproxy(t, "verify", "--from", c.old.URL, "--to", to, s.expand(pattern))
		if stdout != s.expand(want) || code != wantCode {
			t.Errorf("%s: exit code %d, want %d\n%s%s", pattern, code, wantCode, stdout, stderr)
		}
	}
	check(c.new.URL, "~*", "", 0)

	c.new.Must(t, http.MethodPost, s.expand("/~a/_bulk"), `{"delete":{"_id":"17"}}
{"index":{"_id":"20"}}
{"k":"é","n":-1}
{"index":{"_id":"x\ny"}}
{"added":true}
`)
	s.load(c.old, "~b", `{}`)
	check(c.new.URL, "~*", `mapping	~a	properties.added: nothing became {"type":"boolean"}
missing	~a	17
different	~a	20
extra	~a	"x\ny"
mapping	~b	the index is missing
missing	~b	1
`, 1)
	check(c.new.URL, "~none", "", 2)
	check(c.new.URL, "~a,~none", "", 2)
	check("http://"+harness.FreeAddress(t), "~a", "", 2)
	for _, node := range []harness.Endpoint{c.old, c.new} {
		s.expect(node, "GET /~a/_stats/search", "", "_all.total.search.scroll_current", "0")
	}
}

func (c clusters) replay(t *testing.T) {
	s := &scene{clusters: c, t: t, prefix: c.prefix(t)}
	s.load(c.old, "~a", `{"k":"a","n":1}`, `{"k":"b","n":1}`, `{"k":"<script>old</script>","n":2}`)
	s.load(c.new, "~a", `{"k":"b","n":1}`, `{"k":"a","n":1}`, `{"k":"new","n":2}`)
	from, to := harness.StartProxy(t, c.old.URL, "").URL, harness.StartProxy(t, c.new.URL, "").URL
	file, report := filepath.Join(t.TempDir(), "queries.ppl"), filepath.Join(t.TempDir(), "report.html")
	check := func(queries, want string, wantCode int) {
		t.Helper()
		if err := os.WriteFile(file, []byte(s.expand(queries)), 0o600); err != nil {
			t.Fatal(err)
		}
		stdout, stderr, code := pplproxy(t, "replay", "--from", strings.Replace(from, "//", "//ann:secret@", 1), "--to", to, "--report", report, file)
		if !strings.HasPrefix(stderr, want) || code != wantCode {
			t.Errorf("%s: exit code %d, want %d\n%s%s", queries, code, wantCode, stdout, stderr)
		}
	}
	check("source=~a | where n = 1\n  | sort n\nsource=~a | stats avg(n)", "2 same, 0 rejected, 0 inconclusive, 0 failed, 0 different", 0)
	check("not a query", "0 same, 1 rejected", 2)
	check("source=~a | where k != '<img src=x>'\nsource=~a | stats count()", "1 same, 0 rejected, 0 inconclusive, 0 failed, 1 different", 1)
	page, _ := os.ReadFile(report)
	for text, want := range map[string]bool{
		"&lt;script&gt;old": true, "&lt;img src=x&gt;": true, "<circle": true, "<script": false, "<img": false, "secret": false,
	} {
		if strings.Contains(string(page), text) != want {
			t.Errorf("whether the report has %q: %t", text, !want)
		}
	}
}

func (c clusters) shadow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "reads")
	s := c.scene(t, "shadow: {capture: "+file+"}\nroutes: [{index: '~*', shadow: new, sample: 1}]")
	s.load(c.old, "~a", `{"n":1}`, `{"n":2}`)
	s.load(c.new, "~a", `{"n":1}`, `{"n":5}`)
	at := s.proxy.With("Authorization", "Basic c2VjcmV0").With("Cookie", "session=c2VjcmV0")

	s.expect(at, "PUT /~b/_doc/_search", `{}`, "result", `"created"`)
	s.expect(at, "POST /~b/_bulk", "{\"index\":{}}\n{}\n", "errors", "false")
	s.expect(at, "POST /~a/_search?scroll=1s", "", "hits.total.value", "2")
	s.expect(at, "GET /~a/_doc/1", "", "_source.n", "1")
	s.expect(at, "GET /~a/_doc/2", "", "_source.n", "2")
	s.expect(at, "POST /_msearch", "{\"index\":\"~a\"}\n{\"size\":0}\n", "responses.#.hits.total.value", "[2]")
	s.expect(at, "POST /_plugins/_ppl", `{"query":"source=~a | stats count()"}`, "datarows|@ugly", "[[2]]")
	s.expect(at, "POST /_plugins/_ppl", `{"query":"source=~a | stats sum(n)"}`, "datarows|@ugly", "[[3]]")
	at.With("Accept-Encoding", "gzip").Must(t, http.MethodGet, s.expand("/~a/_count"), nil)
	harness.Eventually(t, "6 shadowed reads", func() bool {
		total := int64(0)
		for _, count := range at.Must(t, http.MethodGet, "/_pplproxy/routes", nil).Get("routes.0.shadowed").ForEach {
			total += count.Int()
		}
		return total >= 6
	})
	s.expect(at, "GET /_pplproxy/routes", "", "routes.0.shadowed", `{"different":2,"same":4}`)
	s.expect(c.new, "GET /~b", "", "status", "404")
	if captured, _ := os.ReadFile(file); strings.Count(string(captured), "\n") != 7 || strings.Contains(string(captured), "c2VjcmV0") {
		t.Errorf("the capture:\n%s", captured)
	}
}
