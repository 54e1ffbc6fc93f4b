package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

const (
	linesMapping = `{"properties": {"id": {"type": "integer"}, "msg": {"type": "text", "index": false}}}`
	byScript     = "strategy=pattern_script"
	byScan       = "strategy=pattern_scan"
)

func lineDocuments(lines []string) []string {
	documents := make([]string, len(lines))
	for i, line := range lines {
		text, _ := json.Marshal(line) // a string always marshals
		documents[i] = fmt.Sprintf(`{"id": %d, "msg": %s}`, i, text)
	}
	return documents
}

func serviceLines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		var document struct{ Message string }
		_ = json.Unmarshal(sample.Logs{Count: count, Seed: 5}.Append(nil, i), &document)
		lines[i] = document.Message
	}
	return lines
}

// autoLines joins at random what the masks of the auto method look at.
func autoLines(count int) (lines []string) {
	parts := strings.Fields(`<*> < > ( ) () [ ] -[ : :: :// :\ = , ; | - " . / /a/b @ a@b.c 5 17 aa fe80 deadbeef KB ms. May Sat IPv6 sha256 pendingUploads
		x.y.z Foo.Bar file.log C word`)
	random := rand.New(rand.NewPCG(23, 2))
	for range count {
		var line strings.Builder
		for range 1 + random.IntN(12) {
			line.WriteString(parts[random.IntN(len(parts))] + strings.Repeat(" ", random.IntN(2)))
		}
		lines = append(lines, line.String())
	}
	return lines
}

// searchTap stands before the node and notes the searches that pass.
type searchTap struct {
	URL string

	lock     sync.Mutex
	searches []string
	// before, if set, sees each search before the node does.
	before func(body string)
}

