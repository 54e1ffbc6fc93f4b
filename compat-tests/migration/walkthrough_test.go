package migration

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// walkthrough runs the blocks of the manual's walkthrough, in order.
func (c clusters) walkthrough(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", "migration.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, steps, _ := strings.Cut(string(page), "## Walkthrough")
	steps, _, _ = strings.Cut(steps, "\n## ")
	index, dir := c.prefix(t)+"orders", t.TempDir()
	var orders []string
	for n := range 600 {
		orders = append(orders, fmt.Sprintf(`{"n":%d,"shop":"s%d"}`, n, n%2))
	}
	c.old.Load(t, index, 2, `{"properties":{"n":{"type":"long"},"shop":{"type":"keyword"}}}`, orders)
	blocks := fenced.FindAllStringSubmatch(strings.NewReplacer(
		"http://old:9200", c.old.URL, "http://new:9200", c.new.URL, "orders", index, "reads.capture", filepath.Join(dir, "reads.capture"),
		"http://localhost:9202", harness.StartProxy(t, c.old.URL, "").URL, "http://localhost:9203", harness.StartProxy(t, c.new.URL, "").URL,
	).Replace(steps), -1)

	config := blocks[0][2]
	proxy := harness.StartProxy(t, c.old.URL, config) // as the second block does
	readAWhile := keepReading(t, proxy.Endpoint, index)
	uuid := func(at harness.Endpoint) string {
		return at.Must(t, http.MethodGet, "/"+index+"/_settings", nil).Get("*.settings.index.uuid").Str
	}
	var onOld []bool
	for _, block := range blocks[2:] {
		readAWhile()
		if block[1] == "yaml" {
			rewrite(t, proxy, config+block[2], "routes reloaded")
			harness.Eventually(t, "shadowed reads", func() bool {
				route := proxy.Must(t, http.MethodGet, "/_pplproxy/routes", nil).Get("routes.0")
				if route.Get("shadowed.different").Exists() || route.Get("shadowed.failed").Exists() {
					t.Fatalf("%s\n%s", route, proxy.Log(t))
				}
				return route.Get("shadowed.same").Int() >= 10
			})
			continue
		}
		shell := exec.Command("bash", "-eo", "pipefail", "-c", `pplproxy() { "$PPLPROXY_TEST_BINARY" "$@"; }`+"\n"+strings.ReplaceAll(block[2], "http://localhost:9201", proxy.URL))
		shell.Dir, shell.Env = dir, append(os.Environ(), "no_proxy=127.0.0.1")
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", block[2], err, output)
		}
		onOld = append(onOld, uuid(proxy.Endpoint) == uuid(c.old))
	}
	readAWhile()
	if !slices.Equal(onOld, []bool{true, true, true, true, false, true, false}) {
		t.Errorf("whether the old cluster answered after each step: %v", onOld)
	}
}

// keepReading checks reads of each kind until the test ends. What it returns waits
// for some more of each.
func keepReading(t *testing.T, proxy harness.Endpoint, index string) func() {
	reads := []struct{ path, body, member, want string }{
		{"/_plugins/_ppl", `{"query":"source=` + index + ` | stats count(), sum(n) by shop"}`, "datarows|@ugly", `[[300,89700,"s0"],[300,90000,"s1"]]`},
		{"/" + index + "/_search", `{"size":2,"sort":[{"n":"desc"}]}`, "[hits.total.value,hits.hits.#._id]", `[600,["600","599"]]`},
		{"/" + index + "/_mget", `{"ids":["7","1"]}`, "docs.#._source.n", `[6,0]`},
	}
	ctx, stop := context.WithCancel(context.Background())
	var readers sync.WaitGroup
	t.Cleanup(func() {
		stop()
		readers.Wait()
	})
	counts := make([]atomic.Int64, len(reads))
	for i, read := range reads {
		readers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if reply, err := proxy.Try(http.MethodPost, read.path, read.body); err != nil || reply.Get(read.member).Raw != read.want {
					t.Errorf("%s: %v, %s", read.path, err, reply.Body)
					stop()
				}
				counts[i].Add(1)
			}
		})
	}
	return func() {
		for i := range counts {
			before := counts[i].Load()
			harness.Eventually(t, "more reads", func() bool { return counts[i].Load() >= before+3 || ctx.Err() != nil })
		}
		if ctx.Err() != nil {
			t.FailNow()
		}
	}
}
