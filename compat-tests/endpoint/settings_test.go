package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

const settingsRoute = "/_plugins/_query/settings"

func (f fixture) rowsThrough(t *testing.T, proxy harness.Endpoint) int64 {
	return proxy.PPL(t, f.query("")).Get("size").Int()
}

func TestSettings(t *testing.T) {
	f := newFixture(t)
	proxy, other := f.proxy(t, f.node.URL, ""), f.proxy(t, f.node.URL, "settings_refresh: 50ms")
	equal(t, "default", f.rowsThrough(t, other), 4)

	reply := proxy.Must(t, "PUT", settingsRoute, `{"persistent": {"plugins": {"query.size_limit": 3}, "cluster.foreign": 1}}`)
	equal(t, "reply", strings.TrimSpace(reply.Body), `{"acknowledged":true,"persistent":{"plugins":{"query":{"size_limit":"3"}}},"transient":{}}`)
	equal(t, "at once", f.rowsThrough(t, proxy), 3)
	harness.Eventually(t, "another proxy follows", func() bool { return f.rowsThrough(t, other) == 3 })
	equal(t, "after a restart", f.rowsThrough(t, f.proxy(t, f.node.URL, "")), 3)

	proxy.Must(t, "PUT", "/_cluster/settings", `{"transient": {"plugins.query.size_limit": "1"}}`)
	equal(t, "transient wins", f.rowsThrough(t, proxy), 1)
	shown := proxy.Must(t, "GET", "/_cluster/settings?include_defaults=true&filter_path=*.plugins.query.size_limit,*.plugins.calcite.enabled", nil)
	equal(t, "shown", shown.Body, `{"defaults":{"plugins":{"calcite":{"enabled":"true"}}},`+
		`"persistent":{"plugins":{"query":{"size_limit":"3"}}},"transient":{"plugins":{"query":{"size_limit":"1"}}}}`)
	for path, want := range map[string]string{
		`*.plugins\.calcite\.enabled,*.plugins\.calcite\.all_join_types\.allowed`: `{"defaults":{"plugins.calcite.all_join_types.allowed":"false","plugins.calcite.enabled":"true"}}`,
		`**.search\.max_buck*`: `{"defaults":{"search.max_buckets":"65535"}}`,
		`*.search.max_buckets`: `{}`,
	} {
		equal(t, path, proxy.Must(t, "GET", "/_cluster/settings?flat_settings=true&include_defaults=true&filter_path="+path, nil).Body, want)
	}
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.query.size_limit": null}}`)
	equal(t, "reset", f.rowsThrough(t, proxy), 3)

	for change, mention := range map[string]string{
		`"plugins.query.size_limit": -1`:        "a whole number from 0",
		`"plugins.query.size_limt": 1`:          `did you mean "plugins.query.size_limit"`,
		`"plugins.ppl.enabled": "yes"`:          "true or false",
		`"plugins.ppl.query.timeout": 60`:       "a time such as 60s",
		`"plugins.ppl.pattern.method": "drain"`: "simple_pattern|brain",
	} {
		refused(t, proxy.Do(t, "PUT", settingsRoute, `{"transient": {`+change+`}}`), 400, mention)
	}

	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"opendistro.ppl.enabled": false}}`)
	refused(t, proxy.PPL(t, f.query("")), 400, "plugins.ppl.enabled")
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.*": null}, "persistent": {"plugins.*": null}}`)
	equal(t, "all reset", f.rowsThrough(t, proxy), 4)

	f.node.Must(t, "PUT", "/"+f.prefix+"settings/_doc/settings", `{"version": 2}`)
	refused(t, proxy.Do(t, "PUT", settingsRoute, `{"transient": {"plugins.query.size_limit": 1}}`), 400, "format version 2")
}

func TestSettingsOfAClusterWithThePlugin(t *testing.T) {
	f := newFixture(t)
	var limit, refusals atomic.Int64
	limit.Store(2)
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/_cluster/settings" {
			return false
		}
		if limit.Load() == 0 {
			refusals.Add(1)
			return forbid(w)
		}
		return answer(w, 200, fmt.Sprintf(`{"persistent": {"plugins.query.size_limit": "%d", "a.list": ["x"]}, "transient": {}}`, limit.Load()))
	})
	proxy := f.proxy(t, upstream, "settings_refresh: 20ms")
	equal(t, "set before the proxy started", f.rowsThrough(t, proxy), 2)
	limit.Store(3)
	harness.Eventually(t, "the proxy follows", func() bool { return f.rowsThrough(t, proxy) == 3 })

	limit.Store(0)
	harness.Eventually(t, "a read is refused", func() bool { return refusals.Load() > 0 })
	f.node.Must(t, "PUT", "/"+f.prefix+"settings/_doc/settings", `{"version": 1, "persistent": {"plugins.ppl.rex.max_match.limit": "1"}}`)
	harness.Eventually(t, "the document is still read", func() bool { return proxy.PPL(t, f.query("| rex field=host '(?<x>.)' max_match=2")).Status == 400 })
	equal(t, "the last known value stands", f.rowsThrough(t, proxy), 3)
	equal(t, "refused reads", refusals.Load(), 1)
}

func TestSettingsNeedTheCallersRights(t *testing.T) {
	f := newFixture(t)
	const admin = "Basic YWRtaW46c2VjcmV0" // admin:secret
	var reads atomic.Int64
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/"+f.prefix+"settings") {
			return false
		}
		reads.Add(1)
		return r.Header.Get("Authorization") != admin && forbid(w)
	})
	const change = `{"persistent": {"plugins.query.size_limit": 2}}`
	proxy := f.proxy(t, upstream, "settings_refresh: 1h")
	refused(t, proxy.Do(t, "PUT", settingsRoute, change), 403, "no permissions")
	equal(t, "unchanged", f.rowsThrough(t, proxy), 4)
	proxy.With("Authorization", admin).Must(t, "PUT", settingsRoute, change)
	before := reads.Load()
	equal(t, "for a caller who may not read them", f.rowsThrough(t, proxy), 2)
	equal(t, "reads for that query", reads.Load()-before, 0)

	equal(t, "read by the first caller", f.rowsThrough(t, f.proxy(t, upstream, "").With("Authorization", admin)), 2)
	withUser := f.proxy(t, strings.Replace(upstream, "//", "//admin:secret@", 1), "")
	equal(t, "read by the proxy's own user", f.rowsThrough(t, withUser), 2)
	refused(t, withUser.Do(t, "PUT", settingsRoute, change), 403, "no permissions")
}

func TestSettingsNestedTooDeeply(t *testing.T) {
	f := newFixture(t)
	body := `{"persistent": ` + strings.Repeat(`{"a":`, 500_000)
	equal(t, "status", f.proxy(t, f.node.URL, "").Do(t, "PUT", settingsRoute, body).Status, 400)
}
