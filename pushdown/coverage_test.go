package pushdown

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var firesOption = regexp.MustCompile(`fires=(\w+|\([^)]*\))`)

// A rule has a case if a script says that it fires, or a Go test names it.
func TestEveryRuleHasACase(t *testing.T) {
	var named strings.Builder
	err := filepath.WalkDir("../compat-tests", func(path string, entry fs.DirEntry, err error) error {
		isScript := filepath.Base(filepath.Dir(path)) == "testdata"
		if err != nil || entry.IsDir() || (!isScript && !strings.HasSuffix(path, "_test.go")) {
			return err
		}
		text, err := os.ReadFile(path)
		if isScript {
			text = bytes.Join(firesOption.FindAll(text, -1), []byte(" "))
		}
		named.Write(append(text, ' '))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	names := []string{limitIntoSides, smallSideFirst}
	for _, forNode := range rules {
		for _, r := range forNode {
			names = append(names, r.name)
		}
	}
	for _, name := range names {
		if !strings.Contains(named.String(), name) {
			t.Errorf("no test shows that the rule %s fires", name)
		}
	}
}
