package compat

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"pplproxy/compat-tests/harness"
)

var onElasticsearch = flag.Bool("elasticsearch", false,
	"the node is an Elasticsearch without modules: check answers, but not what was pushed, which may need Painless")

var moduleType = regexp.MustCompile(`"(scaled_float", "scaling_factor": \d+|unsigned_long")`)

// withCoreTypes replaces the field types that come in modules.
func withCoreTypes(mapping string) string {
	return moduleType.ReplaceAllStringFunc(mapping, func(found string) string {
		if strings.Contains(found, "long") {
			return `"long"`
		}
		return `"double"`
	})
}

// withSortedMembers hides the order of an object's members, which OpenSearch changes
// when it filters _source and Elasticsearch does not.
func withSortedMembers(answer string) string {
	lines := strings.Split(strings.TrimSpace(answer), "\n")
	for i, line := range lines {
		cells := strings.Split(line, " | ")
		for j, cell := range cells {
			if gjson.Valid(cell) {
				cells[j] = string(pretty.Ugly(pretty.PrettyOptions([]byte(cell), &pretty.Options{SortKeys: true})))
			}
		}
		lines[i] = strings.Join(cells, " | ")
	}
	return strings.Join(lines, "\n")
}

func TestElasticsearchPagesInAPointInTime(t *testing.T) {
	if !*onElasticsearch {
		t.Skip("run make test-elasticsearch")
	}
	node := harness.Node(t)
	index := node.Prefix(t) + "numbers"
	var documents []string
	for n := range 50 {
		documents = append(documents, fmt.Sprintf(`{"n":%d}`, n))
	}
	node.Load(t, index, 3, "", documents)
	var sent sync.Map
	target, _ := url.Parse(node.URL)
	watched := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		sent.Store(r.In.Method+" "+r.In.URL.Path, true)
	}})
	defer watched.Close()
	proxy := harness.StartProxy(t, watched.URL, "page_size: 4")
	sum := func() string {
		return proxy.PPL(t, "source="+index+" | stats count(), sum(n)", "pushdown=false").Get("datarows|@ugly").Raw
	}
	if got := sum(); got != "[[50,1225]]" {
		t.Errorf("got %s", got)
	}
	node.AwaitClosedContexts(t, index)
	for request, want := range map[string]bool{"POST /" + index + "/_pit": true, "DELETE /_pit": true, "POST /_search/scroll": false} {
		if _, got := sent.Load(request); got != want {
			t.Errorf("whether %s was sent: %t", request, got)
		}
	}
	count := func(want string) (isHit bool) {
		reply := proxy.PPL(t, "source="+index+" | stats count()")
		if reply.Get("datarows|@ugly").Raw != want {
			t.Errorf("want %s: %s", want, reply.Body)
		}
		return strings.HasPrefix(reply.Header.Get("Cache-Status"), "pplproxy; hit")
	}
	for runs := 1; !count("[[50]]"); runs++ {
		if runs == 5 {
			t.Fatal("the answer never comes from the cache")
		}
	}
	proxy.Must(t, http.MethodPost, "/"+index+"/_doc?refresh=true", `{"n":0}`)
	if count("[[51]]") {
		t.Error("the cache did not notice a write")
	}
	output, err := exec.Command(harness.Binary(t), "verify", "--from", node.URL, "--to", proxy.URL, index).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "51 equal") {
		t.Errorf("verify: %v: %s", err, output)
	}
}

func TestElasticsearchKeywordsThatDifferFromTheirMapping(t *testing.T) {
	if !*onElasticsearch {
		t.Skip("run make test-elasticsearch")
	}
	node := harness.Node(t)
	const keyword = `"properties": {"k": {"type": "keyword"}}`
	for _, definition := range []string{
		`{"settings": {"mapping.ignore_above": 3}, "mappings": {` + keyword + `}}`,
		`{"mappings": {"runtime": {"k": {"type": "long"}}, ` + keyword + `}}`,
	} {
		index := node.Prefix(t) + "v1.keys"
		node.Must(t, http.MethodPut, "/"+index, definition)
		node.Must(t, http.MethodPost, "/"+index+"/_bulk?refresh", "{\"index\":{}}\n{\"k\":\"a\"}\n{\"index\":{}}\n{\"k\":\"long\"}\n")
		reply := harness.StartProxy(t, node.URL, "").PPL(t, "source="+index+" | stats count() by k")
		if reply.Get("datarows").Raw != `[[1,"a"],[1,"long"]]` {
			t.Errorf("%s: %s", definition, reply.Body)
		}
	}
}
