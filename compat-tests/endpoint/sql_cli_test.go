package endpoint

import (
	"os/exec"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestSQLOnTheCommandLine(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	query := "-- the last two\nselect id, note AS text\nfrom " + f.index + " where id > 2 order by id;"
	for _, c := range []struct{ flag, query, want string }{
		{"--format=tsv", query, "id\ttext\n3\t\n4\tdisk full\n"},
		{"--format=table", query, "|  4 | disk full |"},
		{"--export", query, "id,text\n3,\n4,disk full\n"},
		{"--format=tsv", "EXPLAIN SELECT count(*) FROM " + f.index, "in cluster"},
		{"--format=tsv", "SELECT hots FROM " + f.index, "\n             ^\nhint: did you mean \"host\"?"},
	} {
		output, _ := exec.Command(harness.Binary(t), "query", "--url", proxy.URL, c.flag, "--", c.query).CombinedOutput()
		contains(t, c.flag+" "+c.query, string(output), c.want)
	}
}
