package compat

import (
	"fmt"
	"net/http"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestTheNewestRowsComeFromANarrowRange(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "events"
	// Three rows a second, then a gap, and last a row with two times and one with none.
	var documents []string
	for i := range 3000 {
		documents = append(documents, fmt.Sprintf(`{"id": %d, "at": %d}`, i, 1_700_000_000_000+i/3*1000))
	}
	documents = append(documents, `{"id": 3000, "at": [1700000000000, 1700001100000]}`, `{"id": 3001}`)
	node.Load(t, index, 2, `{"properties": {"id": {"type": "long"}, "at": {"type": "date"}}}`, documents)
	searches := func() int64 {
		return node.Must(t, http.MethodGet, "/"+index+"/_stats/search", nil).Get("_all.total.search.query_total").Int() / 2
	}
	for steps, want := range map[string]int64{
		"sort - at | head 1": 2, // the extent, and a range that is full
		"where at < '2023-11-14 22:20:00' | sort - at | head 4 from 2": 2,
		"sort - at | head 4":                                               3, // the gap empties the range, and a wider one is no gain
		"where id < 100 | sort - at | head 4":                              3,
		"where id > 9 and at < '2023-11-14 22:20:00' | sort - at | head 2": 2,
		"where at > '2023-11-14 22:31:39' | sort - at | head 1":            2, // the filter is narrower than the range
	} {
		// A new proxy remembers no extent.
		proxy := harness.StartProxy(t, node.URL, "").Uncached() // the searches are counted
		query, before := "source="+index+" | "+steps+" | fields id", searches()
		got := proxy.PPL(t, query)
		if sent := searches() - before; sent != want {
			t.Errorf("%s: %d searches, want %d", steps, sent, want)
		}
		if plain := proxy.PPL(t, query, "pushdown=false"); got.Status != http.StatusOK || got.Body != plain.Body {
			t.Errorf("%s gives %s, but the coordinator gives %s", steps, got.Body, plain.Body)
		}
	}
}
