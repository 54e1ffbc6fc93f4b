package endpoint

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestWorkbenchWithoutPlugin(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	f.node.Must(t, "PUT", "/"+f.index+"/_alias/"+f.prefix+"alias", nil)
	sql := func(query string) map[string]string { return map[string]string{"query": query} }
	contains(t, "index tree", proxy.Must(t, "POST", "/_plugins/_sql", sql("SHOW tables LIKE '%';")).Get("datarows.#.2").Raw, f.index)
	equal(t, "pattern", proxy.Must(t, "POST", "/_plugins/_sql", sql("show TABLES like "+f.prefix+"%")).Get("datarows.#.2").Raw,
		`["`+f.prefix+`alias","`+f.index+`"]`)
	equal(t, "data sources", strings.TrimSpace(proxy.Must(t, "GET", "/_plugins/_query/_datasources", nil).Body), "[]")
	contains(t, "plugins", proxy.Must(t, "GET", "/_cat/plugins?format=JSON&v=true", nil).Get("#.component").Raw, `"opensearch-sql"`)
	refused(t, proxy.Do(t, "POST", "/_plugins/_sql", sql("DELETE FROM "+f.index)), 400, "line 1, column 1")
	for _, query := range []string{f.query("| kmeans centroids=3"), f.query("| AD"), f.query("| eval g = geoip('db', host)"), "source=prom.query_range('up', 1, 2, 3)"} {
		refused(t, proxy.PPL(t, query), 400, "own PPL plugin")
	}
}

// The scratch node has no plugin, so a stand-in shows what would reach it.
func TestForwardingToThePlugin(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/_plugins/_query/_datasources/") {
			return strings.HasSuffix(r.URL.Path, "/prom") && answer(w, 200, `{}`)
		}
		if !strings.HasPrefix(r.URL.Path, "/_plugins/") {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		return answer(w, 200, r.Header.Get("Authorization")+" "+r.URL.RequestURI()+" "+string(body))
	}), "").With("Authorization", "ann")
	for _, query := range []string{f.query("| ml action='train'"), "source = prom.up | head", "describe prom.up", "show datasources",
		"| rest '/_cluster/health'"} {
		body := `{"query": "` + query + `"}`
		equal(t, query, proxy.Must(t, "POST", ppl+"?format=csv&pushdown=false", body).Body, "ann "+ppl+"?format=csv "+body)
	}
	refused(t, proxy.PPL(t, "source="+f.prefix+"logs.2024"), 404, "no such index")
	equal(t, "the proxy's own", f.rowsThrough(t, proxy), 4)
}

func TestSniffingStaysOnTheProxy(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "advertise: ppl.test:9201")
	for _, path := range []string{"/_nodes/http", "/_nodes/_all/http", "/_nodes/_local/http,os"} {
		equal(t, path, proxy.Must(t, "GET", path, nil).Get("nodes.*.http.publish_address").Str, "ppl.test:9201")
	}
	equal(t, "by default", f.proxy(t, f.node.URL, "").Must(t, "GET", "/_nodes/http", nil).Body, f.node.Must(t, "GET", "/_nodes/http", nil).Body)
}

// The queries are written as Discover and Grafana build them.
func TestDiscoverAndGrafanaArePushedDown(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	const discover = "| WHERE `ts` >= '2024-02-01 08:00:00.000' AND `ts` <= '2024-02-01 23:59:59.999' "
	const grafana = "| where `ts` >= timestamp('2024-02-01 08:00:00') and `ts` <= timestamp('2024-02-01 23:59:59') "
	for _, c := range []struct{ rest, rows, dsl string }{
		{discover + "| WHERE `host` != 'b' | WHERE ISNOTNULL(`note`) | fields id", `[[1]]`, `"term`},
		{discover + "| stats count() by span(ts, 1h)", `[[2,"2024-02-01 08:00:00"],[1,"2024-02-01 09:00:00"]]`, `"aggs"`},
		{discover + "| rename ts as @timestamp | timechart span=1h limit=4 count() by host",
			`[["2024-02-01 08:00:00","a",1],["2024-02-01 08:00:00","b",1],["2024-02-01 09:00:00","a",1]]`, `"aggs"`},
		{discover + "| patterns `host` method=brain mode=label | stats count() as n, take(`host`, 1) as sample by patterns_field | sort - n | stats sum(n)",
			`[[3]]`, `"range"`},
		{grafana + "| sort - ts | head 1 | fields ts", `[["2024-02-01 09:30:00"]]`, `"desc"`},
		{grafana + "| stats avg(id) by span(ts, 1d)", `[[2.0,"2024-02-01 00:00:00"]]`, `"aggs"`},
	} {
		reply := proxy.PPL(t, f.query(c.rest))
		equal(t, c.rest+reply.Get("error.reason").Str, reply.Get("datarows").Raw, c.rows)
		requests := proxy.Do(t, "POST", "/_opendistro/_ppl/_explain", map[string]string{"query": f.query(c.rest)}).Get("pplproxy.reads.#.requests").Raw
		contains(t, c.rest, requests, `{"range":{"ts":`)
		contains(t, c.rest, requests, c.dsl)
	}
}

func TestHighlight(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	for highlight, want := range map[string]string{
		`["*"]`: `[[4,{"note":["<em>disk</em> full"]}]]`,
		`{"fields": {"note": {}}, "pre_tags": ["["], "post_tags": ["]"], "fragment_size": 2147483647}`: `[[4,{"note":["[disk] full"]}]]`,
	} {
		reply := proxy.Must(t, "POST", ppl, `{"query": "`+f.query(`\"disk\" | fields id`)+`", "highlight": `+highlight+`}`)
		equal(t, highlight, reply.Get("datarows").Raw, want)
		equal(t, highlight, reply.Get("schema.1").Raw, `{"name":"_highlight","type":"struct"}`)
	}
}
