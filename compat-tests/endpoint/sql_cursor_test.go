package endpoint

import (
	"fmt"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func cursorOf(page harness.Reply) map[string]string {
	return map[string]string{"cursor": page.Get("cursor").Str}
}

// pagesAfter follows a cursor as the JDBC driver does, and returns the rows of each page.
func pagesAfter(t *testing.T, proxy harness.Endpoint, page harness.Reply) string {
	t.Helper()
	pages, schema := []string{page.Get("datarows").Raw}, page.Get("schema").Raw
	for page.Get("cursor").Exists() {
		equal(t, "keys", page.Get("@keys").Raw, `["schema","datarows","total","size","cursor","status"]`)
		page = proxy.Must(t, "POST", sqlRoute+"?format=jdbc", cursorOf(page))
		equal(t, "schema", page.Get("schema").Raw, schema)
		pages = append(pages, page.Get("datarows").Raw)
	}
	return strings.Join(pages, " ")
}

func TestSQLCursors(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.query.size_limit": 3, "plugins.sql.cursor.keep_alive": "1h"}}`)
	open := func(statement string, size any, more ...string) harness.Reply {
		return proxy.Must(t, "POST", sqlRoute, f.sql(statement, append(more, fmt.Sprint(`"fetch_size": `, size))...))
	}
	for statement, want := range map[string]string{
		"SELECT id AS n FROM ~events":                                                     "[[1],[2]] [[3],[4]]",
		"SELECT id FROM ~events ORDER BY id DESC LIMIT 3":                                 "[[4],[3]] [[2]]",
		"SELECT id FROM ~events WHERE id > 9":                                             "[]",
		"SELECT id % 3, sum(id) FROM ~events GROUP BY 1 ORDER BY 1":                       "[[0,3],[1,5]] [[2,2]]",
		"SELECT a.id * 10 + b.id FROM ~events a JOIN ~events b ON a.id < b.id ORDER BY 1": "[[12],[13]] [[14],[23]] [[24],[34]]",
		"SELECT host FROM ~events UNION SELECT 'c' ORDER BY 1":                            `[["a"],["b"]] [["c"]]`,
	} {
		plain := proxy.Must(t, "POST", sqlRoute, f.sql(statement))
		for range 2 { // the second may find the first in the cache
			first := open(statement, 2)
			equal(t, statement, first.Get("schema").Raw, plain.Get("schema").Raw)
			equal(t, statement, pagesAfter(t, proxy, first), want)
		}
	}
	filtered := open("SELECT id FROM ~events WHERE id > ?", `"1"`,
		`"filter": {"term": {"host": "a"}}`, `"parameters": [{"type": "long", "value": 1}]`)
	equal(t, "with a filter and parameters", pagesAfter(t, proxy, filtered), "[[3]] [[4]]")
	driver := proxy.With("User-Agent", "openes-jdbc/1.4.0.1 (Java 17)")
	equal(t, "the driver, without a fetch size",
		pagesAfter(t, driver, driver.Must(t, "POST", sqlRoute, f.sql("SELECT id FROM ~events", `"fetch_size": 0`))), "[[1],[2],[3]] [[4]]")
	equal(t, "a list", open("DESCRIBE TABLES LIKE '~events'", 1).Get("[size,cursor]").Raw, "[3]")

	first := open("SELECT id FROM ~events", 1)
	f.node.Must(t, "DELETE", "/"+f.index+"/_doc/3?refresh=true", nil)
	second := proxy.Must(t, "POST", sqlRoute, cursorOf(first))
	equal(t, "a page again", proxy.Must(t, "POST", sqlRoute, cursorOf(first)).Body, second.Body)
	equal(t, "after a write", pagesAfter(t, proxy, second), "[[2]] [[3]] [[4]]")
	refused(t, proxy.Do(t, "POST", sqlRoute, cursorOf(first)), 404, "no such cursor")

	closed := cursorOf(open("SELECT id FROM ~events", 1))
	for range 2 {
		equal(t, "close", proxy.Must(t, "POST", sqlRoute+"/close", closed).Body, `{"succeeded":true}`)
	}
	refused(t, proxy.Do(t, "POST", sqlRoute, closed), 404, "no such cursor")
	contains(t, "nothing is left", proxy.Must(t, "GET", "/_pplproxy/metrics", nil).Body, "\npplproxy_jobs 0\n")

	text := proxy.Must(t, "POST", sqlRoute+"?format=csv", f.sql("SELECT id FROM ~events", `"fetch_size": 1`))
	equal(t, "CSV", text.Body, "id\n1")
	contains(t, "CSV", text.Header.Get("Warning"), "cut at 1 rows (fetch_size)")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT 1", `"fetch_size": -1`)), 400, "fetch_size")
	refused(t, proxy.Do(t, "POST", sqlRoute, `{"cursor": "nonsense"}`), 400, "no cursor")
	refused(t, proxy.Do(t, "POST", sqlRoute+"/close", `{}`), 400, "no cursor")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT (SELECT id FROM ~events)", `"fetch_size": 1`)), 400, "row")

	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.sql.cursor.keep_alive": "200ms"}}`)
	proxy.Do(t, "POST", sqlRoute, f.sql("SELECT id FROM ~events", `"fetch_size": 1`))
	harness.Eventually(t, "an abandoned cursor expires", func() bool {
		return strings.Contains(proxy.Must(t, "GET", "/_pplproxy/metrics", nil).Body, "\npplproxy_jobs 0\n")
	})
}

// The rows of the join outnumber those by which a query may be ahead of its reader.
func TestALongCursorIsFoundFromAPeer(t *testing.T) {
	f := newFixture(t)
	const side, size = 300, 9000
	var documents []string
	for n := range side {
		documents = append(documents, fmt.Sprintf(`{"n": %d}`, n))
	}
	f.node.Load(t, f.prefix+"numbers", 1, "", documents)
	owner := f.proxy(t, f.node.URL, "")
	peer := f.proxy(t, f.node.URL, "peers: ["+owner.URL+"]")
	owner.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.sql.cursor.keep_alive": "1h"}}`)
	body := f.sql("SELECT a.n * 1000 + b.n FROM ~numbers a CROSS JOIN ~numbers b", fmt.Sprint(`"fetch_size": `, size))
	seen := map[int64]bool{}
	for page := owner.Must(t, "POST", sqlRoute, body); ; page = peer.Must(t, "POST", sqlRoute, cursorOf(page)) {
		equal(t, "a page's rows", page.Get("size").Int(), size)
		for _, row := range page.Get("datarows").ForEach {
			seen[row.Get("0").Int()] = true
		}
		if !page.Get("cursor").Exists() {
			break
		}
	}
	equal(t, "different rows", len(seen), side*side)

	abandoned := cursorOf(owner.Must(t, "POST", sqlRoute, body))
	peer.Must(t, "POST", sqlRoute+"/close", abandoned)
	refused(t, owner.Do(t, "POST", sqlRoute, abandoned), 404, "no such cursor")
	contains(t, "its query has ended", owner.Must(t, "GET", "/_pplproxy/metrics", nil).Body, "\npplproxy_queries_running 0\n")
}
