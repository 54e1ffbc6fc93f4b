package migration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const postSQL = "POST /_plugins/_sql"

func (c clusters) sqlFollowsRoutes(t *testing.T) {
	s, _ := c.staleCopy(t)
	at := s.proxy.Endpoint
	for statement, want := range map[string]string{
		"SELECT n FROM ~b":                                   "[[2]]",
		"SELECT n FROM ~* ORDER BY n":                        "[[1],[2]]",
		"SELECT x.n, y.n FROM ~a x JOIN ~b y ON x.k = y.k":   "[[1,2]]",
		"SELECT n FROM ~a WHERE n < (SELECT max(n) FROM ~b)": "[[1]]",
	} {
		s.expect(at, postSQL, fmt.Sprintf(`{"query":%q}`, statement), "datarows", want)
	}
	s.load(c.new, "~bb", `{"n":3}`)
	s.load(c.old, "~bstale", `{"n":-3}`)
	s.expect(at, postSQL, `{"query":"DESCRIBE TABLES LIKE '~b' COLUMNS LIKE '_____'"}`, "datarows.#.3", `["fresh"]`)
	s.expect(at, postSQL, `{"query":"SHOW TABLES LIKE '~%'"}`, "datarows.#.2", `["~a","~b","~bb"]`)
	s.expect(at, postSQL, `{"query":"SELECT n FROM ~*","filter":{"term":{"n":2}}}`, "datarows", "[[2]]")
	const lookup = `{"query":"SELECT n FROM %s","filter":{"terms":{"k":{"index":"~b","id":"1","path":"k"}}}}`
	s.expect(at, postSQL, fmt.Sprintf(lookup, "~b"), "datarows", "[[2]]")
	s.refused(postSQL, fmt.Sprintf(lookup, "~a"), "also uses [~b]")
}

func (c clusters) sqlIsShadowedAndReplayed(t *testing.T) {
	dir := t.TempDir()
	captured, report := filepath.Join(dir, "reads"), filepath.Join(dir, "report.html")
	s := c.scene(t, "shadow: {capture: "+captured+"}\nroutes: [{index: '~*', shadow: new, sample: 1}]")
	s.load(c.old, "~a", `{"k":"a","n":1}`, `{"k":"b","n":2}`, `{"k":"c","n":3}`)
	s.load(c.new, "~a", `{"k":"b","n":2}`, `{"k":"a","n":1}`, `{"k":"c","n":5}`)
	at := s.proxy.Endpoint
	s.expect(at, postSQL, `{"query":"SELECT sum(n) FROM ~a"}`, "datarows", "[[6]]")
	s.expect(at, postSQL, `{"query":"SELECT sum(n) FROM ~a","filter":{"range":{"n":{"lt":3}}}}`, "datarows", "[[3]]")
	s.expect(at, postSQL, `{"query":"SELECT k FROM ~a WHERE n < ? ORDER BY k","parameters":[{"type":"long","value":3}]}`, "total", "2")
	harness.Eventually(t, "3 shadowed reads", func() bool {
		return s.must(at, "GET /_pplproxy/routes", "").Get("routes.0.shadowed").Raw == `{"different":1,"same":2}`
	})

	typed := filepath.Join(dir, "queries.sql")
	const statements = "-- totals\nSELECT count(*)\nFROM ~a;\nsource=~a | stats count()\nSELECT k FROM ~a WHERE n < 3 UNION\nSELECT 'z'\n" +
		"SELECT k AS name, n FROM ~a ORDER BY name DESC\n"
	if err := os.WriteFile(typed, []byte(s.expand(statements)), 0o600); err != nil {
		t.Fatal(err)
	}
	from, to := harness.StartProxy(t, c.old.URL, "").URL, harness.StartProxy(t, c.new.URL, "").URL
	for _, replayed := range [][2]string{{captured, "2 same"}, {typed, "3 same"}} {
		stdout, stderr, _ := pplproxy(t, "replay", "--from", from, "--to", to, "--report", report, replayed[0])
		if !strings.HasPrefix(stderr, replayed[1]+", 0 rejected, 0 inconclusive, 0 failed, 1 different") {
			t.Errorf("%s: %s%s", replayed[0], stdout, stderr)
		}
	}
}
