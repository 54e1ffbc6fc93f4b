// Package layers holds the test that imports run one way.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// edges says what each package is built on. It may import those, what they may import,
// and internal/. A package that is not listed counts as the listed one that it is inside.
var edges = map[string][]string{
	"cmd":           {"docs", "proxy", "cache"},
	"proxy":         {"engine", "secondary", "migrate", "mergetable", "jobs"},
	"jobs":          {"engine"},
	"migrate":       {"engine", "changefeed"},
	"secondary":     {"engine", "changefeed"},
	"mergetable":    {"catalog"},
	"engine":        {"translate", "pushdown/read", "coordinator", "changefeed", "contrast"},
	"contrast":      {"plan"},
	"cache":         {"engine"},
	"translate":     {"plan"},
	"coordinator":   {"plan"},
	"pushdown/read": {"pushdown", "catalog"},
	"pushdown":      {"partial", "painless"},
	"partial":       {"plan"},
	"changefeed":    {"catalog"},
	"catalog":       {"cluster"},
	"plan":          {},
	"painless":      {},
	"cluster":       {},
	"docs":          {},
	"internal":      {},
}

// layerOf returns the listed package that path is, or is inside.
func layerOf(path string) (layer string) {
	for name := range edges {
		if (path == name || strings.HasPrefix(path, name+"/")) && len(name) > len(layer) {
			layer = name
		}
	}
	return layer
}

func reaches(from, to string) bool {
	return from == to || slices.ContainsFunc(edges[from], func(below string) bool { return reaches(below, to) })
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
	from := layerOf(importer)
	if from == "" {
		t.Errorf("%s is in no layer", importer)
		return
	}
	for _, path := range imports {
		isClient := strings.Contains(path, "/opensearch-go/") || strings.Contains(path, "/go-elasticsearch/")
		if isClient && from != "cluster" {
			t.Errorf("%s imports %s, which is for cluster alone", importer, path)
		}
		if strings.HasPrefix(path, "net/http") && from != "internal" && !reaches(from, "cluster") {
			t.Errorf("%s imports %s, but must do no I/O", importer, path)
		}
		imported, ours := strings.CutPrefix(path, "pplproxy/")
		if to := layerOf(imported); ours && to != "internal" && !reaches(from, to) {
			t.Errorf("%s must not import %s", importer, imported)
		}
	}
}
