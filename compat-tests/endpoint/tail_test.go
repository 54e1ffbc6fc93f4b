package endpoint

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func TestFollowWithBoundsOnTheClock(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	index := node.Prefix(t) + "logs"
	node.Load(t, index, 1, `{"properties": {"@timestamp": {"type": "date"}, "n": {"type": "long"}}}`, []string{`{"n": 0}`})
	proxy := harness.StartProxy(t, node.URL, "")
	var tails []harness.Tail
	for _, bounds := range []string{
		"earliest=-2s latest=now",
		"@timestamp>=now-2s @timestamp<=now",
		"| where @timestamp between now() - interval 2 second and now()",
		"| eval t = now() | where t > @timestamp | where not @timestamp < t - interval 2 second",
		"| eval s = unix_timestamp(@timestamp) | fields n, s | where s <= unix_timestamp() and (n < 0 or s > unix_timestamp() - 3)",
	} {
		tails = append(tails, proxy.Follow(t, "source="+index+" "+bounds+" | fields n"))
	}
	zoned := proxy.Follow(t, "source="+index+" earliest=-2s latest=now", "time_zone=Asia/Tokyo")
	started := time.Now()
	write := func(n int, at time.Time) {
		node.Must(t, http.MethodPost, "/"+index+"/_doc?refresh=true", map[string]any{"n": n, "@timestamp": at.UTC()})
	}
	write(98, started.Add(24*time.Hour))
	write(99, started.Add(-time.Hour))
	for n := 1; n <= 8; n++ {
		write(n, time.Now())
	}
	due := time.Now().Add(4 * time.Second)
	write(9, due)
	tails = append(tails, zoned)
	for _, tail := range tails {
		tail.Expect(1, 9)
		if time.Now().Before(due) {
			t.Fatal("a row came before its time")
		}
	}
	write(10, started) // from a slow writer
	for _, tail := range tails {
		tail.Expect(10, 10)
	}
	for condition, named := range map[string]string{
		"n = 1 or @timestamp < now()": "upper bound", "query_string(['@timestamp'], '[* TO now]')": "query string",
		"query_string(['n'], '@timestamp:>now-1s')": "query string",
	} {
		reply := proxy.PPL(t, "source="+index+" | where "+condition, "follow=true")
		if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, named) {
			t.Errorf("%s: %s", condition, reply.Body)
		}
	}
}

func TestABusyIndexDoesNotHoldUpAnother(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	prefix := node.Prefix(t)
	node.Load(t, prefix+"busy", 1, "", []string{`{"n": 0}`})
	// The quiet one has the higher sequence numbers.
	node.Load(t, prefix+"quiet", 1, "", strings.Fields(strings.Repeat(`{"n":0} `, 6000)))
	node.Must(t, http.MethodPut, "/"+prefix+"*/_settings", `{"refresh_interval": -1}`)
	tail := harness.StartProxy(t, node.URL, "").Follow(t, "source="+prefix+"*")
	node.Must(t, http.MethodPost, "/"+prefix+"busy/_bulk", strings.Repeat("{\"index\": {}}\n{\"n\": 1}\n", 5000))
	node.Must(t, http.MethodPost, "/"+prefix+"quiet/_doc?refresh=false", `{"n": 2}`)
	node.Must(t, http.MethodPost, "/"+prefix+"*/_refresh", nil)
	before := 0
	for tail.Row().Get("n").Int() == 1 {
		before++
	}
	if before > 3000 {
		t.Errorf("the quiet index waited for %d rows of the busy one", before)
	}
}

func TestAnIdleTailKeepsItsConnectionBusy(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	index := node.Prefix(t) + "logs"
	node.Load(t, index, 1, "", []string{`{"n": 0}`})
	proxy := harness.StartProxy(t, node.URL, "")
	json, csv := proxy.Follow(t, "source="+index), proxy.Follow(t, "source="+index, "format=csv")
	if _, err := json.Peek(1); err != nil {
		t.Fatal(err)
	}
	expectLines := func(lines ...string) {
		for _, want := range lines {
			if got, err := csv.ReadString('\n'); got != want {
				t.Fatalf("got %q, want %q: %v", got, want, err)
			}
		}
	}
	expectLines("n\n", "\n")
	node.Must(t, http.MethodPost, "/"+index+"/_bulk?refresh=true", "{\"index\": {}}\n{\"n\": 1}\n{\"index\": {}}\n{}\n")
	json.Expect(1, 1)
	for next, _ := csv.Peek(1); string(next) == "\n"; next, _ = csv.Peek(1) {
		expectLines("\n")
	}
	expectLines("1\n", "\"\"\n")
}
