package function_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pplproxy/internal/function"
)

var updateReference = flag.Bool("rewrite", false, "rewrite docs/functions.md")

const (
	repository    = "../.."
	referencePath = repository + "/docs/functions.md"
	updateCommand = "go test ./internal/function -run TestReference -rewrite"
)

func documentedFunctions() (documented []*function.Function) {
	for _, name := range function.Names() {
		if f := function.Named(name); f.Name == name && f.Doc != "" {
			documented = append(documented, f)
		}
	}
	return documented
}

// documentedAggregates describes each aggregate as a function would be.
func documentedAggregates() (documented []*function.Function) {
	for _, name := range function.AggregateNames() {
		if a, _ := function.LookupAggregate(name); a.Name == name && a.Doc != "" {
			documented = append(documented, &function.Function{Name: name, Aliases: a.Aliases, Category: "Aggregates", Doc: a.Doc, Sig: a.Sig})
		}
	}
	return documented
}

func TestReference(t *testing.T) {
	introduction, err := os.ReadFile("testdata/reference_introduction.md")
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("<!-- Generated from internal/function by: %s -->\n%s%s", updateCommand, introduction, referenceTables())
	if *updateReference {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(referencePath); string(got) != want {
		t.Errorf("docs/functions.md is out of date; run: %s", updateCommand)
	}
}

func referenceTables() string {
	entries := append(documentedFunctions(), documentedAggregates()...)
	slices.SortStableFunc(entries, func(a, b *function.Function) int { return cmp.Compare(a.Category, b.Category) })
	var page strings.Builder
	for i, f := range entries {
		if i == 0 || entries[i-1].Category != f.Category {
			fmt.Fprintf(&page, "\n## %s\n\n| Call | Result | Meaning |\n|---|---|---|\n", f.Category)
		}
		var results []string
		if f.Returns != "" {
			results = append(results, f.Returns)
		}
		for _, overload := range f.Sig {
			results = append(results, overload.Returns)
		}
		meaning := f.Doc
		if len(f.Aliases) > 0 {
			meaning += " Other names: `" + strings.Join(f.Aliases, "`, `") + "`."
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", strings.Join(f.Forms(), "`<br>`"),
			strings.Join(slices.Compact(results), "<br>"), strings.ReplaceAll(meaning, "|", `\|`))
	}
	return page.String()
}