func tapSearches(t *testing.T, node harness.Endpoint) *searchTap {
	target, err := url.Parse(node.URL)
	if err != nil {
		t.Fatal(err)
	}
	tap, forward := &searchTap{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/_search") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			tap.lock.Lock()
			tap.searches = append(tap.searches, string(body))
			if tap.before != nil {
				tap.before(string(body))
			}
			tap.lock.Unlock()
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	tap.URL = server.URL
	return tap
}

// take counts the map scripts and the pages of hits since the last call.
func (s *searchTap) take() (scripts, pages int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, body := range s.searches {
		if strings.Contains(body, "countSequence") {
			scripts++
		} else if strings.Contains(body, `"sort"`) {
			pages++
		}
	}
	s.searches = nil
	return scripts, pages
}

// uncachedProxy is for tests that look at the searches of a repeated query.
func uncachedProxy(t *testing.T, upstream, config string) harness.Endpoint {
	return harness.StartProxy(t, upstream, config).Uncached()
}

func patternRows(t *testing.T, proxy harness.Endpoint, query string, params ...string) []string {
	t.Helper()
	reply := proxy.PPL(t, query, params...)
	var rows []string
	for _, row := range reply.Get("datarows").Array() {
		rows = append(rows, row.Raw)
	}
	if len(rows) == 0 {
		t.Fatalf("%s: %.500s", query, reply.Body)
	}
	return rows
}

func samePatternRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: row %d is\n%.500s\nwant\n%.500s", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

func TestPatternScriptsEqualGo(t *testing.T) {
	node := harness.Node(t)
	prefix, tap := node.Prefix(t), tapSearches(t, node)
	documents := lineDocuments(slices.Concat(sample.AwkwardLines(7, 4000), serviceLines(500), autoLines(2000)))
	node.Load(t, prefix+"b", 3, linesMapping, documents[:2000])
	node.Load(t, prefix+"a", 2, linesMapping, documents[2000:])
	proxy := uncachedProxy(t, tap.URL, "")
	// By id, a line is alone in its partition, so its pattern is just what was masked.
	for _, options := range []string{"by id method=brain", "by id method=auto", "method=auto", "method=brain", "", `pattern='[\d\s]'`} {
		query := "source=" + prefix + "* | patterns msg " + options + " mode=aggregation max_sample_count=4"
		got := patternRows(t, proxy, query, byScript)
		if scripts, pages := tap.take(); scripts != 1 || pages != 0 {
			t.Errorf("%s: %d scripts and %d pages", query, scripts, pages)
		}
		samePatternRows(t, query, got, patternRows(t, proxy, query, "pushdown=false"))
		samePatternRows(t, query, got, patternRows(t, proxy, query, byScan))
		tap.take()
	}
}

func TestPatternsIgnoreLayout(t *testing.T) {
	node := harness.Node(t)
	prefix, documents := node.Prefix(t), lineDocuments(serviceLines(1000))
	node.Load(t, prefix+"one", 1, linesMapping, documents)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	node.Load(t, prefix+"ten", 10, linesMapping, documents)
	roomy, cramped := uncachedProxy(t, node.URL, ""), uncachedProxy(t, node.URL, "page_size: 60\nlimits: {spill_after: 4096}\n")
	for _, method := range []string{"simple_pattern", "brain", "auto"} {
		sampled := "source=" + prefix + "ten | patterns msg mode=aggregation method=" + method
		for _, strategy := range []string{byScript, byScan} {
			samePatternRows(t, strategy+sampled, patternRows(t, cramped, sampled, strategy), patternRows(t, roomy, sampled, "pushdown=false"))
		}
		for _, rest := range []string{
			"mode=aggregation | fields patterns_field, pattern_count", "| sort id | fields patterns_field", "| stats count() by patterns_field",
		} {
			command := " | patterns msg method=" + method + " " + rest
			want := patternRows(t, roomy, "source="+prefix+"one"+command, "pushdown=false")
			for _, strategy := range []string{byScript, byScan} {
				samePatternRows(t, strategy+command, patternRows(t, cramped, "source="+prefix+"ten"+command, strategy), want)
			}
		}
	}
}

func TestBrainRunsAsAScriptOnAFewPages(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "lines"
	node.Load(t, index, 1, linesMapping, lineDocuments(serviceLines(100)))
	for pageSize, want := range map[int]string{100: "pattern_scan", 50: "pattern_script", 33: "pattern_scan"} {
		proxy := harness.StartProxy(t, node.URL, fmt.Sprintf("page_size: %d\n", pageSize))
		read := proxy.Explain(t, "source="+index+" | patterns msg method=brain mode=aggregation").Get("pplproxy.reads.0")
		if read.Get("strategy").Str != want {
			t.Errorf("with pages of %d it reads by %s, want %s", pageSize, read.Raw, want)
		}
	}
}

func TestPatternScriptOverflow(t *testing.T) {
	node := harness.Node(t)
	prefix, tap := node.Prefix(t), tapSearches(t, node)
	var few, many, wide []string
	for i := range 400 {
		many = append(many, fmt.Sprintf("took %d ms", i))
		few = append(few, fmt.Sprintf("took %d ms", i/5))
	}
	for i := range 60 {
		wide = append(wide, fmt.Sprintf("%d %s", i, strings.Repeat("w", 90_000)))
	}
	for name, c := range map[string]struct {
		lines  []string
		config string
		splits bool
	}{
		"entries": {few, "page_size: 2\n", true}, "bytes": {wide, "", true}, "hopeless": {many, "page_size: 2\n", false},
		"megabyte": {[]string{"short 1", strings.Repeat("long 1234 ", 110_000)}, "", false},
	} {
		node.Load(t, prefix+name, 1, linesMapping, lineDocuments(c.lines))
		query := "source=" + prefix + name + " | patterns msg method=brain variable_count_threshold=1000 mode=aggregation max_sample_count=3"
		got := patternRows(t, uncachedProxy(t, tap.URL, c.config), query, byScript)
		if scripts, pages := tap.take(); scripts == 0 || (scripts > 2) != c.splits || (pages == 0) != c.splits {
			t.Errorf("%s: %d scripts and %d pages", name, scripts, pages)
		}
		samePatternRows(t, name, got, patternRows(t, uncachedProxy(t, node.URL, ""), query, "pushdown=false"))
	}
}

func TestPatternLabelsSeeOnePointInTime(t *testing.T) {
	node := harness.Node(t)
	index, tap := node.Prefix(t)+"live", tapSearches(t, node)
	node.Load(t, index, 2, linesMapping, lineDocuments(serviceLines(50)))
	proxy := uncachedProxy(t, tap.URL, "")
	for _, strategy := range []string{byScript, byScan} {
		query := "source=" + index + " | patterns msg method=brain | fields id, patterns_field"
		want, written := slices.Sorted(slices.Values(patternRows(t, proxy, query, strategy))), 0
		tap.lock.Lock()
		tap.before = func(string) {
			written++
			if _, err := node.Try(http.MethodPost, "/"+index+"/_doc?refresh=true", map[string]string{"msg": strategy + strings.Repeat(" new", written)}); err != nil {
				t.Error(err)
			}
		}
		tap.lock.Unlock()
		samePatternRows(t, strategy, slices.Sorted(slices.Values(patternRows(t, proxy, query, strategy))), want)
		tap.lock.Lock()
		tap.before = nil
		if written < 2 {
			t.Errorf("%s: only %d searches", strategy, written)
		}
		tap.lock.Unlock()
	}
}
