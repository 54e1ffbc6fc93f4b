package endpoint

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The relay says that a point in time has 100 shards, and stalls the pages of one caller.
func TestAWideExportLeavesContextsForOthers(t *testing.T) {
	f := newFixture(t)
	target, err := url.Parse(f.node.URL)
	check(t, err)
	relay, total := httputil.NewSingleHostReverseProxy(target), regexp.MustCompile(`"total":\d+`)
	stalled, resume := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled) })
	relay.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == "POST" && strings.HasSuffix(r.Request.URL.Path, "/point_in_time") {
			body, _ := io.ReadAll(r.Body)
			text := total.ReplaceAllString(string(body), `"total":100`)
			r.Body = io.NopCloser(strings.NewReader(text))
			r.Header.Set("Content-Length", strconv.Itoa(len(text)))
		} else if r.Request.URL.Path == "/_search" && r.Request.Header.Get("Authorization") == "ann" {
			stall()
			<-resume
		}
		return nil
	}
	server := httptest.NewServer(relay)
	t.Cleanup(server.Close)
	proxy := f.proxy(t, server.URL, "page_size: 2")
	var export sync.WaitGroup
	defer export.Wait()
	defer close(resume)
	export.Go(func() {
		_, _ = proxy.With("Authorization", "ann").Try("POST", ppl+"?format=csv&export=true", map[string]string{"query": f.query("")})
	})
	<-stalled
	reply := proxy.With("Authorization", "bob").PPL(t, f.query("| fields id"))
	equal(t, "another's scan", reply.Get("datarows|@ugly").Raw+reply.Get("warnings").Raw, "[[1],[2],[3],[4]]")
}

func TestColumnsFromDataStayInTheBudget(t *testing.T) {
	f := newFixture(t)
	var documents []string
	for i := range 1000 {
		documents = append(documents, fmt.Sprintf(`{"line": "k%d=1", "body": "{\"k%d\": 1}"}`, i, i))
	}
	f.node.Load(t, f.prefix+"keys", 1, "", documents)
	proxy := f.proxy(t, f.node.URL, "limits: {memory: 16MiB}")
	for _, command := range []string{"extract field=line", "spath input=body | fields k*"} {
		query := "source=" + f.prefix + "keys | " + command
		refused(t, proxy.PPL(t, query), 400, "1000 different names")
		refused(t, proxy.PPL(t, query, "format=csv&export=true"), 400, "1000 different names")
		equal(t, "fewer rows", proxy.PPL(t, query+" | head 100").Get("size").Int(), 100)
	}
}
