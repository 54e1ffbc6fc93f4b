package scripts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// scriptMeter is a relay that counts the documents over which each search may run a script.
type scriptMeter struct {
	node    harness.Endpoint
	indices string
	visits  atomic.Int64
	// refusesSnapshots makes it answer as for a caller who may not open a point in time.
	refusesSnapshots atomic.Bool
	// updated, if set, is where it updates a document before each search with a script.
	updated atomic.Value
}

func (m *scriptMeter) start(t *testing.T) string {
	target, err := url.Parse(m.node.URL)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		if m.refusesSnapshots.Load() && strings.HasSuffix(request.URL.Path, "/point_in_time") {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions"}, "status": 403}`, http.StatusForbidden)
			return
		}
		if err := m.measure(gjson.ParseBytes(body)); err != nil {
			t.Error(err)
		}
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(relay.Close)
	return relay.URL
}

func hasScript(part gjson.Result) bool { return strings.Contains(part.Raw, `"script":{`) }

// measure counts a document once for each request, however many scripts that has.
func (m *scriptMeter) measure(body gjson.Result) error {
	if !hasScript(body) {
		return nil
	}
	if path, ok := m.updated.Load().(string); ok {
		if _, err := m.node.Try(http.MethodPost, "/"+path, `{"doc": {"id": 0}, "detect_noop": false}`); err != nil {
			return err
		}
	}
	count, _ := json.Marshal(map[string]any{"query": beforeScripts(body.Get("query"))})
	reply, err := m.node.Try(http.MethodPost, "/"+m.indices+"/_count", string(count))
	if err == nil && reply.Status != http.StatusOK {
		err = fmt.Errorf("%s: %s", count, reply.Body)
	}
	m.visits.Add(reply.Get("count").Int())
	return err
}

// beforeScripts keeps the clauses that a document must pass before any script sees it.
func beforeScripts(query gjson.Result) any {
	if query.Exists() && !hasScript(query) {
		return json.RawMessage(query.Raw)
	}
	required := []any{}
	for _, clause := range slices.Concat(query.Get("bool.must").Array(), query.Get("bool.filter").Array()) {
		required = append(required, beforeScripts(clause))
	}
	return map[string]any{"bool": map[string]any{"filter": required}}
}

const (
	passDocuments = 3000
	passMapping   = `{"properties": {"t": {"type": "date"}, "m": {"type": "text"}, "id": {"type": "integer"},
		"host": {"type": "keyword"}, "zone": {"type": "keyword"}, "trace": {"type": "keyword"}, "sparse": {"type": "keyword"}}}`
)

// loadPasses makes three indices, one with two shards. A third of the lines have a duration, and a burst of them is slow.
func loadPasses(t *testing.T, node harness.Endpoint, prefix string) {
	var documents []string
	for id := range passDocuments {
		line, zone, sparse := "cache hit", id%5, ""
		if id%3 == 0 {
			line = fmt.Sprintf("took %dms u%d", id*7%100, id*31%1499)
		}
		if id >= 1700 && id < 1900 {
			line, zone = "took 9999ms u1", 0
		}
		if id%10 == 0 {
			sparse = `, "sparse": "s"`
		}
		documents = append(documents, fmt.Sprintf(`{"id": %d, "t": %d, "m": %q, "host": "h%d", "zone": "z%d", "trace": "t%d"%s}`,
			id, 1700000000000+id*37%passDocuments*1000, line, id%7, zone, id/2, sparse))
	}
	for i, part := range slices.Collect(slices.Chunk(documents, passDocuments/3)) {
		node.Load(t, fmt.Sprint(prefix, i), 1+i%2, passMapping, part)
	}
}

// testOnePass has small pages, so that every read takes many. No pattern has a literal, which would spare the scripts some documents.
func testOnePass(t *testing.T, node harness.Endpoint) {
	prefix := node.Prefix(t)
	loadPasses(t, node, prefix)
	meter := &scriptMeter{node: node, indices: prefix + "*"}
	// A repeated query must reach the relay.
	proxy := harness.StartProxy(t, meter.start(t), "page_size: 200\nlimits: {compilations: 0}\n").Uncached()
	plain := harness.StartProxy(t, node.URL, "").Uncached()
	source := "source=" + prefix + "* "
	const timed = `| rex field=m '(?<ms>\d+)\w+ \w(?<user>\d+)' | where isnotnull(ms) `
	const slow = `regexp_match(m, '\d{4}\D')`
	check := func(commands string) {
		query := source + commands
		meter.visits.Store(0)
		got := proxy.PPL(t, query)
		passes := float64(meter.visits.Load()) / passDocuments
		if difference := harness.Difference(got, plain.PPL(t, query, "pushdown=false"), true); difference != "" {
			t.Errorf("%s: %s", query, difference)
		}
		t.Logf("%.2f passes: %s", passes, commands)
		if passes == 0 || passes > 1.35 {
			t.Errorf("%s: the scripts made %.2f passes", query, passes)
		}
	}
	for _, commands := range []string{
		timed + "| fields id",
		timed + "| head 700 from 100 | fields id",
		timed + "| sort - t | fields id",
		timed + "| sort zone | head 500 | fields id",
		timed + "| eventstats avg(cast(ms as int)) as usual by host | where ms > usual | stats count() by zone",
		timed + "| sort t | streamstats window=3 max(id) as recent | stats sum(recent)",
		timed + "| stats sum(crc32(m))",
		timed + "| stats count() by host, sparse",
		timed + "| stats count() by trace",
		timed + "| stats count() by user",
		timed + "| stats percentile(id, 90) by host",
		timed + "| top 3 trace",
		timed + "| dedup user | fields id",
		timed + "| dedup trace | fields id",
		timed + "| sort t | dedup host | fields id",
		timed + "| dedup trace | head 150 | fields id",
		timed + "| patterns m method=brain mode=aggregation",
		timed + "| patterns m method=brain | fields id, patterns_field",
		timed + "| diff id > 1600 by host, zone, sparse",
		"| where " + slow + " | fields id",
		"| stats count() by host | join left=l right=r on l.host = r.host [ " + source + "| where " + slow + " ] | stats count()",
		"| fields id, trace | join left=l right=r on l.trace = r.trace [ " + source + timed + "| fields trace ] | stats count()",
		"| where trace in [ " + source + timed + "| fields trace ] | stats count()",
		"| eval slow = " + slow + " | stats count() by slow",
		"| diff " + slow + " by host, zone, sparse",
		"| fields m, host, zone | diff " + slow,
	} {
		check(commands)
	}
	meter.refusesSnapshots.Store(true)
	proxy = proxy.As("reader", "reader")
	check(timed + "| fields id")

	// Ranges of a changing index are no steady view, yet a few rows still fit one request.
	meter.updated.Store(prefix + "0/_update/1?refresh=true")
	reply := proxy.PPL(t, source+"| where "+slow+" and id % 20 = 0 | stats sum(crc32(zone)) as sum, count() as n | fields n")
	if reply.Get("datarows|@ugly").Raw != "[[10]]" {
		t.Errorf("while a document is updated: %s", reply.Body)
	}
}
