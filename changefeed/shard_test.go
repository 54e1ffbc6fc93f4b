package changefeed

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/compat-tests/harness"
)

// relayed returns a cluster whose requests refuse may answer with the reason for a 400.
func relayed(t *testing.T, node harness.Endpoint, refuse func(r *http.Request, body []byte) string) *cluster.Cluster {
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		reply := harness.Reply{Status: http.StatusBadRequest}
		if reason := refuse(r, body); reason != "" {
			reply.Body = `{"error": {"type": "illegal_argument_exception", "reason": "` + reason + `"}}`
		} else {
			reply = node.Do(t, r.Method, r.RequestURI, string(body))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		_, _ = w.Write([]byte(reply.Body))
	}))
	t.Cleanup(relay.Close)
	c, err := cluster.New(cluster.Options{URL: relay.URL})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func changesOf(t *testing.T, c *cluster.Cluster, index string, to int64) (sources []string, largestPage int) {
	t.Helper()
	err := Shard{Cluster: c, Index: index}.Changes(t.Context(), -1, to, Reading{Source: true}, func(hits []gjson.Result, _ int64) error {
		size := 0
		for _, hit := range hits {
			sources = append(sources, hit.Get("_source").Raw)
			size += len(hit.Raw)
		}
		largestPage = max(largestPage, size)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources, largestPage
}

func TestPagesAreBoundedWhenLargeDocumentsFollowSmallOnes(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "mixed"
	large := `{"a":"` + strings.Repeat("x", 1<<20) + `"}`
	documents := slices.Concat(slices.Repeat([]string{`{"a":1}`}, 2100), slices.Repeat([]string{large}, 14))
	node.Load(t, index, 1, `{"dynamic": false}`, documents)
	c := relayed(t, node, func(*http.Request, []byte) string { return "" })
	if got, largest := changesOf(t, c, index, int64(len(documents))); !slices.Equal(got, documents) || largest > pageBytes+1<<20 {
		t.Errorf("%d of %d documents, with a page of %d bytes", len(got), len(documents), largest)
	}
}

func TestChangesAreReadAsStored(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "piped"
	documents := slices.Repeat([]string{`{"a":1}`, `{"a":2}`}, 40)
	node.Load(t, index, 1, "", documents)
	node.Must(t, http.MethodPut, "/"+index+"/_settings", `{"max_result_window": 25}`)
	expect := func(what string, refuse func(*http.Request, []byte) string) {
		if got, _ := changesOf(t, relayed(t, node, refuse), index, 79); !slices.Equal(got, documents) {
			t.Errorf("%s: %v", what, got)
		}
	}
	expect("on an old cluster without scripts", func(r *http.Request, body []byte) string {
		switch query := r.URL.Query(); {
		case query.Has("search_pipeline"):
			return "request [/piped/_search] contains unrecognized parameter: [search_pipeline]"
		case strings.Contains(query.Get("preference"), "_primary"):
			return "no Preference for [_primary]"
		case bytes.Contains(body, []byte("script")):
			return "cannot execute [inline] scripts"
		}
		return ""
	})
	node.Must(t, http.MethodPut, "/_search/pipeline/"+index, `{"request_processors": [{"filter_query": {"query": {"term": {"a": 1}}}}],
		"response_processors": [{"rename_field": {"field": "a", "target_field": "b", "ignore_missing": true}}]}`)
	defer node.Must(t, http.MethodDelete, "/_search/pipeline/"+index, nil)
	node.Must(t, http.MethodPut, "/"+index+"/_settings", `{"index.search.default_pipeline": "`+index+`"}`)
	expect("under a search pipeline", func(*http.Request, []byte) string { return "" })
}

func TestAnIndexWithoutAMappingHasNoChanges(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "new"
	node.Must(t, http.MethodPut, "/"+index, nil)
	node.Do(t, http.MethodDelete, "/"+index+"/_doc/absent", nil) // which takes a number
	if got, _ := changesOf(t, relayed(t, node, func(*http.Request, []byte) string { return "" }), index, 0); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}
