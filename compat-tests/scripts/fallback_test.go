package scripts

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// fallsBack is same for a query whose script must fail, for a reason that holds text.
func (r *rig) fallsBack(t *testing.T, query, text string) {
	t.Helper()
	if _, seen := r.same(t, query); len(seen.failures) == 0 || !strings.Contains(seen.failures[0], text) {
		t.Errorf("%s: no script failed with %q: %.500s", query, text, fmt.Sprint(seen.failures))
	}
}

func (r *rig) testInexact(t *testing.T) {
	r.node.Load(t, "odd", 1, `{"dynamic": false, "properties": {"t": {"type": "text"}}}`, []string{
		`{"whole": 1.0, "object": {"a": 1}, "t": 1.25, "list": [1, 2], "one": ["a"], "tiny": "5e-324", "letter": "ǅ"}`,
		`{"whole": 1, "object": 2, "t": "1.5", "list": 1, "one": "a", "long": "` + strings.Repeat("a", 2000) + `"}`,
	})
	for query, reason := range map[string]string{
		"stats count() by whole":                            "two spellings",
		"where tiny % 2 > 0 | fields tiny":                  "a remainder of fractions",
		"dedup list | fields list":                          "an array as a whole key",
		"stats count() by object":                           "an object as a key",
		"where length(t) = 4 | fields t":                    "a number in a string field",
		"where lower(letter) = 'ǆ' | fields letter":         "a rare letter",
		"where json_extract(tiny, '$') != '' | fields tiny": "the digits of",
		`where regexp_match(long, '\w+@') | stats count()`:  "Regular expression considered too many characters",
		"where length(object) > 1 | fields object":          "as text",
	} {
		r.fallsBack(t, "source=odd | "+query, reason)
	}
	r.onDataNodes(t, "source=odd | dedup one | fields t", asDedupKey)
	if reply := r.proxy.PPL(t, "source=scalars | where l + l > 0 | stats count()"); !strings.Contains(reply.Body, "overflows") {
		t.Errorf("an overflow must be an error, as in the coordinator: %s", reply.Body)
	}
}

// testExport fails a script that is met only after rows have been sent.
func (r *rig) testExport(t *testing.T) {
	r.node.Load(t, "late_1", 1, `{"dynamic": false, "properties": {"t": {"type": "text"}}}`, []string{`{"t": "first"}`})
	r.node.Load(t, "late_2", 1, `{"dynamic": false, "properties": {"t": {"type": "text"}}}`, []string{`{"t": 1.25}`})
	const query = "source=late_1 | fields t | append [source=late_2 | where length(t) = 4 | fields t]"
	r.takeTraffic()
	reply := r.proxy.PPL(t, query, "format=csv", "export=true")
	if seen := r.takeTraffic(); strings.TrimSpace(reply.Body) != "t\nfirst\n1.25" || len(seen.failures) == 0 {
		t.Errorf("after %d failed scripts: %q", len(seen.failures), reply.Body)
	}
}

func (r *rig) set(t *testing.T, setting string, v any) {
	put := func(v any) {
		r.node.Must(t, http.MethodPut, "/_cluster/settings", map[string]any{"transient": map[string]any{setting: v}})
	}
	put(v)
	t.Cleanup(func() { put(nil) })
}

const spathEquality = "source=json | spath input=body | where a = 'u7' | stats count() by b"

func (r *rig) testLimits(t *testing.T) {
	r.set(t, "search.allow_expensive_queries", false)
	if _, seen := r.same(t, spathEquality); !strings.Contains(fmt.Sprint(seen.failures), "allow_expensive_queries") {
		t.Errorf("the prefilter was not refused: %.500s", fmt.Sprint(seen.failures))
	}
	compilations := func() int64 {
		return r.node.Must(t, http.MethodGet, "/_nodes/stats/script", nil).Get("nodes.*.script.compilations").Int()
	}
	before := compilations()
	for i, field := range []string{"u", "w", "o.x", "u", "w"} {
		r.onDataNodes(t, fmt.Sprintf("source=scalars | where concat(%s, '%d') != 'a%[2]d' | fields id | sort id", field, i), asFilter)
	}
	if n := compilations() - before; n != 1 {
		t.Errorf("one shape took %d compilations", n)
	}
	r.set(t, "script.context.score.max_compilations_rate", "1/1h")
	r.same(t, "source=scalars | where rtrim(u) = 'a' | stats count()")
	r.fallsBack(t, "source=scalars | where ltrim(u) = 'a' | stats count()", "Too many dynamic script compilations")
}

func (r *rig) testForbidden(t *testing.T) {
	r.forbids.Store(true)
	for _, query := range []string{
		spathEquality, "source=scalars | stats count() by u", "source=scalars | sort u, id | head 5 | fields id",
		"source=scalars | eval v = id % 7 | dedup v | sort id | fields id",
	} {
		r.proxy = r.startProxy(t, "")
		r.fallsBack(t, query, "cannot execute [inline] scripts")
		if _, seen := r.same(t, query); len(seen.scripted) > 0 {
			t.Errorf("%s: the refusal was not remembered", query)
		}
	}
}
