// Package gaps tests that no answer trusts the index where it lacks values, and what finding that out costs.
package gaps

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// cost is what the callers' requests took.
type cost struct {
	searches int
	// looked counts the documents that were looked at for a proof, and scripts the requests that may read _source.
	looked, scripts int64
}

// fixture is a node behind a relay that counts requests, and gives some callers fewer rights.
type fixture struct {
	*testing.T
	node, proxy      harness.Endpoint
	upstream, prefix string

	mu    sync.Mutex
	spent cost
	// hook, if set, is called before each request that holds the text hooked.
	hook   func(*http.Request)
	hooked string
}

// rights are the routes of the stock roles ppl_full_access and readall, and of two callers who have no point in time.
var rights = map[string]*regexp.Regexp{
	"plugin":   regexp.MustCompile(`/_(search(/.*)?|mapping|settings)$|^/_plugins`),
	"scroller": regexp.MustCompile(`/_(search(/scroll.*)?|mapping|settings)$|^/_plugins`),
	"searcher": regexp.MustCompile(`/_(search|mapping|settings)$|^/_plugins`),
	"readall":  regexp.MustCompile(`/_(search(/.*)?|mapping/field/.*|field_caps|resolve/.*)$|^/_plugins`),
}

func (f *fixture) relay(node *httputil.ReverseProxy) http.Handler {
	node.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	node.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, count := range gjson.GetBytes(body, "aggregations.indices.buckets.#.looked.numbers.count").Array() {
			f.spent.looked += count.Int()
		}
		return err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if allowed := rights[r.Header.Get("Authorization")]; allowed != nil && !allowed.MatchString(r.URL.Path) {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions"}, "status": 403}`, http.StatusForbidden)
			return
		}
		f.mu.Lock()
		if strings.HasSuffix(r.URL.Path, "/_search") {
			f.spent.searches++
			f.Logf("%s %.200s", r.URL.Path, body)
		}
		if bytes.Contains(body, []byte("params._source")) {
			f.spent.scripts++
		}
		hook, hooked := f.hook, f.hooked
		f.mu.Unlock()
		if hook != nil && bytes.Contains(body, []byte(hooked)) {
			hook(r)
		}
		r.Header.Del("Authorization")
		r.Header.Del("Accept-Encoding")
		node.ServeHTTP(w, r)
	})
}

func setUp(t *testing.T, caller string) *fixture {
	node := harness.Node(t)
	return setUpOn(t, node, node.Prefix(t), caller)
}

func setUpOn(t *testing.T, node harness.Endpoint, prefix, caller string) *fixture {
	f := &fixture{T: t, node: node, prefix: prefix}
	address, _ := url.Parse(f.node.URL)
	server := httptest.NewServer(f.relay(httputil.NewSingleHostReverseProxy(address)))
	t.Cleanup(server.Close)
	f.upstream = server.URL
	f.start(caller, "")
	return f
}

// start puts a new proxy, which remembers nothing, in the place of the last.
func (f *fixture) start(caller, config string) {
	config += f.named("\nsettings_index: ~settings\nlimits.proof_index: ~proofs")
	f.proxy = harness.StartProxy(f, f.upstream, config).With("Authorization", caller).Uncached()
}

func forEachCaller(t *testing.T, test func(*fixture)) {
	for _, caller := range []string{"admin", "plugin", "readall"} {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			test(setUp(t, caller))
		})
	}
}

// named puts the prefix of index names in the place of ~.
func (f *fixture) named(text string) string { return strings.ReplaceAll(text, "~", f.prefix) }

func (f *fixture) direct(method, path, body string) {
	f.Helper()
	f.node.Must(f, method, f.named(path), f.named(body))
}

func (f *fixture) create(index string, shards int, mappings string) {
	f.Helper()
	f.node.Load(f, f.named(index), shards, mappings, nil)
}

// write adds so many copies of a document, in which # is a running number.
func (f *fixture) write(index string, copies int, document string) {
	f.Helper()
	var bulk strings.Builder
	for i := range copies {
		bulk.WriteString("{\"index\": {}}\n" + strings.ReplaceAll(document, "#", fmt.Sprint(i)) + "\n")
	}
	if reply := f.node.Must(f, http.MethodPost, f.named("/"+index+"/_bulk?refresh=true"), bulk.String()); reply.Get("errors").Bool() {
		f.Fatalf("%.500s", reply.Body)
	}
}

// expect checks the rows of a query, and returns what it cost.
func (f *fixture) expect(query, rows string, params ...string) (spent cost) {
	f.Helper()
	f.takeCost()
	reply := f.proxy.PPL(f, f.named(query), params...)
	if got := reply.Get("datarows|@ugly").Raw; got != rows || reply.Get("warnings").Exists() {
		f.Errorf("%s %v\n got: %.600s\nwant: %s", query, params, reply.Body, rows)
	}
	return f.takeCost()
}

func (f *fixture) before(text string, hook func(*http.Request)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
	f.hooked = text
}

func (f *fixture) takeCost() cost {
	f.mu.Lock()
	defer f.mu.Unlock()
	spent := f.spent
	f.spent = cost{}
	return spent
}

// expectLooks is expect for a query that should look at just so many documents.
func (f *fixture) expectLooks(documents int64, query, rows string) {
	f.Helper()
	if spent := f.expect(query, rows); spent.looked != documents {
		f.Errorf("%s looked at %d documents, want %d", query, spent.looked, documents)
	}
}

const tagged = `{"properties": {"tag": {"type": "keyword", "ignore_above": 5}, "other": {"type": "keyword", "ignore_above": 5}}}`
