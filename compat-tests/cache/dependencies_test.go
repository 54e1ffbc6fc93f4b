package cache

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTextThatTheClusterReadsAsNowIsNeverKept(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a")
	f.direct(http.MethodPost, "/~a/_doc?refresh=true", fmt.Sprintf(`{"ts": %d}`, time.Now().UnixMilli()))
	for _, condition := range []string{" ts>now-1h", " | where query_string(['line'], 'ts:>now-1h')", " | where query_string('ts:[now-1h TO *]')"} {
		for range 3 {
			query := "source=~a" + condition + " | stats count()"
			if status := f.ask(query, sliced); strings.Contains(status, "hit") || strings.Contains(status, "stored") {
				t.Errorf("%s: %s", query, status)
			}
			f.expectRows(query, "[[1]]")
		}
	}
}

func TestAChangedSearchPipelineShows(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("a", `{"k": "x", "line": "y"}`)
	rename := func(from string) {
		f.direct(http.MethodPut, "/_search/pipeline/~p", `{"response_processors": [{"rename_field": {"field": "`+from+`", "target_field": "other", "ignore_missing": true}}]}`)
	}
	rename("none")
	t.Cleanup(func() { f.node.Do(t, http.MethodDelete, f.named("/_search/pipeline/~p"), nil) })
	f.direct(http.MethodPut, "/~a/_settings", `{"index.search.default_pipeline": "~p"}`)
	const query = "source=~a | head 1 | fields k, line"
	f.expect(query, "fwd=bypass; detail=search-pipeline")
	rename("k")
	f.expectRows(query, `[[null,"y"]]`)
}

func TestTextSearchesUnderCustomAnalysisAreNotKept(t *testing.T) {
	f := setUp(t, "admin", "")
	f.direct(http.MethodPut, "/~a", `{"settings": {"analysis": {"filter": {"same": {"type": "synonym", "synonyms": ["tv, telly"], "updateable": true}},
		"analyzer": {"wide": {"tokenizer": "standard", "filter": ["same"]}}}},
		"mappings": {"properties": {"line": {"type": "text", "analyzer": "standard", "search_analyzer": "wide"}}}}`)
	f.direct(http.MethodPost, "/~a/_doc?refresh=true", `{"line": "tv"}`)
	f.expect("source=~a telly | stats count()", "fwd=bypass; detail=custom-analysis")
	f.expect(count, stored)
}

func TestADocumentWithTimesOnBothSidesOfTheRangeIsFound(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("i0", `{"ts": ["2023-01-01T00:00:00Z", "2025-01-01T00:00:00Z"], "n": 100}`)
		f.create("i1", event(10, 1), event(30, 2), event(50, 4))
		f.create("i2", event(5000, 8))
		query := fmt.Sprintf("source=~i* | where ts >= '%s' | where ts <= '%s' | stats sum(n)", minute(0), minute(60))
		want := f.proxy.PPL(f, f.named("source=~i0,~i1 | eventstats count() as rows"+strings.TrimPrefix(query, "source=~i*")), "pushdown=false").Get("datarows|@ugly").Raw
		if want != "[[107]]" {
			f.Fatalf("a plain scan gives %s", want)
		}
		for range 2 {
			f.expectRows(query, want)
			f.expectRows(query, want, sliced)
		}
	})
}

