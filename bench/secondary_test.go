package bench

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

const oneOrder = " | where extra.order = 'o123' | fields id"

// indexed is a proxy with a secondary index on extra.order of one source.
type indexed struct {
	*Suite
	proxy *harness.Proxy
}

func newIndexed(s *Suite, source string) indexed {
	config := fmt.Sprintf("indexes: {prefix: %sown, interval: 20ms, documents_per_second: 0}", s.Node.Prefix(s.B))
	x := indexed{s, s.StartProxy(s.Node.URL, config)}
	x.proxy.Must(s.B, http.MethodPut, "/_pplproxy/indexes/orders", map[string]string{"source": source, "path": "extra.order"})
	x.catchUp(time.Second)
	return x
}

func (x indexed) catchUp(interval time.Duration) {
	for ; ; time.Sleep(interval) {
		status := x.proxy.Must(x.B, http.MethodGet, "/_pplproxy/indexes/orders", nil)
		if state := status.Get("state").Str; state == "failed" {
			x.B.Fatal(status.Body)
		} else if state == "ready" && status.Get("lag").Int() == 0 {
			return
		}
	}
}

// resting builds an index, and returns a proxy that uses it and looks for changes at the usual pace.
func resting(s *Suite, source string) harness.Endpoint {
	x := newIndexed(s, source)
	x.proxy.Kill()
	config, err := os.ReadFile(x.proxy.ConfigFile)
	if err != nil {
		s.B.Fatal(err)
	}
	proxy := s.StartProxy(s.Node.URL, strings.Replace(string(config), "20ms", "5s", 1))
	proxy.Must(s.B, http.MethodGet, "/_pplproxy/indexes", nil)
	return proxy.Endpoint
}

func BenchmarkSecondaryIndex(b *testing.B) {
	s := Setup(b)
	script := s.PPLAt("the script", s.Proxy.Endpoint, "source="+Logs+oneOrder)
	script.Slow = true
	pull := Side{Name: "pull", Slow: true, Run: func() Answer {
		var ids []string
		s.Scan(Logs, []string{"id", "extra.order"}, func(source gjson.Result) {
			if source.Get("extra.order").Str == "o123" {
				ids = append(ids, Row(source.Get("id")))
			}
		})
		return func() []string { return ids }
	}}
	s.Compare("selective unmapped filter, secondary index", 30, s.PPLAt("pplproxy", resting(s, Logs), "source="+Logs+oneOrder), pull, script).
		Faster("pull", 100).Faster("the script", 30)
}

func BenchmarkSecondaryIndexScale(b *testing.B) {
	s := Setup(b)
	large := s.Large()
	s.Compare("ten times the data: secondary index", 30,
		s.PPLAt("pplproxy", resting(s, large), "source="+large+oneOrder),
		s.PPLAt("a tenth of the data", resting(s, Logs), "source="+Logs+oneOrder),
	).AtMost("a tenth of the data", 2, 0)
}

// BenchmarkSecondaryCatchUp times the same changes to two sources, from the write
// until the lag is gone.
func BenchmarkSecondaryCatchUp(b *testing.B) {
	s := Setup(b)
	changing := func(name string, documents int) Side {
		const changes = 100 // each of inserts, updates and deletes
		index := s.Node.Prefix(b) + "logs"
		// An asynchronous translog would hold back the global checkpoint until a timer fires.
		logs := LogsIndex(index, documents)
		logs.Settings = strings.Replace(logs.Settings, `"async"`, `"request"`, 1)
		s.Ensure(logs)
		ids := s.Search(index, `{"size": 2000, "_source": false, "sort": ["session"]}`).Get("hits.hits.#._id").Array()
		x := newIndexed(s, index)
		return Side{Name: name, Run: func() Answer {
			var bulk strings.Builder
			order := fmt.Sprint("changed", len(ids))
			for i := range min(changes, len(ids)/2) {
				fmt.Fprintf(&bulk, "{\"index\":{}}\n%[1]s\n{\"index\":{\"_id\":%[2]s}}\n%[1]s\n{\"delete\":{\"_id\":%[3]s}}\n",
					`{"extra":{"order":"`+order+`"}}`, ids[2*i].Raw, ids[2*i+1].Raw)
			}
			ids = ids[min(2*changes, len(ids)):]
			s.Node.Must(b, http.MethodPost, "/"+index+"/_bulk", bulk.String())
			x.catchUp(20 * time.Millisecond)
			return func() []string {
				return s.PPLAt(name, x.proxy.Endpoint, "source="+index+" | where extra.order = '"+order+"' | stats count()").Run()()
			}
		}}
	}
	s.Compare("catching up with 300 changes, ten times the source", 5, changing("pplproxy", s.Docs/2), changing("a tenth of the source", s.Docs/20)).
		AtMost("a tenth of the source", 2, 0)
}
