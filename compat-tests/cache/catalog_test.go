package cache

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// wide makes daily indices whose mappings are too large to be read again for each query.
func (f *fixture) wide(days int) {
	var fields []string
	for i := range 900 {
		fields = append(fields, fmt.Sprintf(`"field_number_%d": {"type": "keyword", "ignore_above": 1024}`, i))
	}
	for day := range days {
		f.direct(http.MethodPut, fmt.Sprint("/~d", day), `{"settings": {"number_of_replicas": 0}, "mappings": {"properties": {"ts": {"type": "date"}, `+strings.Join(fields, ", ")+`}}}`)
		f.direct(http.MethodPost, fmt.Sprintf("/~d%d/_doc?refresh=true", day), event(24*60*day, day))
	}
}

func (f *fixture) expectRows(query, want string, params ...string) {
	f.Helper()
	reply := f.proxy.PPL(f, f.named(query), params...)
	if got := reply.Get("datarows|@ugly").Raw + reply.Get("warnings|@ugly").Raw; got != want {
		f.Errorf("%s gives %.400s, want %s", query, reply.Body, want)
	}
}

func TestChangesShowInTheNextQueryOverWideIndices(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.wide(4)
		lately := "source=~d* | where ts >= '" + minute(3*24*60) + "' | "
		for range 2 {
			f.expectRows(lately+"stats sum(n)", "[[3]]")
			f.expectRows("source=~d* | stats sum(n)", "[[6]]")
		}
		f.takeSearches()
		f.expectRows(lately+"stats max(n)", "[[3]]")
		for _, path := range f.takeSearches() {
			if path != f.named("/~d3/_search") && path != "/_search" {
				f.Errorf("%s was searched", path)
			}
		}
		f.direct(http.MethodPost, "/~d0/_doc?refresh=true", event(4*24*60, 10))
		f.expectRows(lately+"stats sum(n)", "[[13]]")
		f.direct(http.MethodPost, "/~d4/_doc?refresh=true", `{"ts": "2024-01-05T00:00:00Z", "n": 0.5}`)
		f.expectRows(lately+"stats sum(n)", "[[13.5]]")
		f.expectRows("source=~d* | stats sum(n)", "[[16.5]]")
		f.direct(http.MethodPost, "/~d1/_doc?refresh=true", `{"ts": 0, "added": "x"}`)
		f.expectRows(lately+"stats count(added)", "[[0]]")
		f.direct(http.MethodDelete, "/~d4", "")
		f.expectRows(lately+"stats sum(n)", "[[13]]")

		f.direct(http.MethodPut, "/~d*/_alias/~view", "")
		throughAlias := strings.Replace(lately, "~d*", "~view", 1) + "stats sum(n)"
		f.expectRows(throughAlias, "[[13]]")
		f.takeSearches()
		f.expectRows(strings.Replace(throughAlias, "sum", "min", 1), "[[3]]")
		if paths := f.takeSearches(); slices.Contains(paths, f.named("/~view/_search")) {
			f.Errorf("all indices of the alias were searched: %v", paths)
		}
		f.direct(http.MethodPut, "/~d*/_alias/~view", `{"filter": {"term": {"n": 3}}}`)
		f.expectRows(throughAlias, "[[3]]")
	})
}

func TestAConflictOutsideTheWindowKeepsTypesAndPushdown(t *testing.T) {
	f := setUp(t, "admin", "")
	f.create("i1", event(100, 1))
	f.direct(http.MethodPost, "/~i0/_doc?refresh=true", `{"ts": "2023-01-01T00:00:00Z", "k": 5, "old": true}`)
	query := "source=~i* | where ts > '" + minute(0) + "' | stats count(), count(old) by k"
	f.expectRows(query, `[[1,0,"k1"]]`)
	if plan := f.proxy.Explain(f, f.named(query)); !strings.Contains(plan.Body, "aggregateIntoSearch") || strings.Contains(plan.Body, "painless") {
		t.Errorf("not pushed plainly: %s", plan.Body)
	}
}

func TestALongListOfSources(t *testing.T) {
	f := setUp(t, "admin", "")
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("~", strings.Repeat("x", 220), i))
		f.direct(http.MethodPost, "/"+names[i]+"/_doc?refresh=true", event(i, i))
	}
	f.expectRows("source="+strings.Join(names, ",")+" | stats sum(n)", "[[190]]")
}

