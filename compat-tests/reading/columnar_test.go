package reading

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestScansReadDocValuesOnlyWhereThatCannotShow(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "rows"
	node.Load(t, index, 2, `{"properties": {"tag": {"type": "keyword"}, "n": {"type": "long"}, "f": {"type": "float"}, "ok": {"type": "boolean"},
		"ip": {"type": "ip"}, "at": {"type": "date", "format": "yyyy/MM/dd HH:mm"}, "short": {"type": "keyword", "ignore_above": 3}}}`, []string{
		`{"tag": ["b", "a", "b"], "n": [7, 7, -2], "f": 0.1, "ok": "true", "ip": "::1", "at": "1969/12/31 23:59", "short": "abc"}`,
		`{"tag": ["a"], "n": 9007199254740993, "f": [2.5, 0.1], "ok": false, "ip": "10.0.0.1", "at": "2025/03/01 10:00", "short": "abcdef"}`,
		`{"tag": "a", "n": "12", "f": null, "ok": [], "ip": ["10.0.0.1", "::ffff:10.0.0.1"]}`,
		`{"tag": "é\"\n", "n": 12.9}`,
		`{}`,
	})
	proxy := harness.StartProxy(t, node.URL, "page_size: 2\n").Endpoint
	for steps, columnar := range map[string]bool{
		"stats count(), count(tag), sum(n), min(f), max(at), dc(ip) by tag": true,
		"stats count() by n, f, ok":                                         true,
		"stats count(ip) by ip, at":                                         true,
		"stats count() by short":                                            true, // until its guard trips
		"dedup tag | stats sum(n) by f":                                     true,
		"dedup tag | fields tag, n":                                         false,
		"stats list(tag), first(n) by ok":                                   false,
		"stats sum(crc32(tag)) by ok":                                       false,
		"eval k = crc32(tag) | dedup k | stats count()":                     false,
	} {
		query := "source=" + index + " | " + steps
		if found := harness.Difference(proxy.PPL(t, query, "strategy=scan"), proxy.PPL(t, query, "pushdown=false"), true); found != "" {
			t.Errorf("%s differs %s", steps, found)
		}
		if reads := proxy.Explain(t, query, "strategy=scan").Get("pplproxy.reads").Raw; strings.Contains(reads, "docvalue_fields") != columnar {
			t.Errorf("%s: doc values should be read: %t, but it sends %s", steps, columnar, reads)
		}
	}
}

func TestDedupOfManyKeysFetchesOnlyTheWinners(t *testing.T) {
	const keys = 1500
	node := harness.Node(t)
	index, documents := node.Prefix(t)+"rows", make([]string, 3*keys)
	for i := range documents {
		documents[i] = fmt.Sprintf(`{"id": %d, "key": "k%d"}`, i, i*i%(3*keys+7)%keys)
	}
	node.Load(t, index, 3, `{"properties": {"key": {"type": "keyword"}}}`, documents)
	proxy, query := harness.StartProxy(t, node.URL, "").Endpoint, "source="+index+" | dedup key | fields id, key"
	want := proxy.PPL(t, query, "pushdown=false")
	if found := harness.Difference(proxy.PPL(t, query, "strategy=extremes"), want, true); found != "" || want.Get("total").Int() <= 1000 {
		t.Errorf("%d winners, which differ %s", want.Get("total").Int(), found)
	}
	bytesFor := func(without string) int64 {
		body := map[string]any{"query": query, "profile": true}
		return proxy.Must(t, http.MethodPost, "/_plugins/_ppl?strategy=extremes&without="+without, body).Get("profile.summary.cluster_reply_bytes").Int()
	}
	if collapsed, all := bytesFor("none"), bytesFor("collapse"); collapsed >= all {
		t.Errorf("the winners alone took %d bytes, and all marked documents %d", collapsed, all)
	}
}
