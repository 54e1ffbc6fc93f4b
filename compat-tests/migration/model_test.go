package migration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// writer owns some ids, and so knows what each must hold.
type writer struct {
	random *rand.Rand
	name   string
	// model holds each document's count of increments.
	model map[string]int64
}

// step writes through one proxy, and reads through the other. An increment shows a write that was lost or made twice.
func (w *writer) step(index string, proxies [2]harness.Endpoint) error {
	var lines []string
	var id string
	for range 1 + w.random.IntN(8) {
		id = fmt.Sprint(w.name, w.random.IntN(300))
		switch _, exists := w.model[id]; {
		case exists && w.random.IntN(3) == 0:
			lines = append(lines, fmt.Sprintf(`{"delete":{"_id":%q}}`, id))
			delete(w.model, id)
		case exists:
			lines = append(lines, fmt.Sprintf(`{"update":{"_id":%q}}`, id), `{"script":"ctx._source.n++"}`)
			w.model[id]++
		default:
			lines = append(lines, fmt.Sprintf(`{"create":{"_id":%q}}`, id), `{"n":1}`)
			w.model[id] = 1
		}
	}
	path, body := "/"+index+"/_bulk", strings.Join(lines, "\n")+"\n"
	if len(lines) == 2 && strings.Contains(lines[0], "update") {
		path, body = "/"+index+"/_update/"+id, lines[1]
	}
	first := w.random.IntN(2)
	if reply, err := proxies[first].Try(http.MethodPost, path, body); err != nil || reply.Status != http.StatusOK || reply.Get("errors").Bool() {
		return fmt.Errorf("%s: %w, %s", body, err, reply.Body)
	}
	if reply, err := proxies[1-first].Try(http.MethodGet, "/"+index+"/_doc/"+id, nil); err != nil || reply.Get("_source.n").Int() != w.model[id] {
		return fmt.Errorf("%s should be %d: %w, %s", id, w.model[id], err, reply.Body)
	}
	return nil
}

// moveUnderWrites has writers go on through each switch. Between them a proxy is killed and the old node restarted;
// the writers pause only for that moment, since no one can know the fate of a write that was cut off.
func moveUnderWrites(t *testing.T, old *harness.OwnNode, c clusters) {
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
	defer writing.Wait()
	defer stop()
	for seed := range uint64(3) {
		w := &writer{random: rand.New(rand.NewPCG(seed, 21)), name: fmt.Sprint("w", seed, "-"), model: map[string]int64{}}
		writers = append(writers, w)
		writing.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				pause.RLock()
				err := w.step(index, [2]harness.Endpoint{proxies[0].Endpoint, proxies[1].Endpoint})
				pause.RUnlock()
				steps.Add(1)
				if err != nil {
					t.Error(err)
					stop()
				}
			}
		})
	}
	writeAWhile := func() {
		before := steps.Load()
		await(t, "more writes", func() bool { return steps.Load() > before+100 || ctx.Err() != nil })
	}
	writeAWhile()
	s.must(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", `{"index":"~*","to":"new"}`)
	for stage, action := range []string{"switch", "revert", "switch"} {
		writeAWhile()
		func() {
			pause.Lock()
			defer pause.Unlock()
			proxies[stage%2].Kill()
			old.Restart(t)
			proxies[stage%2] = start()
			s.proxy = proxies[0]
		}()
		writeAWhile()
		s.must(proxies[stage%2].Endpoint, "POST /_pplproxy/moves/~m/"+action+"?timeout=2m", "")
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
		want += len(w.model)
		for id, n := range w.model {
			if got := hits.Get(fmt.Sprintf("#(_id==%q)._source.n", id)).Int(); got != n {
				t.Errorf("%s is %d, want %d", id, got, n)
			}
		}
	}
	s.rows("source=~orders | stats count()", fmt.Sprintf("[[%d]]", want))
}
