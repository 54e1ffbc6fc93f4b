package bench

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// moving is an index on a 2.19 node, and a proxy that can move it to a node of the version under test.
type moving struct {
	*Suite
	old, proxy harness.Endpoint
	index      string
	// bulk is 500 new logs.
	bulk string
}

const moved, movePath = "bench-moved", "/_pplproxy/moves/bench"

func BenchmarkMove(b *testing.B) {
	fresh := harness.StartNode(b, harness.NodeOptions{Heap: "2g", Settings: []string{"reindex.remote.allowlist=127.0.0.1:*"}})
	s := &Suite{B: b, Node: fresh.Endpoint, Docs: number("BENCH_DOCS", 500_000) / 4}
	old := harness.StartNode(b, harness.NodeOptions{Version: "2.19.1", Heap: "2g"}).Endpoint
	index := LogsIndex(moved, s.Docs)
	index.Settings = `{"number_of_shards": 2, "number_of_replicas": 0}`
	if err := index.Load(old.URL); err != nil {
		b.Fatal(err)
	}
	m := moving{Suite: s, old: old, index: moved, proxy: harness.StartProxy(b, old.URL, "", "--cluster", "new="+s.Node.URL).Endpoint}
	for i := range 500 {
		m.bulk += `{"index":{}}` + "\n" + string(index.Append(nil, i)) + "\n"
	}
	m.copy(index)
	m.follow()
}

func (m moving) start() {
	m.proxy.Must(m.B, http.MethodPut, movePath, `{"index":"`+moved+`","to":"new"}`)
	m.awaitCopy()
}

func (m moving) awaitCopy() {
	for m.proxy.Must(m.B, http.MethodGet, movePath, nil).Get("lag.seconds").Num > 0 {
		time.Sleep(100 * time.Millisecond)
	}
}

func (m moving) copy(index sample.Index) {
	counted := func() []string {
		m.proxy.Do(m.B, http.MethodDelete, movePath, nil)
		m.Node.Must(m.B, http.MethodPost, "/"+moved+"/_refresh", nil)
		defer m.Node.Must(m.B, http.MethodDelete, "/"+moved, nil)
		return []string{m.Node.Must(m.B, http.MethodGet, "/"+moved+"/_count", nil).Get("count").Raw}
	}
	reindex := Side{Name: "remote reindex", Run: func() Answer {
		m.Node.Must(m.B, http.MethodPut, "/"+moved, fmt.Sprintf(`{"settings":%s,"mappings":%s}`, index.Settings, index.Mapping))
		m.Node.Must(m.B, http.MethodPost, "/_reindex", fmt.Sprintf(`{"source":{"remote":{"host":%q},"index":%q},"dest":{"index":%[2]q}}`, m.old.URL, moved))
		return counted
	}}
	m.Compare(fmt.Sprintf("a move's copy of %d documents", m.Docs), 3, Side{Name: "pplproxy", Run: func() Answer {
		m.start()
		return counted
	}}, reindex).AtMost(reindex.Name, 1, 0)
}

// write sends a bulk of new documents and one delete, and returns how long it took.
func (m moving) write(to harness.Endpoint, round int) time.Duration {
	body := fmt.Sprintf(`{"delete":{"_id":"w%d"}}`+"\n"+`{"index":{"_id":"w%d"}}`+"\n{}\n", round-1, round) + m.bulk
	began := time.Now()
	if reply, err := to.Try(http.MethodPost, "/"+m.index+"/_bulk", body); err != nil || reply.Get("errors").Raw != "false" {
		m.B.Errorf("%v %.300s", err, reply.Body)
	}
	return time.Since(began)
}

func (m moving) follow() {
	const rounds = 100
	round := 0
	flatOut := func(to harness.Endpoint) (took time.Duration) {
		for range rounds {
			round++
			took += m.write(to, round)
		}
		return took / rounds
	}
	passthrough := harness.StartProxy(m.B, m.old.URL, "").Endpoint
	flatOut(passthrough)
	plain := flatOut(passthrough)
	m.start()
	following := flatOut(m.proxy)
	ratio := plain.Seconds() / following.Seconds()
	m.Figure("writes while a move follows", fmt.Sprintf("%.2f× the rate of plain passthrough", ratio), "0.9×", ratio >= 0.9)

	for _, share := range []struct {
		name  string
		every time.Duration
	}{{"half", 2 * plain}, {"a quarter of", 4 * plain}} { // which is half of what the source could take on its share of the cores
		m.awaitCopy()
		stop, lag := m.writeEvery(share.every, &round), 0.0
		for range 30 {
			time.Sleep(500 * time.Millisecond)
			lag = max(lag, m.proxy.Must(m.B, http.MethodGet, movePath, nil).Get("lag.seconds").Num)
		}
		stop()
		m.Figure("a move's greatest lag at "+share.name+" the top write rate", fmt.Sprintf("%.2f s at %.0f documents a second", lag, 500/share.every.Seconds()), "under 2 s", lag < 2)
	}
	m.switchAt(2*plain, &round)
	m.proxy.Must(m.B, http.MethodDelete, movePath, nil)
}

// switchAt switches and reverts under writes that have gone on for long enough to build up a backlog.
func (m moving) switchAt(every time.Duration, round *int) {
	for _, action := range []string{"switch", "revert"} {
		m.awaitCopy()
		stop := m.writeEvery(every, round)
		time.Sleep(10 * time.Second)
		began := time.Now()
		reply := m.proxy.Do(m.B, http.MethodPost, movePath+"/"+action, nil)
		took := time.Since(began)
		time.Sleep(time.Second)
		longest := stop()
		outcome := fmt.Sprintf("%.2f s; the %s took %.1f s", longest.Seconds(), action, took.Seconds())
		if reply.Status != http.StatusOK {
			outcome = "refused: " + reply.Get("error.reason").Str
		}
		m.Figure(fmt.Sprintf("the longest write during a %s at half the top write rate", action), outcome,
			"under 1 s", reply.Status == http.StatusOK && longest < time.Second)
	}
}

// writeEvery writes until stop is called, which returns the longest time that a write took.
func (m moving) writeEvery(pause time.Duration, round *int) (stop func() time.Duration) {
	stopped, longest := make(chan bool), make(chan time.Duration)
	go func() {
		var most time.Duration
		for ticks := time.Tick(pause); ; {
			select {
			case <-ticks:
				*round++
				most = max(most, m.write(m.proxy, *round))
			case <-stopped:
				longest <- most
				return
			}
		}
	}()
	return sync.OnceValue(func() time.Duration {
		close(stopped)
		return <-longest
	})
}
