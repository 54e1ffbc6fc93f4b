//go:build clients

// Package esclient runs the real go-elasticsearch client against OpenSearch, through
// the proxy. It is behind a tag because the client takes minutes to compile.
package esclient

import (
	"io"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v8"
	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

func TestIndexBulkAndSearch(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "orders"
	connect := func(flags ...string) elasticsearch.Config {
		return elasticsearch.Config{Addresses: []string{harness.StartProxy(t, node.URL, "", flags...).URL}, EnableCompatibilityMode: true}
	}
	config := connect("--elasticsearch-clients")
	client, err := elasticsearch.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	must := func(response *esapi.Response, err error) gjson.Result {
		t.Helper()
		if err != nil || response.IsError() {
			t.Fatal(response, err)
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return gjson.ParseBytes(body)
	}
	must(client.Index(index, strings.NewReader(`{"price":1}`)))
	bulk := must(client.Bulk(strings.NewReader(strings.Repeat("{\"index\":{}}\n{\"price\":2}\n", 3)), client.Bulk.WithIndex(index), client.Bulk.WithRefresh("true")))
	found := must(client.Search(client.Search.WithIndex(index), client.Search.WithBody(strings.NewReader(`{"query":{"term":{"price":2}}}`))))
	if bulk.Get("errors").Bool() || found.Get("hits.total.value").Int() != 3 {
		t.Errorf("bulk: %s\nsearch: %s", bulk, found)
	}

	typed, err := elasticsearch.NewTypedClient(config)
	if err != nil {
		t.Fatal(err)
	}
	if all, err := typed.Search().Index(index).Do(t.Context()); err != nil || len(all.Hits.Hits) != 4 {
		t.Errorf("the typed client's search: %v, %v", all, err)
	}

	config = connect()
	config.EnableCompatibilityMode = false
	if client, err = elasticsearch.NewClient(config); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Info(); err == nil || !strings.Contains(err.Error(), "not Elasticsearch") {
		t.Errorf("without the mode: %v", err)
	}
}
