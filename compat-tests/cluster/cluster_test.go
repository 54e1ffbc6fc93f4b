// Package cluster tests two proxies before three real nodes with replicas.
// `make test-cluster` runs it.
package cluster

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func startCluster(t *testing.T) (nodes []*harness.OwnNode, urls []string) {
	if os.Getenv("PPLPROXY_TEST_CLUSTER") == "" {
		t.Skip("PPLPROXY_TEST_CLUSTER is not set; run `make test-cluster`")
	}
	peers := []string{harness.FreeAddress(t), harness.FreeAddress(t), harness.FreeAddress(t)}
	for i, peer := range peers {
		node := harness.LaunchNode(t, harness.NodeOptions{Settings: []string{
			"discovery.type=", fmt.Sprint("node.name=n", i), "cluster.initial_cluster_manager_nodes=n0,n1,n2",
			"transport.port=" + peer[strings.IndexByte(peer, ':')+1:], "discovery.seed_hosts=" + strings.Join(peers, ","),
		}})
		nodes, urls = append(nodes, node), append(urls, node.URL)
	}
	for _, node := range nodes {
		node.Await(t)
	}
	nodes[0].Must(t, http.MethodGet, "/_cluster/health?wait_for_nodes=3&timeout=5m", nil)
	t.Setenv("PPLPROXY_TEST_NODE", urls[0])
	t.Setenv(harness.ClusterVariable, strings.Join(urls, ","))
	return nodes, urls
}

func TestCluster(t *testing.T) {
	nodes, urls := startCluster(t)
	// The scripts send every query through two proxies, and compare their answers.
	t.Run("the script suite", func(t *testing.T) { runSuite(t, "-run=^TestScripts$", "..") })
	t.Run("the cache", func(t *testing.T) { runSuite(t, "../cache") })
	t.Run("secondary indices", func(t *testing.T) { runSuite(t, "../secondary") })
	t.Run("moves", func(t *testing.T) {
		runSuite(t, "-run=^TestMigration$/^move_(definitions|a_stream|a_table)$", "../migration")
	})
	t.Run("segment replication", func(t *testing.T) { cacheFollowsLateReplicas(t, nodes[0].Endpoint) })
	t.Run("a late replica", func(t *testing.T) { replicaIndexesWhatThePrimaryLacks(t, nodes[0].Endpoint) })
	t.Run("a node stops under load", func(t *testing.T) { stopUnderLoad(t, nodes, urls[0]) })
}

func runSuite(t *testing.T, args ...string) {
	suite := exec.Command("go", append([]string{"test", "-count=1", "-timeout=30m"}, args...)...)
	if out, err := suite.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// A new replica replays the writes that were not flushed, and indexes them by the mapping of that moment.
func replicaIndexesWhatThePrimaryLacks(t *testing.T, node harness.Endpoint) {
	node.Must(t, http.MethodPut, "/late", `{"settings": {"number_of_replicas": 0}, "mappings": {"dynamic": false}}`)
	defer node.Must(t, http.MethodDelete, "/late", nil)
	node.Must(t, http.MethodPost, "/late/_doc?refresh", `{"n": 1}`)
	node.Must(t, http.MethodPut, "/late/_mapping", `{"properties": {"n": {"type": "long"}}}`)
	node.Must(t, http.MethodPut, "/late/_settings", `{"number_of_replicas": 2}`)
	node.Must(t, http.MethodGet, "/_cluster/health/late?wait_for_status=green&timeout=5m", nil)
	node.Must(t, http.MethodPost, "/late/_refresh", nil)
	for preference, want := range map[string]int64{"_primary": 0, "_replica": 1} {
		if reply := node.Must(t, http.MethodGet, "/late/_count?q=n:1&preference="+preference, nil); reply.Get("count").Int() != want {
			t.Fatalf("the copies do not differ: %s has %s", preference, reply.Body)
		}
	}
	proxy := harness.StartProxy(t, node.URL, "").With("Cache-Control", "no-cache")
	for range 50 {
		if reply := proxy.PPL(t, "source=late | where n = 1 | stats count()"); reply.Get("datarows.0.0").Int() != 1 {
			t.Fatalf("the document was missed: %s", reply.Body)
		}
	}
}

// These replicas show a write some time after the refresh. An answer that was cached
// meanwhile must not outlive that.
func cacheFollowsLateReplicas(t *testing.T, node harness.Endpoint) {
	proxy := harness.StartProxy(t, node.URL, "")
	// A replica is most often late for the first write to an index.
	for round := range 40 {
		index, written := fmt.Sprint("copied", round/2), int64(1+round%2)
		if written == 1 {
			node.Must(t, http.MethodPut, "/"+index+"?wait_for_active_shards=all", `{"settings": {"number_of_replicas": 2, "replication.type": "SEGMENT"}}`)
			defer node.Must(t, http.MethodDelete, "/"+index, nil)
		}
		node.Must(t, http.MethodPost, "/"+index+"/_doc?refresh", `{"n": 1}`)
		for caller := range 6 { // each reads its own choice of copies
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				reply := proxy.With("Cookie", fmt.Sprint("caller=", caller)).PPL(t, "source="+index+" | stats count()")
				if reply.Get("datarows.0.0").Int() == written && strings.HasSuffix(reply.Header.Get("Cache-Status"), "hit") {
					break
				} else if time.Now().After(deadline) {
					t.Fatalf("after %d writes: %s, %s", written, reply.Header.Get("Cache-Status"), reply.Body)
				}
			}
		}
	}
}

