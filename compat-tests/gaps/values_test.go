package gaps

import (
	"net/http"
	"strings"
	"testing"
)

func TestALongItemIsFoundAmongManyDocuments(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.create("~a", 2, `{"properties": {"tag": {"type": "keyword", "ignore_above": 5},
			"line": {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 5}}},
			"o": {"properties": {"k": {"type": "keyword", "ignore_above": 5}}},
			"n": {"type": "nested", "properties": {"k": {"type": "keyword", "ignore_above": 5}}}}}`)
		f.write("~a", 2500, `{"tag": "ok", "line": "ok", "o": {"k": "ok"}}`)
		f.expect("source=~a | stats count() by tag", `[[2500,"ok"]]`)
		f.write("~a", 1, `{"tag": ["ok", "too long"], "line": ["too long", "ok"], "o": {"k": "ok"}, "o.k": "too long",`+
			`"n": [{"k": "ok"}, {"k": "too long"}]}`)
		for _, field := range []string{"tag", "line", "o.k"} {
			f.expect("source=~a | stats count() by "+field, `[[2501,"ok"],[1,"too long"]]`)
			f.expect("source=~a | where "+field+" = 'too long' | stats count()", `[[1]]`)
			f.expect("source=~a | dedup "+field+" | stats count()", `[[2]]`)
			f.expect("source=~a | stats max("+field+")", `[["too long"]]`)
		}
		f.expect("source=~a | where like(n.k, 'too%') | stats count()", `[[1]]`)
	})
}

func TestDocumentsOlderThanTheirMapping(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		const document = `{"ts": "2025-01-01T00:00:00Z", "n": 1, "k": "a", "t": "a", "in": [{"k": "a"}]}`
		const mapped = `"properties": {"ts": {"type": "date"}, "n": {"type": "long"}, "k": {"type": "keyword"}, "t": {"type": "text"},
			"in": {"type": "nested", "properties": {"k": {"type": "keyword"}}}}`
		for _, dynamic := range []string{"false", "true", "strict"} {
			index := "~" + dynamic
			f.create(index, 2, `{"dynamic": false}`)
			f.write(index, 3, document)
			f.direct(http.MethodPut, "/"+index+"/_mapping", `{"dynamic": "`+dynamic+`", `+mapped+`}`)
			f.write(index, 2, document)
			source := "source=" + index
			for _, condition := range []string{
				"ts >= '2024-12-31' and ts < '2025-01-02'", "n = 1", "k = 'a'", "isnotnull(t)", "`in.k` = 'a'",
			} {
				f.expect(source+" | where "+condition+" | stats count()", `[[5]]`)
			}
			f.expect(source+" | where ts >= '2024-12-31' | stats sum(n) by k", `[[5,"a"]]`)
			f.expect(source+" | where isnull(n) | stats count()", `[[0]]`)
			f.expect(source+" | stats sum(n)", `[[5]]`, "without=script")
		}
	})
}

