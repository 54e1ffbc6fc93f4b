package endpoint

import (
	"fmt"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestPluginOnForwardedRequests(t *testing.T) {
	plugin, f := harness.PluginNode(t), newFixture(t)
	proxy := f.proxy(t, plugin.URL, "forward_sql: true")
	query := func(text string) map[string]string { return map[string]string{"query": text} }
	for _, c := range []struct {
		method, path string
		body         any
	}{
		{"POST", "/_plugins/_sql", query("SELECT id FROM " + f.index + " ORDER BY id")},
		{"POST", "/_plugins/_sql?format=csv", query("SELECT host, count(*) FROM " + f.index + " GROUP BY host")},
		{"POST", "/_plugins/_sql", query("SHOW TABLES LIKE '" + f.index + "'")},
		{"POST", "/_plugins/_sql", query("SELEC")},
		{"POST", ppl, query("show datasources")},
		{"POST", ppl, query(f.query("| fields id | kmeans centroids=0"))},
		{"GET", ppl + "/_grammar", nil},
		{"GET", "/_plugins/_query/_datasources", nil},
		{"GET", "/_cat/plugins?format=json", nil},
		{"PUT", settingsRoute, `{"transient": {"plugins.query.size_limt": 1}}`},
	} {
		direct, through := plugin.Do(t, c.method, c.path, c.body), proxy.Do(t, c.method, c.path, c.body)
		equal(t, fmt.Sprint(c), fmt.Sprint(through.Status, through.Body), fmt.Sprint(direct.Status, direct.Body))
	}
	refused(t, proxy.PPL(t, "source="+f.prefix+"logs.2024"), 404, "no such index")
}

func TestPluginOnSettings(t *testing.T) {
	plugin, f := harness.PluginNode(t), newFixture(t)
	limit := func(n any) map[string]any {
		return map[string]any{"transient": map[string]any{"plugins.query.size_limit": n}}
	}
	defer plugin.Must(t, "PUT", settingsRoute, limit(nil))
	plugin.Must(t, "PUT", settingsRoute, limit(1))
	proxy := f.proxy(t, plugin.URL, "settings_refresh: 50ms")
	equal(t, "set before the proxy started", f.rowsThrough(t, proxy), 1)

	for route, n := range map[string]int64{settingsRoute: 2, "/_cluster/settings": 3} {
		proxy.Must(t, "PUT", route, limit(n))
		equal(t, "the proxy after "+route, f.rowsThrough(t, proxy), n)
		equal(t, "the plugin after "+route, f.rowsThrough(t, plugin), n)
	}
	plugin.Must(t, "PUT", settingsRoute, limit(1))
	harness.Eventually(t, "the proxy follows the cluster", func() bool { return f.rowsThrough(t, proxy) == 1 })

	proxy.Must(t, "PUT", settingsRoute, limit(nil))
	equal(t, "the proxy after a reset", f.rowsThrough(t, proxy), 4)
	equal(t, "the plugin after a reset", f.rowsThrough(t, plugin), 4)
}
