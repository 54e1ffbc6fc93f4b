package gaps

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestADocumentIsLookedAtOnceForAllFieldsAndCallers(t *testing.T) {
	f := setUp(t, "plugin")
	for i := range 6 {
		f.create(fmt.Sprint("~d", i), 1, tagged)
		f.write(fmt.Sprint("~d", i), 10+i, `{"tag": "ok", "other": "x"}`)
	}
	f.expectLooks(75, "source=~d* | stats count() by tag", `[[75,"ok"]]`)
	f.proxy = f.proxy.With("Authorization", "another")
	if spent := f.expect("source=~d* | stats count() by other", `[[75,"x"]]`); spent != (cost{searches: 2}) {
		t.Errorf("want the search and one request beside it, got %+v", spent)
	}
	f.expectLooks(0, "source=~d3 | stats count() by other", `[[13,"x"]]`)
	for total := 77; total < 82; total += 2 {
		f.write("~d5", 2, `{"tag": "ok", "other": "x"}`)
		f.expectLooks(2, "source=~d* | stats count() by tag", fmt.Sprintf(`[[%d,"ok"]]`, total))
	}
}

func TestALookKeepsToWhatTheSearchNeeds(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, tagged)
	f.write("~a", 4000, `{"tag": "ok", "n": #}`)
	f.expectLooks(0, "source=~a | where n in (1, 3999) | stats count() by tag", `[[2,"ok"]]`)
	f.expectLooks(160, "source=~a | where n >= 3900 | stats count() by tag", `[[100,"ok"]]`)
	f.expectLooks(356, "source=~a | where n < 100 | stats count() by tag", `[[100,"ok"]]`)
	f.expectLooks(0, "source=~a | where n < 100 or n >= 3900 | stats count() by tag", `[[200,"ok"]]`)
	f.expectLooks(4000-160-356, "source=~a | stats count() by tag", `[[4000,"ok"]]`)
}

func TestProofsThatReadNoSource(t *testing.T) {
	f := setUp(t, "admin")
	f.create("~a", 1, `{"dynamic": false, "properties": {"dense": {"type": "long"}, "sparse": {"type": "long"}}}`)
	f.write("~a", 5001, `{"dense": 1, "late": 1}`)
	for query, rows := range map[string]string{"stats sum(dense)": "[[5001]]", "stats count(sparse)": "[[0]]"} {
		if spent := f.expect("source=~a | "+query, rows); spent.scripts > 0 {
			t.Errorf("%s: %+v", query, spent)
		}
	}
	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"late": {"type": "long"}}}`)
	f.node.Resize(t, "_clone", f.named("~a"), f.named("~b"), 1)
	f.expect("source=~a | stats sum(late)", "[[5001]]")
	f.expect("source=~b | stats sum(late)", "[[5001]]")
}

func TestQueriesShareALookAndItOutlastsTheProxy(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 2, tagged)
	f.write("~a", 6000, `{"tag": "ok", "other": "x"}`)
	f.write("~a", 1, `{"tag": "ok", "other": ["x", "too long"]}`)
	const query, rows = "source=~a | stats count() by tag", `[[6001,"ok"]]`
	var panels sync.WaitGroup
	for range 4 {
		panels.Go(func() { f.proxy.PPL(t, f.named(query)) })
	}
	panels.Wait()
	if spent := f.takeCost(); spent.looked != 6001 {
		t.Errorf("four queries looked at %d documents", spent.looked)
	}
	var stored harness.Reply
	harness.Eventually(t, "the proofs are stored", func() bool {
		f.node.Do(t, http.MethodPost, f.named("/~proofs/_refresh"), nil)
		stored = f.node.Do(t, http.MethodGet, f.named("/~proofs/_search"), nil)
		return stored.Get("hits.hits.#").Int() == 2
	})
	f.start("plugin", "")
	f.expectLooks(0, query, rows)
	f.expectLooks(0, "source=~a | stats count() by other", `[[1,"too long"],[6001,"x"]]`)

	f.start("plugin", "limits.proof_secret: another")
	f.expectLooks(6001, query, rows)

	for i := range 2 { // each shard gets the other's proof
		hits := stored.Get("hits.hits").Array()
		f.direct(http.MethodPut, "/~proofs/_doc/"+hits[i].Get("_id").Str, hits[1-i].Get("_source").Raw)
	}
	f.start("plugin", "")
	f.expectLooks(6001, query, rows)
}

func TestALookThatRunsOutOfTimeKeepsItsProgress(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, tagged)
	f.write("~a", 21_000, `{"tag": "ok"}`)
	const query = "source=~a | stats count() by tag"
	if reply := f.proxy.PPL(t, f.named(query), "source_check=off"); reply.Status != http.StatusOK || f.takeCost().scripts > 0 {
		t.Errorf("off: %s", reply.Body)
	}
	f.start("plugin", "limits.source_budget: 1000\nlimits.query_time: 10s")
	if reply := f.proxy.PPL(t, f.named(query), "source_check=budget"); !strings.Contains(reply.Get("warnings").Raw, "[tag]") {
		t.Errorf("beyond the budget: %s", reply.Body)
	}
	var looks atomic.Int32
	f.before(`"findings"`, func(r *http.Request) {
		if looks.Add(1) == 2 {
			<-r.Context().Done()
		}
	})
	reply := f.proxy.PPL(t, f.named(query))
	for _, part := range []string{"[tag]", "run it again", "source_check=budget", "source_check=off"} {
		if !strings.Contains(reply.Get("error.details").Str, part) {
			t.Errorf("the error lacks %q: %s", part, reply.Body)
		}
	}
	done := f.takeCost().looked
	if done == 0 || done == 21_000 {
		t.Errorf("%d documents were looked at before the time ran out", done)
	}
	f.expectLooks(21_000-done, query, `[[21000,"ok"]]`)
}

func TestCheckSaysWhatAFirstLookCosts(t *testing.T) {
	f := setUp(t, "admin")
	f.create("~a", 1, tagged)
	f.write("~a", 30, `{"tag": "ok"}`)
	f.create("~b", 1, `{"properties": {"k": {"type": "keyword"}}}`)
	for index, want := range map[string]string{"~a": `of 2 fields.* about \d+s .* all 30\n`, "~b": "no field needs one"} {
		report, err := exec.Command(harness.Binary(t), "check", "--upstream", f.upstream, "--index", f.named(index)).CombinedOutput()
		if err != nil || !regexp.MustCompile(`first look +ok: .*`+want).Match(report) {
			t.Errorf("%s: %v: %s", index, err, report)
		}
	}
}
