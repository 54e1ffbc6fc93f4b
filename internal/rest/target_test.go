package rest

import (
	"strings"
	"testing"
)

func TestTargets(t *testing.T) {
	type parsed struct {
		api, index, id    string
		scope             Scope
		reads, repeatable bool
	}
	for request, want := range map[string]parsed{
		"GET /":                              {"", "", "", OfCluster, true, true},
		"PUT /a/":                            {"", "a", "", OfPath, false, false},
		"PUT /a/_doc/x%2Fy":                  {"_doc", "a", "x/y", OfPath, false, false},
		"PUT /a/_doc/_search":                {"_doc", "a", "_search", OfPath, false, false},
		"POST /a/_doc/1/_update":             {"_update", "a", "1", OfPath, false, false},
		"POST /a/_doc/_bulk":                 {"_bulk", "a", "", OfBody, false, false},
		"POST /_bulk/stream":                 {"_bulk/stream", "", "", OfBody, false, false},
		"POST /%3Ca-%7Bnow%2Fd%7D%3E/_count": {"_count", "<a-{now/d}>", "", OfPath, true, true},
		"POST /_all/_search":                 {"_search", "_all", "", OfPath, true, true},
		"GET /_search/scroll/x":              {"_search/scroll", "", "x", OfHandle, true, false},
		"POST /_opendistro/_sql/":            {"_plugins/_sql", "", "", OfBody, true, false},
		"DELETE /_search/scroll":             {"_search/scroll", "", "", OfHandle, true, true},
		"PUT /_search/pipeline/p":            {"_search/pipeline", "", "p", OfDefinition, false, false},
		"POST /_ingest/pipeline/p/_simulate": {"_ingest/pipeline/_simulate", "", "p", OfCluster, true, true},
		"GET /_cat/indices/a*":               {"_cat/indices", "a*", "", OfPath, true, true},
		"GET /_alias/x":                      {"_alias", "", "x", OfPath, true, true},
		"GET /_data_stream/_stats":           {"_data_stream/_stats", "", "", OfPath, true, true},
		"POST /_opendistro/_ism/add/a":       {"_plugins/_ism/add", "a", "", OfPath, false, false},
		"POST /a/_rollover/b":                {"_rollover", "a", "b", OfPath, false, false},
		"POST /a/_new/thing":                 {"_new/thing", "a", "", Unknown, false, false},
		"GET /_plugins/_new/a":               {"_plugins/_new/a", "", "", Unknown, true, true},
	} {
		method, path, _ := strings.Cut(request, " ")
		target := ParseTarget(method, path)
		if got := (parsed{target.API, target.Index, target.ID, target.Scope, target.Reads(), target.Repeatable()}); got != want {
			t.Errorf("%s: got %+v, want %+v", request, got, want)
		}
	}
}

func TestPathWith(t *testing.T) {
	for path, want := range map[string]string{
		"/_mapping": "/x%2Cy/_mapping", "/a/_doc/1%2F2": "/x%2Cy/_doc/1%2F2", "/_cat/shards": "/_cat/shards/x%2Cy",
		"/_data_stream/_stats": "/_data_stream/x%2Cy/_stats", "/_alias/b": "/x%2Cy/_alias/b",
	} {
		if got := ParseTarget("GET", path).PathWith("x,y"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
