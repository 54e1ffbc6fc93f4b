package tables

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

const summed = byLSN + `"aggregate", "table.merge-engine.aggregate.n": "sum"`

var rankedEngines = map[string]string{"version": byLSN + `"version"`, "aggregate": summed}

func eachRankedEngine(t *testing.T, more string, test func(f *fixture)) {
	for engine, properties := range rankedEngines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(withStream(t, properties+more))
		})
	}
}

// reopen makes the node forget its own record of deletes, as a restart does.
func (f *fixture) reopen() {
	f.node.Must(f, http.MethodPost, "/"+f.index+"/_close", nil)
	f.node.Must(f, http.MethodPost, "/"+f.index+"/_open", nil)
	f.node.Must(f, http.MethodGet, "/_cluster/health/"+f.index+"?wait_for_status=yellow", nil)
}

// relayed returns a proxy whose requests to the node first pass intercept, which reports whether it has answered.
func (f *fixture) relayed(intercept func(w http.ResponseWriter, r *http.Request, body string) bool) harness.Endpoint {
	node, _ := url.Parse(f.node.URL)
	onward := httputil.NewSingleHostReverseProxy(node)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !intercept(w, r, string(body)) {
			onward.ServeHTTP(w, r)
		}
	}))
	f.Cleanup(relay.Close)
	return harness.StartProxy(f, relay.URL, "", "--tables", f.prefix+"t*").Endpoint
}

func TestDeletesOutlastTheNodesMemory(t *testing.T) {
	f := withStream(t, byLSN+`"version"`)
	f.write("created created created created",
		`{"id":"row","lsn":5}`, `{"id":"id","lsn":5}`, `{"id":"query","lsn":5}`, `{"id":"kept","lsn":5}`)
	f.write("deleted not_found", `{"id":"row","lsn":9,"__deleted":true}`, `{"id":"early","lsn":9,"__deleted":true}`)
	f.proxy.Must(t, http.MethodDelete, "/"+f.index+"/_doc/id?refresh=true", nil)
	f.node.Must(t, http.MethodPost, "/"+f.index+"/_refresh", nil)
	reply := f.proxy.Must(t, http.MethodPost, "/"+f.index+"/_delete_by_query?refresh", `{"query":{"term":{"id":"query"}}}`)
	if reply.Get("deleted").Int() != 1 {
		t.Errorf("the delete by query gives %s", reply.Body)
	}
	f.reopen()
	f.proxy = f.startProxy()
	f.write("noop noop noop noop", `{"id":"row","lsn":8}`, `{"id":"early","lsn":8}`, `{"id":"id","lsn":4}`, `{"id":"query","lsn":4}`)
	f.expect("fields id", `[["kept"]]`)
	f.write("created created created", `{"id":"row","lsn":9}`, `{"id":"id","lsn":6}`, `{"id":"query","lsn":6}`)

	f.proxy.Must(t, http.MethodDelete, "/"+f.index, nil)
	f.proxy.Must(t, http.MethodPut, "/"+f.index, `{"settings": {`+byLSN+`"version"}, "mappings": `+streamColumns+`}`)
	f.write("created", `{"id":"early","lsn":1}`)
}

func TestDeleteByQueryOnAVersionTable(t *testing.T) {
	f := withStream(t, byLSN+`"version"`)
	for i := range 7 {
		f.send(f.proxy, index, fmt.Sprintf(`{"id":"%d","lsn":1,"n":%[1]d}`, i))
	}
	path := "/" + f.index + "/_delete_by_query?refresh=true"
	for _, c := range []struct{ params, body, want string }{
		{"&scroll_size=2&max_docs=3", `{"query":{"range":{"n":{"gte":2}}}}`, "[3,2]"}, {"&q=n:>=2", "", "[2,1]"}, {"&q=n:9", "", "[0,0]"},
	} {
		if reply := f.proxy.Must(t, http.MethodPost, path+c.params, c.body); reply.Get("[deleted,batches]").Raw != c.want {
			t.Errorf("%s gives %s", c.params, reply.Body)
		}
	}
	f.refused(http.MethodPost, path, "{}", "needs a query")
	f.refused(http.MethodPost, path+"&wait_for_completion=false&q=*", "", "wait_for_completion")
	f.expect("sort n | fields n", "[[0],[1]]")
}

