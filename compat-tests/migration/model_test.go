package migration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func TestMoveUnderWrites(t *testing.T) {
	if os.Getenv("PPLPROXY_TEST_RESTARTS") == "" {
		t.Skip("it restarts nodes four times, so only make test-moves runs it")
	}
	old, fresh := harness.LaunchNode(t, harness.NodeOptions{Version: "2.19.1"}), harness.LaunchNode(t, harness.NodeOptions{})
	old.Await(t)
	fresh.Await(t)
	// The nodes must outlive their cleanups.
	c := clusters{old: old.Endpoint, new: fresh.Endpoint}
	t.Run("paused proxy", c.pausedProxy)
	t.Run("delayed packet", c.delayedPacket)
	t.Run("unreadable record", c.unreadableRecord)
	t.Run("shipper", c.shipper)
	t.Run("model", func(t *testing.T) { moveUnderWrites(t, old, fresh) })
}

// writer owns some ids, and so knows what each must hold.
type writer struct {
	random *rand.Rand
	name   string
	// model holds each document's count of increments, which is 0 if it does not exist.
	model map[string]int64
	// unsure has the counts that a document may hold after a write was cut off. It is not written again.
	unsure map[string][]int64
}

// step writes through one proxy, and reads through the other. An increment shows a write that was lost or made twice.
func (w *writer) step(index string, proxies [2]harness.Endpoint) error {
	var lines []string
	var id string
	passed := map[string][]int64{}
	for count := 1 + w.random.IntN(8); count > 0; {
		if id = fmt.Sprint(w.name, w.random.IntN(300)); w.unsure[id] != nil {
			continue
		}
		before := w.model[id]
		switch w.model[id]++; {
		case before == 0:
			lines = append(lines, fmt.Sprintf(`{"create":{"_id":%q}}`, id), `{"n":1}`)
		case w.random.IntN(3) == 0:
			lines, w.model[id] = append(lines, fmt.Sprintf(`{"delete":{"_id":%q}}`, id)), 0
		default:
			lines = append(lines, fmt.Sprintf(`{"update":{"_id":%q}}`, id), `{"script":"ctx._source.n++"}`)
		}
		passed[id], count = append(passed[id], before, w.model[id]), count-1
	}
	path, body := "/"+index+"/_bulk", strings.Join(lines, "\n")+"\n"
	if len(lines) == 2 && strings.Contains(lines[0], "update") {
		path, body = "/"+index+"/_update/"+id, lines[1]
	}
	first := w.random.IntN(2)
	if reply, err := proxies[first].Try(http.MethodPost, path, body); err != nil || reply.Status != http.StatusOK || reply.Get("errors").Bool() {
		maps.Copy(w.unsure, passed)
		return fmt.Errorf("%s: %w, %s", body, err, reply.Body)
	}
	if reply, err := proxies[1-first].Try(http.MethodGet, "/"+index+"/_doc/"+id, nil); err != nil || reply.Get("_source.n").Int() != w.model[id] {
		return fmt.Errorf("%s should be %d: %w, %s", id, w.model[id], err, reply.Body)
	}
	return nil
}

// moveUnderWrites has writers go on through each switch, where no request may fail. Between switches a proxy and a
// node are killed in the middle of their writes, and the writers wait until both are back.
func moveUnderWrites(t *testing.T, old, fresh *harness.OwnNode) {
	c := clusters{old: old.Endpoint, new: fresh.Endpoint}
	s := c.scene(t, "")
	index := s.prefix + "orders"
	s.must(c.old, "PUT /~orders", `{"settings":{"number_of_shards":3,"number_of_replicas":0}}`)
	start := func() *harness.Proxy { return harness.StartProxy(t, c.old.URL, "", "--cluster", "new="+c.new.URL) }
	proxies := [2]*harness.Proxy{s.proxy, start()}

	ctx, stop := context.WithCancel(t.Context())
	var writers []*writer
	var writing sync.WaitGroup
	var pause sync.RWMutex
	var steps atomic.Int64
	var isOutage atomic.Bool
	defer writing.Wait()
	defer stop()
	for seed := range uint64(3) {
		w := &writer{random: rand.New(rand.NewPCG(seed, 21)), name: fmt.Sprint("w", seed, "-"), model: map[string]int64{}, unsure: map[string][]int64{}}
		writers = append(writers, w)
		writing.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				pause.RLock()
				err := w.step(index, [2]harness.Endpoint{proxies[0].Endpoint, proxies[1].Endpoint})
				if err != nil && !isOutage.Load() {
					t.Error(err)
					stop()
				}
				pause.RUnlock()
				steps.Add(1)
			}
		})
	}
	writeAWhile := func() {
		before := steps.Load()
		harness.Eventually(t, "more writes", func() bool { return steps.Load() > before+100 || ctx.Err() != nil })
	}
	writeAWhile()
	s.must(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", `{"index":"~*","to":"new"}`)
	// The node that dies is the one that serves, except in the last stage.
	for stage, next := range []struct {
		node   *harness.OwnNode
		action string
	}{{old, "switch"}, {fresh, "revert"}, {fresh, "switch"}} {
		writeAWhile()
		func() {
			isOutage.Store(true)
			proxies[stage%2].Kill()
			next.node.Kill()
			pause.Lock()
			defer pause.Unlock()
			next.node.Restart(t)
			next.node.Must(t, http.MethodGet, "/_cluster/health?wait_for_status=yellow", nil)
			proxies[stage%2] = start()
			s.proxy = proxies[0]
			isOutage.Store(false)
		}()
		writeAWhile()
		s.must(proxies[stage%2].Endpoint, "POST /_pplproxy/moves/~m/"+next.action+"?timeout=2m", "")
	}
	writeAWhile()
	stop()
	writing.Wait()
	s.awaitEqual()
	if reason := s.awaitMove("switched").Get("reason").Str; strings.Contains(reason, "bypassed") {
		t.Errorf("no write went past the proxies, but: %s", reason)
	}

	s.must(s.proxy.Endpoint, "DELETE /_pplproxy/moves/~m", "")
	old.Kill()
	defer old.Restart(t) // for the cleanup
	s.proxy = start()
	s.expect(s.proxy.Endpoint, "GET /_pplproxy/health", "", "status", `"ok"`)
	s.expect(s.proxy.Endpoint, "GET /_cluster/health", "", "timed_out", "false")
	hits, want := s.must(s.proxy.Endpoint, "GET /~orders/_search?size=1000", "").Get("hits.hits"), 0
	for _, w := range writers {
		for id, n := range w.model {
			got := hits.Get(fmt.Sprintf("#(_id==%q)._source.n", id)).Int()
			if got != n && !slices.Contains(w.unsure[id], got) {
				t.Errorf("%s is %d, want %d or one of %v", id, got, n, w.unsure[id])
			}
			want += int(min(got, 1))
		}
	}
	s.rows("source=~orders | stats count()", fmt.Sprintf("[[%d]]", want))
}