func TestWhatTheIndexLacksIsFoundWheneverItIsWritten(t *testing.T) {
	f := setUp(t, "admin", "limits.source_budget: 50\nlimits.source_check: budget")
	f.direct(http.MethodPut, "/~a", `{"settings": {"number_of_shards": 2}, "mappings": {"dynamic": false, "properties": {"tag": {"type": "keyword", "ignore_above": 5}}}}`)
	write := func(document string) { f.direct(http.MethodPost, "/~a/_doc?refresh=true", document) }
	write(`{"tag": "ok", "late": 1}`)
	write(`{"late": 1}`)
	const longTags = "source=~a | where like(tag, 'long%') | stats count()"
	f.expectRows(longTags, "[[0]]")
	write(`{"tag": ["ok", "longer than five"]}`)
	f.expectRows(longTags, "[[1]]")
	write(`{"tag": "longer still"}`)
	f.expectRows(longTags, "[[2]]")
	f.expectRows(longTags, "[[0]]", "source_check=off")

	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"late": {"type": "long"}}}`)
	const late = "source=~a | where late = 1 | stats count(), sum(late)"
	f.expectRows(late, "[[2,2]]")
	f.direct(http.MethodPost, "/~a/_bulk?refresh=true", strings.Repeat("{\"index\": {}}\n{}\n", 100))
	if reply := f.proxy.PPL(f, f.named(late)); !strings.Contains(reply.Get("warnings.0").Raw, "[late]") {
		t.Errorf("beyond the budget: %s", reply.Body)
	}
	f.expectRows(late, "[[2,2]]", "source_check=full")
}

func TestIndexSettingsForMalformedValues(t *testing.T) {
	f := setUp(t, "admin", "")
	f.direct(http.MethodPut, "/~a", `{"settings": {"mapping": {"ignore_malformed": true, "coerce": false}}, "mappings": {"properties": {"n": {"type": "integer"}}}}`)
	for _, n := range []string{`1`, `"2"`, `3.7`} {
		f.direct(http.MethodPost, "/~a/_doc?refresh=true", `{"n": `+n+`}`)
	}
	f.expectRows("source=~a | stats sum(n)", "[[6]]")
	f.expectRows("source=~a | stats sum(n)", "[[6]]", "pushdown=false")
}

func TestAColdQueryTakesFewRequests(t *testing.T) {
	first := setUp(t, "admin", "")
	first.wide(3)
	for _, steps := range []string{
		"stats count() by field_number_1", "timechart timefield=ts span=1m count()", "sort - ts | head 5",
		"dedup n | fields n", "patterns line method=brain mode=aggregation",
	} {
		f := setUp(t, "admin", "")
		f.prefix = first.prefix
		if reply := f.proxy.PPL(f, f.named("source=~d* | where ts >= '"+minute(2*24*60)+"' | "+steps)); reply.Get("total").Int() != 1 {
			t.Errorf("%s: %.500s", steps, reply.Body)
		}
		f.set(func() {
			if f.requests > 12 {
				t.Errorf("%s took %d requests", steps, f.requests)
			}
		})
	}
}

func TestAMappingChangeShowsAfterManyQuietQueries(t *testing.T) {
	f := setUp(t, "admin", "")
	f.wide(3)
	query := "source=~d* | where ts >= '" + minute(2*24*60) + "' | fields n*"
	for range 5 {
		f.expectRows(query, "[[2]]")
	}
	f.direct(http.MethodPut, "/~d2/_mapping", `{"properties": {"novel": {"type": "long"}}}`)
	f.expectRows(query, "[[2,null]]")
}

func TestAnAliasThatPicksShardsIsNotBypassed(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("old", event(0, 100))
		f.create("new", event(600, 1), event(601, 2), event(602, 4), event(603, 8), event(604, 16), event(605, 32))
		query := "source=~view | where ts >= '" + minute(600) + "' | stats sum(n)"
		f.direct(http.MethodPut, "/~old,~new/_alias/~view", "")
		f.expectRows(query, "[[63]]")
		f.direct(http.MethodPut, "/~old,~new/_alias/~view", `{"search_routing": "1"}`)
		routed := f.node.Must(f, http.MethodPost, f.named("/~new/_search?routing=1"), `{"aggs": {"n": {"sum": {"field": "n"}}}}`).Get("aggregations.n.value").Int()
		if routed == 63 {
			f.Fatal("one shard holds all documents")
		}
		f.expectRows(query, fmt.Sprintf("[[%d]]", routed))
	})
}