func TestATimeRangeFindsDocumentsOlderThanTheirMapping(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("i1", event(10, 1), event(30, 2))
		f.create("i2", event(5000, 8))
		query := fmt.Sprintf("source=~i* | where ts >= '%s' and ts <= '%s' | stats sum(n)", minute(0), minute(60))
		f.expectRows(query, "[[3]]")
		f.direct(http.MethodPut, "/~i0", `{"mappings": {"dynamic": false, "properties": {"n": {"type": "long"}}}}`)
		f.expectRows(query, "[[3]]")
		f.direct(http.MethodPost, "/~i0/_doc?refresh=true", `{"ts": "2024-01-01T00:20:00Z", "n": 100}`)
		f.expectRows(query, "[[103]]")
		f.direct(http.MethodPut, "/~i0/_mapping", `{"dynamic": true, "properties": {"ts": {"type": "date"}}}`)
		f.direct(http.MethodPost, "/~i0/_doc?refresh=true", event(9000, 1000))
		for range 2 {
			f.expectRows(query, "[[103]]")
			f.expectRows(query, "[[103]]", sliced)
		}
		// An index that was empty when it was first seen takes its times as text.
		f.direct(http.MethodPut, "/~i3", "{}")
		f.expectRows(query, "[[103]]")
		f.direct(http.MethodPost, "/~i3/_doc?refresh=true", `{"ts": "2024-01-01 00:25:00", "n": 400}`)
		f.expectRows(query, "[[503]]")

		// A proxy that meets many indices at once looks at their documents, in place of reading their mappings.
		for i := 4; i < 7; i++ {
			f.direct(http.MethodPost, fmt.Sprintf("/~i%d/_doc?refresh=true", i), `{"ts": "2020-01-01T00:00:00Z", "n": 1}`)
		}
		fresh := setUp(f.T, f.proxy.Header.Get("Authorization"), "")
		fresh.prefix = f.prefix
		fresh.expectRows(query, "[[503]]")
	})
}

func TestDedupOnAShrunkIndexKeepsTheSameRows(t *testing.T) {
	f := setUp(t, "admin", "")
	var events []string
	for n := range 60 {
		events = append(events, event(n*37%60, n))
	}
	f.node.Load(t, f.named("~wide"), 4, `{"properties": {"ts": {"type": "date"}, "k": {"type": "keyword"}}}`, events)
	f.node.Resize(t, "_shrink", f.named("~wide"), f.named("~a"), 1)
	for range 2 {
		f.ask("source=~a | dedup k | fields k, n", sliced)
		f.ask("source=~a | sort k | head 7 | fields k, n", sliced)
	}
}

func TestOneCallersBadRequestTellsNothingOfSecurity(t *testing.T) {
	f := setUp(t, "admin", "")
	f.direct(http.MethodPut, "/~a", `{"mappings": {"dynamic": false}}`)
	f.direct(http.MethodPost, "/~a/_doc?refresh=true", `{"pin": 1}`)
	f.set(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/authinfo") {
				http.Error(w, `{"error": {"type": "too_long_http_header_exception", "reason": "too large"}, "status": 400}`, http.StatusBadRequest)
			}
			return strings.HasSuffix(r.URL.Path, "/authinfo")
		}
	})
	f.expect("source=~a | fields pin", "fwd=bypass; detail=unmapped-fields-under-security")

	// That another index maps the field shows nothing of its rules in this one.
	f.direct(http.MethodPost, "/~b/_doc?refresh=true", `{"pin": 2}`)
	f.expect("source=~a,~b | fields pin", "fwd=bypass; detail=unmapped-fields-under-security")
}

func TestAWrongPasswordIsOneFailedSignIn(t *testing.T) {
	f := setUp(t, "wrong", "")
	f.create("a", event(0, 1))
	f.create("b", event(100, 1))
	f.set(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("Authorization") == "wrong" {
				http.Error(w, "Unauthorized", http.StatusUnauthorized)
			}
			return r.Header.Get("Authorization") == "wrong"
		}
	})
	for _, query := range []string{count, "source=~* | where ts > '" + minute(50) + "' | join k [source=~b] | head 1", "describe ~a"} {
		f.set(func() { f.requests = 0 })
		reply := f.proxy.PPL(t, f.named(query))
		f.set(func() {
			if reply.Status != http.StatusUnauthorized || f.requests != 1 {
				t.Errorf("%s: %d after %d requests", query, reply.Status, f.requests)
			}
		})
	}
}

func TestColumnsCountTowardsTheCachesSize(t *testing.T) {
	f := setUp(t, "admin", "cache.size: 256KiB")
	f.wide(1)
	if status := f.ask("source=~d0 | head 0"); !strings.Contains(status, "over an eighth") {
		t.Errorf("900 columns: %s", status)
	}
}