func TestALookAlsoAnswersForFieldsThatAreMappedAfterIt(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, `{"dynamic": false, "properties": {"tag": {"type": "keyword", "ignore_above": 5}, "t": {"type": "text"}}}`)
	f.write("~a", 4, `{"tag": "ok", "n": 1, "t": "a"}`)
	f.expectLooks(4, "source=~a | stats count() by tag", `[[4,"ok"]]`)
	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"n": {"type": "long"},
		"t": {"type": "text", "fields": {"keyword": {"type": "keyword"}}},
		"tag": {"type": "keyword", "ignore_above": 5, "fields": {"keyword": {"type": "keyword"}}}}}`)
	f.expectLooks(0, "source=~a | stats sum(n)", `[[4]]`)
	f.expectLooks(0, "source=~a | stats count() by t", `[[4,"a"]]`)
	f.expectLooks(0, "source=~a | stats count() by tag.keyword", `[[4,"ok"]]`)
}

func TestDocumentsOlderThanASubFieldOrItsLimit(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, `{"properties": {"t": {"type": "text"}, "u": {"type": "text"}, "tag": {"type": "keyword", "ignore_above": 5}}}`)
	const document = `{"t": "a b", "u": "a b", "tag": ["ok", "too long"]}`
	f.write("~a", 2, document)
	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"tag": {"type": "keyword", "ignore_above": 50},
		"t": {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}},
		"u": {"type": "text", "fields": {"raw": {"type": "keyword"}}}}}`)
	f.write("~a", 1, document)
	for _, field := range []string{"t", "u", "t.keyword", "u.raw"} {
		f.expect("source=~a | where "+field+" = 'a b' | stats count()", `[[3]]`)
		f.expect("source=~a | where "+field+" != 'a b' | stats count()", `[[0]]`)
		f.expect("source=~a | where like("+field+", 'a%') | stats count()", `[[3]]`)
		f.expect("source=~a | stats count() by "+field, `[[3,"a b"]]`)
	}
	f.expect("source=~a | stats count() by tag", `[[3,"ok"],[3,"too long"]]`)
}

func TestALongValueIsFoundAfterItsLimitWasRaised(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, `{"properties": {"line": {"type": "keyword", "ignore_above": 256}}}`)
	long := strings.Repeat("x", 300)
	f.write("~a", 2, `{"line": "`+long+`"}`)
	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"line": {"type": "keyword", "ignore_above": 1024}}}`)
	f.write("~a", 1, `{"line": "`+long+`"}`)
	f.expect("source=~a | where line = '"+long+"' | stats count()", `[[3]]`)
	f.expect("source=~a | where line != '"+long+"' | stats count()", `[[0]]`)
}

func TestAProofIsOfOneIndexAndOfAllItsDocuments(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		const query = "source=~a | stats count() by tag"
		load := func(second string) {
			f.node.Load(f, f.named("~a"), 1, tagged, []string{`{"tag": "ok"}`, second, `{"tag": "ok"}`})
		}
		load(`{"tag": "ok"}`)
		f.expectLooks(3, query, `[[3,"ok"]]`)
		f.expectLooks(0, query, `[[3,"ok"]]`)
		f.direct(http.MethodDelete, "/~a", "")
		load(`{"tag": ["ok", "too long"], "other": "b"}`)
		f.direct(http.MethodPut, "/~a/_alias/~view", `{"filter": {"bool": {"must_not": {"exists": {"field": "other"}}}}}`)
		f.expect("source=~view | stats count() by tag", `[[2,"ok"]]`)
		f.expect(query, `[[3,"ok"],[1,"too long"]]`)

		f.direct(http.MethodPut, "/~a/_doc/2?refresh=true", `{"tag": "ok"}`)
		f.expect(query, `[[3,"ok"]]`)
		f.direct(http.MethodDelete, "/~a/_doc/2?refresh=true", "")
		f.expect(query, `[[2,"ok"]]`)
		f.direct(http.MethodPut, "/~a/_doc/1?refresh=true", `{"tag": ["ok", "too long"]}`)
		f.expect(query, `[[2,"ok"],[1,"too long"]]`)
	})
}

func TestAnObjectWithEndlessNames(t *testing.T) {
	f := setUp(t, "plugin")
	f.create("~a", 1, `{"dynamic": false, "properties": {"tag": {"type": "keyword", "ignore_above": 5}}}`)
	f.write("~a", 3500, `{"tag": "ok", "o": {"k#": 1}}`)
	f.expectLooks(3500, "source=~a | stats count() by tag", `[[3500,"ok"]]`)
	if spent := f.expect("source=~a | stats count() by tag", `[[3500,"ok"]]`); spent.scripts > 0 {
		t.Errorf("the names cost the other fields their proof: %+v", spent)
	}
	f.direct(http.MethodPut, "/~a/_mapping", `{"properties": {"o": {"properties": {"k3499": {"type": "long"}}}}}`)
	f.expect("source=~a | stats sum(o.k3499)", `[[1]]`)
}
