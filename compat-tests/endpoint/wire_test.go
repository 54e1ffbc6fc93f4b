package endpoint

import (
	"fmt"
	"testing"
)

func TestWarningsAreObjects(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.query.size_limit": 2}}`)
	for _, run := range []string{"first", "repeated"} {
		reply := proxy.PPL(t, f.query("| fields id"))
		equal(t, run+" type", reply.Get("warnings.0.type").Str, "TRUNCATED_RESULT")
		contains(t, run+" message", reply.Get("warnings.0.message").Str, "cut at 2 rows")
		contains(t, run+" detail", reply.Get("warnings.0.detail").Str, "export=true")
	}
}

func TestRequestsOfThePlugin39(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.query.pruning.enabled": false,
		"plugins.query.partial_result.on_mapping_conflict.enabled": true}}`)
	equal(t, "shown", proxy.Must(t, "GET", "/_cluster/settings", nil).Get("transient.plugins.query.pruning.enabled").Str, "false")
	reply := proxy.Must(t, "POST", ppl, map[string]any{
		"query":          f.query("| where ts >= '2024-02-02 00:00:00' | fields id"),
		"partial_result": true, "time_field": "ts", "start_time": "2024-02-02", "end_time": "now",
	})
	equal(t, "rows", reply.Get("datarows|@ugly").Raw, "[[4]]")
	refused(t, proxy.PPL(t, "| rest '/_cluster/health' | fields status"), 400, "own PPL plugin")
}

func TestCommentsInDocuments(t *testing.T) {
	f := newFixture(t)
	index := f.prefix + "commented"
	for i, document := range []string{
		`{"n": 1, /* "} */ "tag": "a", "v": "http://x/*y*/"}`, "\uFEFF" + `{"n": 2, "tag": "b", "v": 1.50}`,
		"{\"n\": 3, // one\n\"tag\": \"a\", \"v\": \"c\"} // two\n", `{"n": 4, "tag": "b", "v": "d"} // three`,
	} {
		f.node.Must(t, "PUT", fmt.Sprintf("/%s/_doc/%d?refresh", index, i), document)
	}
	for _, config := range []string{"", "page_size: 2"} {
		proxy := f.proxy(t, f.node.URL, config)
		for query, want := range map[string]string{
			"| fields n, tag, v":                       `[[1,"a","http://x/*y*/"],[2,"b","1.50"],[3,"a","c"],[4,"b","d"]]`,
			"| sort - n | head 1 | fields n, tag, v":   `[[4,"b","d"]]`,
			"| sort - n | dedup tag | fields n, v":     `[[4,"d"],[3,"c"]]`,
			"| stats first(n), last(v) by tag":         `[[1,"c","a"],[2,"d","b"]]`,
			"| where like(v, '1%') | stats count()":    `[[1]]`,
			"| streamstats sum(n) as s | stats max(s)": `[[10]]`,
		} {
			for _, params := range []string{"pushdown=true", "pushdown=false"} {
				reply := proxy.PPL(t, "source="+index+query, params)
				if got := reply.Get("datarows|@ugly").Raw; got != want {
					t.Errorf("%q with %q and %s gives %s, want %s", query, config, params, reply.Body, want)
				}
			}
		}
	}
}

func TestColouredLinesOnBothSides(t *testing.T) {
	f := newFixture(t)
	f.node.Load(t, f.prefix+"console", 1, "", []string{
		`{"line": "job 1 \u001b[32mstarted\u001b[0m"}`, `{"line": "job 2 #033[32mstarted#033[0m"}`, `{"line": "job 3 started"}`,
	})
	proxy := f.proxy(t, f.node.URL, "").Uncached()
	query := "source=" + f.prefix + "console | patterns line method=auto mode=aggregation | fields patterns_field, pattern_count"
	for _, strategy := range []string{"pattern_script", "pattern_scan"} {
		equal(t, strategy, proxy.PPL(t, query, "strategy="+strategy).Get("datarows|@ugly").Raw, `[["job <*> started",3]]`)
	}
}
