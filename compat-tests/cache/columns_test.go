package cache

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

// kept has even a cheap query read from kept columns.
const kept = "strategy=keptColumns"

func (f *fixture) expectSource(query, want string, params ...string) {
	f.Helper()
	if _, source, _ := strings.Cut(f.ask(query, params...), "source="); !strings.Contains(source, want) {
		f.Errorf("%s: the source is %q, want %q", query, source, want)
	}
}

func (f *fixture) metric(name string) (value float64) {
	f.Helper()
	_, line, found := strings.Cut(f.proxy.Must(f, http.MethodGet, "/_pplproxy/metrics", nil).Body, "\npplproxy_"+name+" ")
	if _, err := fmt.Sscan(line, &value); err != nil || !found {
		f.Fatalf("no metric %s", name)
	}
	return value
}

func events(count int) (all []string) {
	for at := range count {
		all = append(all, event(at, at))
	}
	return all
}

func between(index string, from, to int) string {
	return fmt.Sprintf("source=~%s | where ts >= '%s' and ts < '%s' | ", index, minute(from), minute(to))
}

func TestColumnsAreKeptWhenThatPays(t *testing.T) {
	t.Parallel()
	const documents = 6000
	f := setUp(t, "ann", "")
	f.create("a", events(documents)...)
	asked := 0
	costly := func(field string) string { // each is new, and has no literal
		asked++
		return between("a", 0, documents) + fmt.Sprintf("eval x = crc32(%s) %% %d | stats max(x)", field, 1000+asked)
	}
	expect := func(f *fixture, query, want string, params ...string) {
		t.Helper()
		explained := f.proxy.Explain(t, f.named(query), params...).Get("pplproxy.source").Str
		reply := f.proxy.PPL(t, f.named(query), params...)
		if status := reply.Header.Get("Cache-Status"); !strings.HasPrefix(explained, want) || !strings.Contains(status, `source="`+explained) {
			t.Fatalf("%s: want %q, explain says %q, and the answer %s %.200s", query, want, explained, status, reply.Body)
		}
	}
	expect(f, costly("line"), "the data nodes: no earlier query")
	f.proxy.With("Cache-Control", "no-store").PPL(t, f.named(costly("line")))
	f.proxy.Uncached().PPL(t, f.named(costly("line")))
	f.proxy.PPL(t, f.named(costly("line")), "without=keptColumns")
	f.proxy.PPL(t, f.named(between("a", 0, documents)+"where crc32(line) > 5 | head 1"))
	if read := f.metric("kept_columns_read_documents_total"); read != 0 {
		t.Fatalf("%v documents were read into columns", read)
	}
	expect(f, costly("line"), "kept columns: they had 0 of 6000 documents, and queries keep")
	expect(f, costly("concat(k, line)"), "kept columns: they had 6000 of 6000") // k came along
	for query, want := range map[string]string{
		"stats count() by k":                                "the index: it answers",
		"where n < 9 | stats max(crc32(line))":              "the index: it leaves 9 of 6000",
		"where match(line, 'job') | stats max(crc32(line))": "the data nodes: it needs the index",
	} {
		if got := f.proxy.Explain(t, f.named(between("a", 0, documents)+query)).Get("pplproxy.source").Str; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}

	last := costly("line")
	f.expectSource(last, "they had 6000 of 6000")
	f.proxy = f.proxy.With("Authorization", "bob")
	f.expect(last, "hit")
	f.direct(http.MethodPost, "/~a/_doc?refresh=true", event(17, 17))
	f.expectSource(costly("line"), "they had 6000 of 6001")
	if read := f.metric("kept_columns_read_documents_total"); read != documents+1 || f.metric(`kept_columns_bytes{place="memory"}`) == 0 {
		t.Errorf("%v documents were read into columns", read)
	}
	f.set(func() { f.revoked = "bob" })
	for _, query := range []string{last, costly("line")} {
		if reply := f.proxy.PPL(t, f.named(query)); reply.Status != http.StatusForbidden {
			t.Errorf("a revoked caller gets %d %s", reply.Status, reply.Body)
		}
	}
}

func TestColumnsThatDoNotFitNeedAFolder(t *testing.T) {
	t.Parallel()
	f := setUp(t, "admin", "cache.size: 64KiB")
	var documents []string
	for at := range 1000 {
		documents = append(documents, fmt.Sprintf(`{"ts": %d, "line": "%x"}`, firstTime.UnixMilli()+int64(at), noise(at)))
	}
	f.create("a", documents...)
	const query = "source=~a | eval x = crc32(line) | stats sum(x)"
	f.expectSource(query, "the data nodes: the columns would take", kept)

	dir := t.TempDir()
	roomy := setUp(t, "admin", "cache: {size: 64KiB, dir: '"+dir+"'}")
	roomy.prefix = f.prefix
	roomy.expectSource(query, "they had 0 of 1000", kept)
	roomy.expectSource(query+", max(line)", "they had 1000 of 1000", kept)
	if files, _ := os.ReadDir(dir); len(files) > 0 || roomy.metric(`kept_columns_bytes{place="disk"}`) < 64_000 {
		t.Errorf("the columns are not on disk, or have names there: %v", files)
	}
}

func noise(seed int) []byte {
	bytes := make([]byte, 64)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(bytes)
	return bytes
}

