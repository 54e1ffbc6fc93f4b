package compat

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

var (
	pplBlock = regexp.MustCompile("(?s)```ppl\n(.*?)```")
	// A query starts a line with one of these, unless it continues a pipe or a bracket.
	queryStart  = regexp.MustCompile(`(?m)^(?:source|search|describe|show|explain|makeresults|multisearch|union|graphlookup)\b`)
	sampleIndex = regexp.MustCompile(`(?i)((?:source|index) ?= ?|(?:describe|lookup|union|join .*?|logs,|hosts,) )(logs|hosts)\b`)
)

// TestDocExamples runs every ```ppl block of the manual on the sample indices,
// where each must find something.
func TestDocExamples(t *testing.T) {
	node := harness.Node(t)
	proxy := harness.StartProxy(t, node.URL, "")
	for _, example := range docExamples(t, node) {
		if reply := proxy.PPL(t, example.query); reply.Status != http.StatusOK || reply.Get("size").Raw == "0" {
			t.Errorf("%s: %s\n%s", example.page, example.query, reply.Body)
		}
	}
}

type docExample struct{ page, query string }

// docExamples loads the sample indices, and returns the manual's queries over them.
func docExamples(t *testing.T, node harness.Endpoint) []docExample {
	prefix := node.Prefix(t)
	for _, index := range sample.Demo(prefix, 1_000) {
		if err := index.Load(node.URL); err != nil {
			t.Fatal(err)
		}
	}
	var examples []docExample
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" || strings.Contains(path, "node_modules") {
			return err
		}
		page, err := os.ReadFile(path)
		for _, block := range pplBlock.FindAllStringSubmatch(string(page), -1) {
			for _, query := range splitQueries(block[1]) {
				examples = append(examples, docExample{path, sampleIndex.ReplaceAllString(query, "${1}"+prefix+"${2}")})
			}
		}
		return err
	})
	if err != nil || len(examples) == 0 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	return examples
}

func splitQueries(block string) []string {
	var queries []string
	start := 0
	for i, at := range queryStart.FindAllStringIndex(block, -1) {
		if i > 0 {
			queries, start = append(queries, block[start:at[0]]), at[0]
		}
	}
	return append(queries, block[start:])
}
