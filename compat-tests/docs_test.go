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

// TestDocExamples runs every ```ppl block of the manual on the sample indices.
func TestDocExamples(t *testing.T) {
	node := harness.Node(t)
	prefix := node.Prefix(t)
	for _, index := range sample.Demo(prefix, 1_000) {
		if err := index.Load(node.URL); err != nil {
			t.Fatal(err)
		}
	}
	proxy, ran := harness.StartProxy(t, node.URL, ""), 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" || strings.Contains(path, "node_modules") {
			return err
		}
		page, err := os.ReadFile(path)
		for _, block := range pplBlock.FindAllStringSubmatch(string(page), -1) {
			for _, query := range splitQueries(block[1]) {
				ran++
				if reply := proxy.PPL(t, sampleIndex.ReplaceAllString(query, "${1}"+prefix+"${2}")); reply.Status != http.StatusOK {
					t.Errorf("%s: %s\n%s", path, query, reply.Body)
				}
			}
		}
		return err
	})
	if err != nil || ran == 0 {
		t.Fatalf("ran %d examples: %v", ran, err)
	}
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
