package compat

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

func TestSQLMetadata(t *testing.T) {
	node := harness.Node(t)
	proxy, prefix := harness.StartProxy(t, node.URL, "").Endpoint, node.Prefix(t)
	const mapping = `{"properties": {"note": {"type": "text"}, "who": {"properties": {"name": {"type": "keyword"}}}}}`
	node.Load(t, prefix+"a_1", 1, mapping, []string{`{}`})
	node.Load(t, prefix+"ab2", 1, `{"properties": {"n": {"type": "integer"}}}`, []string{`{}`})
	for statement, want := range map[string]string{
		"show tables like '~A%';":                        `[["~a_1","BASE TABLE",null],["~ab2","BASE TABLE",null]]`,
		`SHOW TABLES LIKE '~a\__'`:                       `[["~a_1","BASE TABLE",null]]`,
		"DESCRIBE TABLES LIKE '~a_1' COLUMNS LIKE 'WH%'": `[["~a_1","who","object"],["~a_1","who.name","keyword"]]`,
		"DESCRIBE TABLES LIKE ~a% COLUMNS LIKE n___":     `[["~a*","note","text"]]`,
		"DESCRIBE ~ab2":                                  `[["~ab2","n","integer"]]`,
	} {
		reply := send(t, proxy, "sql", "", strings.ReplaceAll(statement, "~", prefix))
		if got := strings.ReplaceAll(reply.Get("datarows.#.[2,3,5]").Raw, prefix, "~"); got != want {
			t.Errorf("%s: got %s, want %s", statement, reply.Body, want)
		}
	}
}

var (
	sqlBlock    = regexp.MustCompile("(?s)```sql\n(.*?)```")
	sampleTable = regexp.MustCompile(`((?:FROM|JOIN) |LIKE ')(logs|hosts)\b`)
)

// TestSQLDocExamples runs the statements of SQL's page on the sample indices, where each must find something.
func TestSQLDocExamples(t *testing.T) {
	node := harness.Node(t)
	proxy, prefix := harness.StartProxy(t, node.URL, "").Endpoint, node.Prefix(t)
	for _, index := range sample.Demo(prefix, 200) {
		if err := index.Load(node.URL); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile("../docs/sql.md")
	blocks := sqlBlock.FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, block := range blocks {
		for statement := range strings.SplitSeq(strings.TrimSuffix(block[1], ";\n"), ";\n") {
			reply := send(t, proxy, "sql", "", sampleTable.ReplaceAllString(statement, "${1}"+prefix+"${2}"))
			if reply.Get("size").Int() == 0 {
				t.Errorf("%s\n%s", statement, reply.Body)
			}
		}
	}
}
