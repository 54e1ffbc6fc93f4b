package cache

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"
)

const stored = "fwd=miss; stored"

func TestInterleavedChangesNeverShowAStaleAnswer(t *testing.T) {
	queries := []string{
		"source=~a | sort n, _id | fields k, n",
		"source=~a | head 0",
		"source=~view | stats count(), sum(n) by k",
		"source=~i* | stats count(), sum(n), avg(n), min(ts), max(k) by span(ts, 2d)",
		"source=~i* | where k = 'none' | stats count(), sum(n), avg(n)",
		"source=~i* | where ts >= '2024-01-02 00:00:00' | stats count() by k",
		"source=~i* | sort - n | dedup 2 k | fields k, n, _index, _id",
		"source=~i* | dedup k | sort k | fields k, _index, _id",
		"source=~i* | patterns line method=brain mode=aggregation max_sample_count=3",
		"source=~i* | patterns line mode=aggregation max_sample_count=3 | sort patterns_field",
		"source=~i* | patterns line method=brain | stats count(), take(line, 1) by patterns_field",
		"source=~a | where k in [source=~i1 | where n > 500 | fields k] | stats count()",
		"source=~a | join k [source=~i2 | stats sum(n) as total by k] | stats sum(total)",
	}
	forEachCaller(t, func(f *fixture) {
		random := rand.New(rand.NewPCG(6, 1))
		document := func() string {
			return fmt.Sprintf(`{"ts": "2024-01-0%dT0%d:00:00Z", "k": "k%d", "n": %d, "line": "%s job %d"}`,
				1+random.IntN(4), random.IntN(9), random.IntN(3), random.IntN(1000), []string{"began", "ended the"}[random.IntN(2)], random.IntN(9))
		}
		indices := []string{"a", "i1", "i2"}
		pick := func() string { return indices[random.IntN(len(indices))] }
		create := func(index string) { f.create(index, document(), document(), document(), document()) }
		alias := func() {
			f.direct(http.MethodPost, "/_aliases", fmt.Sprintf(`{"actions": [{"remove": {"index": "~*", "alias": "~view"}},
				{"add": {"index": "~%s", "alias": "~view", "filter": {"term": {"k": "k%d"}}}}]}`, pick(), random.IntN(3)))
		}
		for _, index := range indices {
			create(index)
		}
		f.direct(http.MethodPut, "/~a/_alias/~view", "")
		write := func(refresh bool) {
			f.direct(http.MethodPut, fmt.Sprintf("/~%s/_doc/%d?refresh=%t", pick(), random.IntN(6), refresh), document())
		}
		changes := []func(){
			func() { write(true) },
			func() { write(false) },
			func() { f.direct(http.MethodPost, "/~*/_refresh", "") },
			func() {
				f.node.Do(f, http.MethodDelete, f.named(fmt.Sprintf("/~%s/_doc/%d?refresh=true", pick(), random.IntN(6))), nil)
			},
			func() {
				index := pick()
				f.direct(http.MethodDelete, "/~"+index, "")
				create(index)
				f.direct(http.MethodPut, "/~"+index+"/_alias/~view", "")
			},
			func() { indices = append(indices, fmt.Sprint("i", len(indices))); create(indices[len(indices)-1]) },
			alias,
			alias,
			func() {
				f.direct(http.MethodPut, "/~a/_mapping", fmt.Sprintf(`{"properties": {"f%d": {"type": "long"}}}`, random.IntN(99)))
			},
			func() {
				f.proxy.With("Authorization", "admin").Must(f, http.MethodPut, "/_plugins/_query/settings",
					fmt.Sprintf(`{"transient": {"plugins.query.size_limit": %d}}`, 2+random.IntN(20)))
			},
		}
		hits, reuses := 0, 0
		changes = append(changes, changes[0], changes[0])
		for _, change := range append(random.Perm(len(changes)), 0) {
			for _, query := range queries {
				if status := f.ask(query); status == "hit" {
					hits++
				}
				if status := f.ask(query, sliced); strings.Contains(status, "reused") && !strings.Contains(status, "reused 0") {
					reuses++
				}
			}
			f.ask(queries[2], kept)
			f.ask(queries[len(queries)-1-change%2], kept)
			changes[change]()
		}
		if hits < 10 || reuses < 10 {
			f.Errorf("only %d hits and %d reuses, so little was tested", hits, reuses)
		}
	})
}

func TestAnIdleShardIsWoken(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("a", `{"n": 1}`)
		f.direct(http.MethodPut, "/~a/_settings", `{"refresh_interval": null, "search.idle.after": "0s"}`)
		const query = "source=~a | stats count()"
		f.ask(query)
		f.direct(http.MethodPut, "/~a/_doc/late", `{"n": 2}`)
		time.Sleep(1500 * time.Millisecond) // the scheduled refresh is skipped, and left to the next search
		if reply := f.proxy.PPL(f, f.named(query)); reply.Get("datarows.0.0").Int() != 2 {
			f.Errorf("the write is not seen: %s", reply.Body)
		}
	})
}

// A delete on one shard and an insert on another can leave the same sequence numbers.
func TestASwapBetweenShardsIsSeen(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("a")
		var routings [2]string
		for i := 0; routings[0] == "" || routings[1] == ""; i++ {
			routings[f.node.Must(f, http.MethodGet, f.named(fmt.Sprint("/~a/_search_shards?routing=", i)), nil).Get("shards.0.0.shard").Int()] = fmt.Sprint(i)
		}
		f.direct(http.MethodPut, "/~a/_doc/1?refresh=true&routing="+routings[0], `{"n": 1}`)
		f.expect("source=~a | fields n", stored)
		f.direct(http.MethodDelete, "/~a/_doc/1?refresh=true&routing="+routings[0], "")
		f.direct(http.MethodPut, "/~a/_doc/2?refresh=true&routing="+routings[1], `{"n": 2}`)
		f.expect("source=~a | fields n", stored)
	})
}