func TestADeleteEndsWithTheRetention(t *testing.T) {
	eachRankedEngine(t, "", func(f *fixture) {
		f.send(f.proxy, index, `{"id":"a","lsn":9,"__deleted":true}`)
		f.reopen()
		f.proxy.Must(f, http.MethodPut, "/"+f.index+"/_settings", `{"table.delete.retention": "1ms"}`)
		time.Sleep(5 * time.Millisecond)
		f.write("created", `{"id":"a","lsn":2}`)
		// The earlier, higher delete must not hide this one.
		f.write("deleted", `{"id":"a","lsn":4,"__deleted":true}`)
		f.proxy.Must(f, http.MethodPut, "/"+f.index+"/_settings", `{"table.delete.retention": "1h"}`)
		f.reopen()
		f.write("noop created", `{"id":"a","lsn":3}`, `{"id":"a","lsn":5}`)
	})
}

func TestOldDeletesArePurged(t *testing.T) {
	f := withStream(t, byLSN+`"version", "table.delete.retention": "1ms"`)
	f.send(f.proxy, index, `{"id":"a","lsn":9,"__deleted":true}`, index, `{"id":"b","lsn":9,"__deleted":true}`)
	uuid := f.node.Must(t, http.MethodGet, "/"+f.index+"/_settings", nil).Get("*.settings.index.uuid").Str
	expectKept := func(want int64) {
		t.Helper()
		f.node.Must(t, http.MethodPost, "/.pplproxy-deletes/_refresh", nil)
		query := `{"query": {"bool": {"filter": [{"term": {"table": "` + uuid + `"}}, {"exists": {"field": "at"}}]}}}`
		if got := f.node.Must(t, http.MethodPost, "/.pplproxy-deletes/_count", query).Get("count").Int(); got != want {
			t.Errorf("%d deletes are kept, want %d", got, want)
		}
	}
	expectKept(2)
	f.send(f.startProxy(), index, `{"id":"c","lsn":9,"__deleted":true}`) // a proxy purges at its first delete
	expectKept(1)
}

// The rows have been looked up when a delete and a restart overtake them.
func TestRowsThatADeleteOvertakes(t *testing.T) {
	for name, stored := range map[string]string{"new key": "other", "stored key": "a"} {
		t.Run(name, func(t *testing.T) {
			eachRankedEngine(t, "", func(f *fixture) {
				f.write("created", `{"id":"`+stored+`","lsn":1,"n":1000}`)
				var once atomic.Bool
				slow := f.relayed(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
					if r.URL.Path == "/"+f.index+"/_bulk" && once.CompareAndSwap(false, true) {
						f.send(f.proxy, index, `{"id":"a","lsn":3,"__deleted":true}`, index, `{"id":"b","lsn":3,"__deleted":true}`)
						f.reopen()
					}
					return false
				})
				f.send(slow, index, `{"id":"a","lsn":2,"n":100}`, index, `{"id":"a","lsn":4,"n":5}`, index, `{"id":"b","lsn":2,"n":1}`)
				f.expect("where id != 'other' | fields id, n", `[["a",5]]`)
			})
		})
	}
}

func TestWhatTombstonesCannotConfirmFails(t *testing.T) {
	eachRankedEngine(t, "", func(f *fixture) {
		var failing atomic.Value
		failing.Store("/.pplproxy-deletes/_bulk")
		proxy := f.relayed(func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.URL.Path == failing.Load() {
				http.Error(w, `{"error":{"type":"exception","reason":"injected"}}`, http.StatusInternalServerError)
			}
			return r.URL.Path == failing.Load()
		})
		for _, row := range []string{`{"id":"a","lsn":3,"__deleted":true}`, `{"id":"a","lsn":1}`} {
			if reply := proxy.Do(f, http.MethodPost, "/"+f.index+"/_doc", row); reply.Status != 503 || !strings.Contains(reply.Body, "injected") {
				f.Errorf("%s gives %d %s", row, reply.Status, reply.Body)
			}
			failing.Store("/.pplproxy-deletes/_mget")
		}
		f.expect("stats count()", "[[0]]")
	})
}

