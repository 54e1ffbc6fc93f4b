package gaps

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestValuesThatTheIndexSortsOtherwise(t *testing.T) {
	f := setUp(t, "admin")
	f.node.Load(t, f.named("~a"), 1, `{"properties": {"d": {"type": "double"}, "f": {"type": "float"}, "i": {"type": "integer"},
		"l": {"type": "long"}, "t": {"type": "date_nanos"}, "k": {"type": "keyword"}}}`, []string{
		`{"id": 1, "k": "a", "d": 0.0, "f": 0.0, "i": -2147483648, "l": -9223372036854775808, "t": "1970-01-01T00:00:00Z"}`,
		`{"id": 2, "k": "a", "d": -0.0, "f": -0.0}`,
	})
	for _, field := range []string{"d", "f"} {
		f.expect("source=~a | sort "+field+", id | head 1 | fields id", "[[1]]")
		f.expect("source=~a | sort - "+field+", - id | fields id", "[[2],[1]]")
	}
	for _, field := range []string{"i", "l", "t"} {
		f.expect("source=~a | sort "+field+" | head 1 | fields id", "[[2]]")
		f.expect("source=~a | sort - "+field+", - id | fields id", "[[1],[2]]")
		f.expect("source=~a | sort "+field+" | dedup k | fields id", "[[2]]", "strategy=collapse")
		f.expect("source=~a | sort "+field+" | stats first(id)", "[[2]]")
	}
}

func TestANumberInAStringFieldKeepsItsSpelling(t *testing.T) {
	f := setUp(t, "scroller")
	f.start("scroller", "page_size: 2")
	f.create("~a", 1, `{"properties": {"k": {"type": "keyword"}, "s": {"type": "keyword"}, "ts": {"type": "date"}}}`)
	f.write("~a", 3, `{"k": "a", "s": "x", "ts": 1, "more": 1}`)
	f.write("~a", 1, `{"k": "b", "s": 1.50, "ts": 2, "more": 1}`)
	f.expect("source=~a | fields s", `[["x"],["x"],["x"],["1.50"]]`)
	f.start("admin", "")
	f.expect("source=~a | stats first(s), latest(s, ts) by k", `[["x","x","a"],["1.50","1.50","b"]]`)
	for _, strategy := range []string{"collapse", "composite", "extremes"} {
		f.expect("source=~a | dedup k | fields s", `[["x"],["1.50"]]`, "strategy="+strategy)
	}
}

func TestTheFirstDocumentWithAWeightCountsOnce(t *testing.T) {
	f := setUp(t, "admin")
	f.create("~a", 1, `{"properties": {"k": {"type": "keyword"}}}`)
	f.write("~a", 2, `{"k": "a"}`)
	const filtered, top = "source=~a | stats count(eval(k = 'b'))", "source=~a | stats count() as n by k | sort - n | head 1"
	f.expect(filtered, "[[0]]")
	f.expect(top, `[[2,"a"]]`)
	f.write("~a", 1, `{"k": "b", "_doc_count": 5}`)
	f.expect(filtered, "[[1]]")
	f.expect(top, `[[2,"a"]]`)
}

func TestPagesOfALiveIndexAreRightOrAnError(t *testing.T) {
	f := setUp(t, "searcher")
	f.start("searcher", "page_size: 3")
	f.node.Load(t, f.named("~a"), 1, "", strings.Fields(strings.Repeat(`{"n":1} `, 8)))
	const query = "source=~a | streamstats count() as c | stats max(c)"
	f.expect(query, "[[8]]")
	for change, want := range map[string]string{"_doc/new": "[[9]]", "_doc/1": ""} {
		var done atomic.Bool
		f.before("search_after", func(*http.Request) {
			if !done.Swap(true) {
				f.direct(http.MethodPut, "/~a/"+change+"?refresh=true", `{"n": 1}`)
			}
		})
		if want != "" {
			f.expect(query, want)
		} else if reply := f.proxy.PPL(t, f.named(query)); !strings.Contains(reply.Body, "updated or deleted meanwhile") {
			t.Errorf("after an update: %s", reply.Body)
		}
	}
}
