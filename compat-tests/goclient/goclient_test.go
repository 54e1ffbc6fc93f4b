// Package goclient runs the real opensearch-go client through the proxy.
package goclient

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"pplproxy/compat-tests/harness"
)

func must[T any](result T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestOrdinaryWorkAndPPL(t *testing.T) {
	node, ctx := harness.Node(t), t.Context()
	index := node.Prefix(t) + "orders"
	client := must(opensearchapi.NewClient(opensearchapi.Config{Client: opensearch.Config{
		Addresses: []string{harness.StartProxy(t, node.URL, "").URL}, CompressRequestBody: true, DiscoverNodesOnStart: new(false),
	}}))(t)

	must(client.Indices.Create(ctx, opensearchapi.IndicesCreateReq{Index: index}))(t)
	bulk := must(client.Bulk(ctx, opensearchapi.BulkReq{
		Index: index, Params: opensearchapi.BulkParams{Refresh: "true"},
		Body: strings.NewReader(strings.Repeat(`{"index": {}}`+"\n"+`{"price": 2}`+"\n", 25)),
	}))(t)
	if bulk.Errors || len(bulk.Items) != 25 {
		t.Fatalf("bulk: %+v", bulk)
	}

	search := must(client.Search(ctx, &opensearchapi.SearchReq{
		Indices: []string{index}, Params: opensearchapi.SearchParams{Scroll: time.Minute, Size: new(10)},
	}))(t)
	read := 0
	for hits := len(search.Hits.Hits); hits > 0; {
		read += hits
		hits = len(must(client.Scroll.Get(ctx, opensearchapi.ScrollGetReq{
			ScrollID: *search.ScrollID, Params: opensearchapi.ScrollGetParams{Scroll: time.Minute},
		}))(t).Hits.Hits)
	}
	must(client.Scroll.Delete(ctx, opensearchapi.ScrollDeleteReq{ScrollIDs: []string{*search.ScrollID}}))(t)
	if read != 25 {
		t.Errorf("scrolled over %d documents", read)
	}

	_, err := client.Indices.Create(ctx, opensearchapi.IndicesCreateReq{Index: index})
	if failure, ok := errors.AsType[*opensearch.StructError](err); !ok || failure.Err.Type != "resource_already_exists_exception" {
		t.Errorf("creating twice: %v", err)
	}

	// The client has no PPL calls, so its users build the request.
	ppl := func(query string) *http.Response {
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, "/_plugins/_ppl", strings.NewReader(`{"query": "`+query+`"}`)))(t)
		request.Header.Set("Content-Type", "application/json")
		response := must(client.Client.Stream(request))(t)
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	var answer struct{ Datarows [][]int }
	if err := json.NewDecoder(ppl("source=" + index + " | stats sum(price)").Body).Decode(&answer); err != nil || len(answer.Datarows) != 1 || answer.Datarows[0][0] != 50 {
		t.Errorf("PPL: %v, %v", answer, err)
	}
	response := ppl("source=" + index + " | fields prise")
	err = opensearch.ParseError(&opensearch.Response{StatusCode: response.StatusCode, Header: response.Header, Body: response.Body})
	if failure, ok := errors.AsType[*opensearch.StructError](err); !ok || failure.Status != 400 || !strings.Contains(failure.Err.Reason, "prise") {
		t.Errorf("a PPL error: %v", err)
	}
}