func TestAFailedAliasListingLetsNoRowInUnmerged(t *testing.T) {
	f := withStream(t, byLSN+`"version"`)
	alias := f.prefix + "current"
	f.node.Must(t, http.MethodPut, "/"+f.index+"/_alias/"+alias, nil)
	proxy := f.relayed(func(w http.ResponseWriter, r *http.Request, _ string) bool {
		isListing := strings.HasSuffix(r.URL.Path, "*/_alias")
		if isListing {
			http.Error(w, `{"error":{"type":"exception","reason":"injected"}}`, http.StatusInternalServerError)
		}
		return isListing
	})
	reply := proxy.Must(t, http.MethodPost, "/"+alias+"/_bulk", bulkOf(`{"id":"a","lsn":2}`, `{"id":"a","lsn":1}`))
	if outcomes(reply) != "created noop" {
		t.Errorf("got %s", reply.Body)
	}
	proxy.Must(t, http.MethodPost, "/"+f.prefix+"plain/_doc", `{"n":1}`)
}

func TestASinksDeleteCarriesItsOffset(t *testing.T) {
	eachRankedEngine(t, "", func(f *fixture) {
		const (
			row      = `{"index":{"_id":"a","version":7,"version_type":"external"}}` + "\n" + `{"id":"a","lsn":5000,"n":1}` + "\n"
			deletion = `{"delete":{"_id":"a","version":8,"version_type":"external"}}` + "\n"
		)
		for _, body := range []string{row + deletion, deletion} {
			reply := f.proxy.Do(f, http.MethodPost, "/"+f.index+"/_bulk", body)
			if !strings.HasSuffix(outcomes(reply), "400") || !strings.Contains(reply.Body, "table.external-version") {
				f.Errorf("an undeclared offset gives %s", reply.Body)
			}
		}
		f.refused(http.MethodPut, "/"+f.index+"/_settings", `{"table.external-version": "epoch_millis"}`, "column, offset")
		f.proxy.Must(f, http.MethodPut, "/"+f.index+"/_settings", `{"table.external-version": "offset"}`)
		if reply := f.proxy.Do(f, http.MethodPost, "/"+f.index+"/_bulk", deletion); outcomes(reply) != "deleted" {
			f.Errorf("a declared offset gives %s", reply.Body)
		}
		// Debezium follows each delete with an empty record, which the sink sends as a second one.
		f.proxy.Must(f, http.MethodPut, "/"+f.index+"/_settings", `{"table.external-version": ""}`)
		f.send(f.proxy, index, `{"id":"a","lsn":6000}`, index, `{"id":"a","lsn":6001,"__deleted":true}`, strings.TrimSpace(deletion))
		f.expect("stats count()", "[[0]]")
	})
}

func TestTheUnitOfAnExternalVersionIsDeclared(t *testing.T) {
	const day = 86_400 // 02/01/1970, whose microseconds look like milliseconds
	f := withTable(t, strings.Replace(byVersion, `"ts"`, `"at"`, 1))
	remove := func(id int, version int64) string {
		action := fmt.Sprintf(`{"delete":{"_id":"%d","version":%d,"version_type":"external"}}`+"\n", id, version)
		return outcomes(f.proxy.Do(t, http.MethodPost, "/"+f.index+"/_bulk", action))
	}
	if got := remove(0, time.Now().UnixMicro()); got != "400" {
		t.Errorf("undeclared microseconds give %s", got)
	}
	for unit, perSecond := range map[string]int{"epoch_second": 1, "epoch_millis": 1e3, "epoch_micros": 1e6, "epoch_nanos": 1e9} {
		f.proxy.Must(t, http.MethodPut, "/"+f.index+"/_settings", `{"index": {"table.external-version": "`+unit+`"}}`)
		f.write("created", fmt.Sprintf(`{"id":%d,"at":"02/01/1970"}`, perSecond))
		if got := remove(perSecond, int64(day*perSecond-1)) + " " + remove(perSecond, int64(day*perSecond)); got != "noop deleted" {
			t.Errorf("%s gives %s", unit, got)
		}
	}
}
