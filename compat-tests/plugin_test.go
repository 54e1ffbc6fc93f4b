package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"pplproxy/compat-tests/harness"
)

// These tests list where the official plugin answers otherwise; `make diff-plugin` runs them.

func TestPluginOnDocExamples(t *testing.T) {
	peers := harness.StartPeers(t)
	for _, example := range docExamples(t, peers.Plugin) {
		peers.Compare(t, example.query)
	}
}

func TestPluginOnScripts(t *testing.T) {
	peers := harness.StartPeers(t)
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		// One shard gives both sides one row order.
		s := &script{node: peers.Plugin, prefix: peers.Plugin.Prefix(t), oneShard: true}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "query":
				peers.Compare(t, s.expand(d.Input))
			case "sql": // which the SQL corpus compares
			default:
				return s.run(t, d)
			}
			return d.Expected
		})
	})
}

func TestPluginOnExpressions(t *testing.T) {
	peers := harness.StartPeers(t)
	index := peers.Plugin.Prefix(t) + "one"
	peers.Plugin.Load(t, index, 1, "", []string{`{"id": 1}`})
	paths, _ := filepath.Glob("../internal/function/testdata/expressions/*")
	for _, path := range paths {
		table, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(table)) {
			expression, _, isCase := strings.Cut(line, " => ")
			if !isCase {
				continue
			}
			assignments := "result = " + expression
			if columns, rest, ok := strings.Cut(expression, "; "); ok {
				assignments = columns + ", result = " + rest
			}
			peers.Compare(t, "source="+index+" | eval "+assignments+" | fields result")
		}
	}
}
