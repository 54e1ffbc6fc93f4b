package endpoint

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func TestFollow(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	prefix := node.Prefix(t)
	node.Load(t, prefix+"1", 3, "", []string{`{"n": 100, "line": "before the start"}`})
	proxy := harness.StartProxy(t, node.URL, "limits.concurrent: 1")
	query := "source=" + prefix + "* | where n % 2 = 0 | rex field=line '(?<word>\\w+)$' | fields n, word"
	command := exec.Command(harness.Binary(t), "query", "--follow", "--format", "csv", "--url", proxy.URL, query)
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _ = command.Process.Kill() }
	defer time.AfterFunc(time.Minute, stop).Stop()
	defer func() { stop(); _ = command.Wait() }()
	lines := bufio.NewScanner(out)
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for len(got) < len(want) && lines.Scan() {
			got = append(got, lines.Text())
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("got %.200v, want %.200v", got, want)
		}
	}
	expect("n,word")
	for _, c := range []struct {
		index    string
		from, to int
	}{{"1", 0, 10}, {"2", 10, 14}, {"1", 1000, 8000}, {"2", 20, 21}} {
		var bulk strings.Builder
		var want []string
		for n := c.from; n < c.to; n++ {
			fmt.Fprintf(&bulk, "{\"index\": {}}\n{\"n\": %d, \"line\": \"is w%d\"}\n", n, n)
			if n%2 == 0 {
				want = append(want, fmt.Sprintf("%d,w%d", n, n))
			}
		}
		node.Must(t, http.MethodPost, "/"+prefix+c.index+"/_bulk?refresh=true", bulk.String())
		expect(want...)
	}
	if reply := proxy.PPL(t, "source="+prefix+"1 | head 1"); reply.Status != http.StatusOK {
		t.Errorf("an idle tail holds the only turn: %s", reply.Body)
	}
	for steps, named := range map[string]string{"stats count()": "stats", "sort n": "sort", "head 3": "head", "dedup n": "dedup"} {
		if reply := proxy.PPL(t, "source="+prefix+"1 | "+steps, "follow=true"); reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, named) {
			t.Errorf("following %s: %s", steps, reply.Body)
		}
	}
}

func TestNewScriptsKeepToABudget(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	index := node.Prefix(t) + "a"
	node.Load(t, index, 1, "", []string{`{"n": 3}`, `{"n": 4}`})
	proxy := harness.StartProxy(t, node.URL, "limits.compilations: 1")
	for i, condition := range []string{"n * 2 = 6", "n * 3 = 9", "n + n = 6"} {
		reply := proxy.Must(t, http.MethodPost, "/_plugins/_ppl", map[string]any{"profile": true, "query": "source=" + index + " | where " + condition + " | fields n"})
		if fellBack := strings.Contains(reply.Body, "a script was refused"); reply.Get("datarows").Raw != "[[3]]" || fellBack != (i == 2) {
			t.Errorf("%s: %s", condition, reply.Body)
		}
	}
}
