package function_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A name counts as called if "(" follows it, or if it stands between operands.
func TestEveryEntryIsCalledInATest(t *testing.T) {
	called := map[string]bool{}
	calls, operators := regexp.MustCompile(`\b[a-z_0-9]+\(`), regexp.MustCompile(` (?:[-+*/%=<>]=?|and|or|xor|not|in|contains|interval) `)
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		isScript := strings.Contains(filepath.ToSlash(path), "/testdata/") && filepath.Ext(path) != ".md"
		if err != nil || entry.IsDir() || (!isScript && !strings.HasSuffix(path, "_test.go")) {
			return err
		}
		data, err := os.ReadFile(path)
		found := calls.FindAllString(string(data), -1)
		if isScript {
			found = append(found, operators.FindAllString(string(data), -1)...)
		}
		for _, name := range found {
			called[strings.Trim(name, " (")] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range append(documentedFunctions(), documentedAggregates()...) {
		if !called[f.Name] && !slices.ContainsFunc(f.Aliases, func(alias string) bool { return called[alias] }) {
			t.Errorf("no test calls %s (%s)", f.Name, f.Category)
		}
	}
}
