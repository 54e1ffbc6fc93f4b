package syntax

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEveryCommandHasACase(t *testing.T) {
	paths, _ := filepath.Glob("../../compat-tests/testdata/*")
	var scripts []byte
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts = append(scripts, script...)
	}
	for _, keyword := range Keywords() {
		if !regexp.MustCompile(`(?im)(?:^|[|\[])\s*` + keyword + `\b`).Match(scripts) {
			t.Errorf("no query in compat-tests/testdata has the command %s", keyword)
		}
	}
}