func TestColumnsFollowMappingsAliasesAndZones(t *testing.T) {
	t.Parallel()
	f := setUp(t, "plain", "")
	f.create("i0", event(1, 1), event(2, 2), `{"ts": ["2024-01-01T00:03:00.123456Z"], "k": ["x", null, "y"], "line": 1.50}`)
	window := between("i*", 0, 60)
	f.expectSource(window+"fields ts, k, line, n", "they had 0 of 3", kept)
	f.direct(http.MethodPut, "/~i0/_mapping", `{"properties": {"other": {"type": "long"}}}`)
	f.expectSource(window+"fields n, ts", "they had 3 of 3", kept)

	// Another index makes n a double, and then text.
	for i, n := range []string{"1.5", `"many"`} {
		f.direct(http.MethodPost, fmt.Sprintf("/~i%d/_doc?refresh=true", i+1), `{"ts": "2024-01-01T00:02:00Z", "n": `+n+`}`)
		f.expectSource(window+"fields n, _index", "they had 0 of", kept)
	}

	for _, k := range []string{"k1", "k2"} {
		f.direct(http.MethodPut, "/~i0/_alias/~view", `{"filter": {"term": {"k": "`+k+`"}}}`)
		f.expectSource(between("view", 0, 60)+"fields n", "they had 0 of 1", kept)
	}

	const local = "source=~i0 | where ts >= '2024-01-01 05:32:00' and ts < '2024-01-02' | eval h = hour(ts) | stats count() by span(ts, 1d), h"
	for range 2 {
		f.expectRows(local, `[[2,"2024-01-01 00:00:00",5]]`, kept, "time_zone=Asia/Kolkata")
	}

	f.direct(http.MethodPost, "/~i0/_doc?refresh=true", `{"ts": ["2023-01-01T00:00:00Z", "2025-01-01T00:00:00Z"], "n": 7}`)
	f.expectSource(between("i0", 0, 60)+"fields n", "the data nodes: some document has no time, or several", kept)
}

// The one node stands for both clusters, so a route to both has every document twice.
func TestColumnsOfSeveralClustersStayApart(t *testing.T) {
	t.Parallel()
	f := setUp(t, "admin", fmt.Sprintf("clusters: {new: {url: %q}}\nroutes: [{index: '*_twice', both: [new, upstream]}]", harness.Node(t).URL))
	f.create("a", events(3)...)
	f.create("twice", events(4)...)
	f.expectSource("source=upstream:~a | fields n", "they had 0 of 3", kept)
	f.expectSource("source=new:~a | fields n", "they had 0 of 3", kept)
	f.expectSource(between("a,~twice", 1, 9)+"fields n, _index", "kept columns", kept)
	f.direct(http.MethodDelete, "/~twice/_doc/3?refresh=true", "")
	f.expectRows(between("twice", 1, 9)+"stats count(), sum(n)", "[[2,3]]", kept)
}

// The index leaves out the row on which the step would overflow.
func TestAQueryThatFailsOnColumnsRunsOnTheNodes(t *testing.T) {
	t.Parallel()
	f := setUp(t, "admin", "")
	f.create("a", event(1, 1), `{"ts": "2024-01-01T00:02:00Z", "k": "huge", "n": 9223372036854775807}`)
	f.expectRows("source=~a | eval m = n + 1 | sort ts | head 1 | fields m", "[[2]]", kept)
	if f.metric(`fallbacks_total{feature="keptColumns"}`) != 1 {
		t.Error("the query did not fall back once")
	}
}

func TestDocumentsThatChangeDuringAFillAreReadAgain(t *testing.T) {
	t.Parallel()
	f := setUp(t, "plain", "")
	f.create("a", events(4)...)
	var once sync.Once
	f.beforeSearch(`"sort":[{"_seq_no":{"order":"asc","unmapped_type":"long"}}],"track_total_hits"`, func() {
		once.Do(func() { // after the count, a document moves to another slice and one goes
			_, _ = f.node.Try(http.MethodPost, f.named("/~a/_bulk?refresh=true"),
				"{\"index\": {\"_id\": \"0\"}}\n"+event(3, 100)+"\n{\"delete\": {\"_id\": \"1\"}}\n")
		})
	})
	f.expectRows(between("a", 0, 9)+"stats count(), sum(n)", "[[3,105]]", kept)
	f.expectSource(between("a", 0, 9)+"fields n", "they had 3 of 3", kept)
}

// An update that lands between two requests of one count must not show both of the document's versions.
func TestAnUpdateDuringTheCountShowsOnce(t *testing.T) {
	t.Parallel()
	f := setUp(t, "plain", "")
	f.create("a", events(4)...)
	f.expectRows(between("a", 0, 9)+"stats count()", "[[4]]", kept)
	var once sync.Once
	f.beforeSearch(`"other_bucket"`, func() {
		once.Do(func() { _, _ = f.node.Try(http.MethodPut, f.named("/~a/_doc/0?refresh=true"), event(3, 100)) })
	})
	f.expectRows(between("a", 0, 9)+"stats count(), min(ts)", `[[4,"2024-01-01 00:01:00"]]`, kept)
}

// beforeSearch holds back each request whose body has some text, until a change is made.
func (f *fixture) beforeSearch(text string, change func()) {
	f.set(func() {
		f.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if bytes.Contains(body, []byte(text)) {
				change()
			}
			return false
		}
	})
}

func TestSlicesAreSharedByCallersWhoSeeTheSame(t *testing.T) {
	t.Parallel()
	f := setUp(t, "ann", "")
	f.create("a", events(20)...)
	f.expectReuse(between("a", 0, 18)+"stats sum(n)", "reused 0 of 18 slices")
	f.proxy = f.proxy.With("Authorization", "bob")
	f.expectReuse(between("a", 1, 19)+"stats sum(n)", "reused 17 of 18 slices")
}
