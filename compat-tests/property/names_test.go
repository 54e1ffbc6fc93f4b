package property

import (
	"os"
	"strings"
	"testing"

	"pplproxy/pushdown"
)

func TestTheManualListsEveryRuleAndStrategy(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules-and-strategies.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pushdown.FeatureNames() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/rules-and-strategies.md lacks %s", name)
		}
	}
}
