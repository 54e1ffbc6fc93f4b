// Package layers holds the test that imports run one way.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// rows lists the packages from the bottom up. One may import from its own row and
// those below. A package that is not listed fails the test.
var rows = [][]string{
	{"internal/value", "internal/diag", "internal/settings", "internal/sample", "internal/textfile", "internal/otlp"},
	{"painless", "internal/function", "internal/schema", "internal/dsl", "internal/regex", "internal/pattern", "internal/primarykey", "internal/jsondoc", "internal/grok", "internal/rest"},
	{"translate/plan", "internal/cluster"},
	stages,
	{"internal/engine"},
	{"internal/migrate", "internal/table", "internal/secondary"},
	{"proxy"},
	{"cmd", "internal/config", "internal/cli"},
}

// stages meet only in the plan.
var stages = []string{"translate", "pushdown", "coordinator", "cache"}

// place returns the listed package that path is, or is inside, and its row.
func place(path string) (listed string, row int) {
	row = -1
	for i, names := range rows {
		for _, name := range names {
			if (path == name || strings.HasPrefix(path, name+"/")) && len(name) > len(listed) {
				listed, row = name, i
			}
		}
	}
	return listed, row
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "pplproxy/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if importer := strings.TrimPrefix(paths[0], "pplproxy/"); !strings.HasPrefix(importer, "bench") && !strings.HasPrefix(importer, "compat-tests") {
			checkImports(t, importer, paths[1:])
		}
	}
}

func checkImports(t *testing.T, importer string, imports []string) {
	from, fromRow := place(importer)
	if fromRow < 0 {
		t.Errorf("%s has no row", importer)
		return
	}
	for _, path := range imports {
		isClient := strings.Contains(path, "/opensearch-go/") || strings.Contains(path, "/go-elasticsearch/")
		if isClient && from != "internal/cluster" {
			t.Errorf("%s imports %s, which is for internal/cluster alone", importer, path)
		}
		imported, ours := strings.CutPrefix(path, "pplproxy/")
		to, toRow := place(imported)
		if ours && (toRow < 0 || toRow > fromRow || (to != from && slices.Contains(stages, to) && slices.Contains(stages, from))) {
			t.Errorf("%s must not import %s", importer, imported)
		}
	}
}
