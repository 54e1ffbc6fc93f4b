package cache

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func (f *fixture) filtered(statement, filter, params string) harness.Reply {
	f.Helper()
	body := fmt.Sprintf(`{"query": %q, "filter": %s}`, statement, filter)
	return f.proxy.Must(f, http.MethodPost, "/_plugins/_sql?"+params, f.named(body))
}

func TestWhatIsKeptBelongsToItsFilter(t *testing.T) {
	f := setUp(t, "admin", "")
	var events []string
	for at := range 20 {
		events = append(events, event(at, at))
	}
	f.create("a", events...)
	f.create("list", `{"k": "k1"}`)
	statement := fmt.Sprintf("SELECT sum(n) FROM ~a WHERE ts >= '%s' AND ts < '%s'", minute(0), minute(20))
	expect := func(filter, params, want string) (status string) {
		t.Helper()
		for range 3 {
			reply := f.filtered(statement, filter, params)
			if status = reply.Header.Get("Cache-Status"); reply.Get("datarows").Raw != want {
				t.Errorf("%s, %s (%s): got %s, want %s", filter, params, status, reply.Body, want)
			}
		}
		return status
	}
	const lookup = `{"terms": {"k": {"index": "~list", "id": "0", "path": "k"}}}`
	for i, params := range []string{"", sliced, "strategy=keptColumns"} {
		statement += fmt.Sprintf(" AND n != %d", 100+i) // a new query for each way
		for _, c := range [][2]string{{"null", "[[190]]"}, {`{"term": {"k": "k1"}}`, "[[34]]"}, {`{"term": {"k": "k2"}}`, "[[38]]"}} {
			if status := expect(c[0], params, c[1]); params == "" && !strings.Contains(status, "hit") {
				t.Errorf("%s is not kept: %s", c[0], status)
			}
		}
		for key, want := range map[string]string{"k1": "[[34]]", "k3": "[[42]]"} {
			f.direct(http.MethodPut, "/~list/_doc/0?refresh=true", `{"k": "`+key+`"}`)
			expect(lookup, params, want)
		}
	}
	// The same plan, under another name.
	for _, alias := range []string{"x", "x", "x", "y"} {
		if got := f.filtered("SELECT max(n) AS "+alias+" FROM ~a", "null", "").Get("schema.0.alias").Str; got != alias {
			t.Errorf("the alias %s became %s", alias, got)
		}
	}
}