// answers are over the numbers below 3000, keyed by their remainder of 500.
var answers = [][2]string{
	{"stats count(), sum(n)", "[[3000,4498500]]"},
	{"stats sum(n) as total by key | streamstats count() as seen | stats max(seen), sum(total)", "[[500,4498500]]"},
	{"streamstats count() as seen | stats max(seen), sum(n)", "[[3000,4498500]]"},
	{"sort - n | dedup key | stats count(), min(n)", "[[500,2500]]"},
	{"where n >= 100 | sort n | head 2 | fields n", "[[100],[101]]"},
}

// load asks until stop is closed, and counts the right answers and the clear errors.
type load struct {
	right, failed atomic.Int64
	stop          chan struct{}
}

func (l *load) ask(t *testing.T, proxy harness.Endpoint) {
	for i := 0; ; i++ {
		select {
		case <-l.stop:
			return
		default:
		}
		pipeline, rows := answers[i%len(answers)][0], answers[i%len(answers)][1]
		switch reply, err := proxy.Try(http.MethodPost, "/_plugins/_ppl", map[string]string{"query": "source=numbers | " + pipeline}); {
		case err == nil && reply.Get("datarows").Raw == rows:
			l.right.Add(1)
		case err == nil && reply.Status != http.StatusOK && reply.Get("error.reason").Str != "":
			l.failed.Add(1)
			t.Logf("%d: %s", reply.Status, reply.Get("error.details").Str)
		default:
			t.Errorf("%s: got %.300s, %v; want %s", pipeline, reply.Body, err, rows)
			return
		}
	}
}

func (l *load) awaitRight(t *testing.T, more int64) {
	for target, deadline := l.right.Load()+more, time.Now().Add(5*time.Minute); l.right.Load() < target; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("right answers have stopped")
		}
	}
}

func stopUnderLoad(t *testing.T, nodes []*harness.OwnNode, upstream string) {
	var documents []string
	for n := range 3000 {
		documents = append(documents, fmt.Sprintf(`{"n": %d, "key": "k%d"}`, n, n%500))
	}
	nodes[0].Load(t, "numbers", 3, `{"properties": {"n": {"type": "long"}, "key": {"type": "keyword"}}}`, documents)
	l := &load{stop: make(chan struct{})}
	var clients sync.WaitGroup
	defer func() {
		close(l.stop)
		clients.Wait()
		t.Logf("%d right answers and %d clear errors", l.right.Load(), l.failed.Load())
	}()
	for range 2 {
		proxy := harness.StartProxy(t, upstream, "page_size: 200")
		for _, control := range []string{"no-cache", "no-cache", "no-cache", ""} {
			clients.Go(func() { l.ask(t, proxy.With("Cache-Control", control)) })
		}
	}
	l.awaitRight(t, 100)
	if failed := l.failed.Load(); failed > 0 {
		t.Errorf("%d queries failed while all nodes ran", failed)
	}
	nodes[1].Kill()
	nodes[0].Must(t, http.MethodGet, "/_cluster/health?wait_for_nodes=2&timeout=5m", nil)
	l.awaitRight(t, 100) // by then the queries that began on the lost node have ended
	failed := l.failed.Load()
	l.awaitRight(t, 100)
	if later := l.failed.Load() - failed; later > 0 || failed > l.right.Load()/5 {
		t.Errorf("%d queries failed as the node went, and %d after the cluster had noticed", failed, later)
	}
}
