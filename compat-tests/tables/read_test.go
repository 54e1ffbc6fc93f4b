package tables

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func (f *fixture) pushes(commands, rule string) bool {
	return strings.Contains(f.proxy.Explain(f, "source="+f.index+" | "+commands).Get("pplproxy.pushed").Raw, `"`+rule+`"`)
}

func (f *fixture) shardQueries() int64 {
	return f.node.Must(f, http.MethodGet, "/"+f.index+"/_stats/search", nil).Get("_all.total.search.query_total").Int()
}

func TestReadsUseTheKey(t *testing.T) {
	f := withTable(t, firstRow)
	f.proxy = f.proxy.Uncached() // the searches are counted
	var rows []string
	for id := range 9 {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "n": %d}`, id, id*10))
	}
	f.write(strings.TrimSpace(strings.Repeat("created ", len(rows))), rows...)
	if !f.pushes("dedup id", "dedupByPrimaryKey") || f.pushes("dedup id, n", "dedupByPrimaryKey") ||
		!f.pushes("where id = 4", "filterByPrimaryKey") || f.pushes("where id > 4", "filterByPrimaryKey") {
		t.Error("the rules do not fire exactly where the key is whole")
	}
	f.expect("dedup id | stats count()", "[[9]]")
	for id := range 9 {
		before := f.shardQueries()
		f.expect(fmt.Sprintf("where id = %d | fields n", id), fmt.Sprintf("[[%d]]", id*10))
		if asked := f.shardQueries() - before; asked != 2+1 {
			t.Errorf("%d shard queries, want the guard's two and one more", asked)
		}
	}
}

func TestReadsStayRightAfterABypass(t *testing.T) {
	for name, request := range map[string][2]string{
		"new document":   {"/_doc/other", `{"id": 1, "n": 2}`},
		"custom routing": {"/_doc/other?routing=x", `{"id": 1, "n": 2}`},
		"changed key":    {"/_update/2", `{"doc": {"id": 1}}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := withTable(t, firstRow)
			f.write("created created", `{"id": 1, "n": 1}`, `{"id": 2, "n": 2}`)
			f.node.Must(t, http.MethodPost, "/"+f.index+request[0], request[1])
			f.expect("where id = 1 | sort n | fields n", "[[1],[2]]")
			f.expect("dedup id | stats count() by id | head 1", "[[1,1]]")
		})
	}
}
