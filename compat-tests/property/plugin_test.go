package property

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// TestPluginOnGeneratedQueries lists, for each query, its shortest beginning that the
// official plugin answers otherwise.
func TestPluginOnGeneratedQueries(t *testing.T) {
	peers := harness.StartPeers(t)
	seed, count := harness.Exploration(1, 300)
	defer func(all []field) { fields = all }(fields)
	fields = comparableFields()
	index, r := peers.Plugin.Prefix(t)+"plain", rand.New(rand.NewPCG(seed, 0))
	var documents []string
	for id := range 40 {
		documents = append(documents, layout{day: 1}.document(r, id))
	}
	// One shard gives both sides one row order.
	peers.Plugin.Load(t, index, 1, layout{}.mapping(), documents)
	for i := range count {
		for _, q := range generate(rand.New(rand.NewPCG(seed, i+1)), index) {
			if !peers.Compare(t, q.text) {
				break
			}
		}
	}
}

// comparableFields leaves out the fields and values that docs/differences.md says are read otherwise.
func comparableFields() []field {
	var kept []field
	for _, f := range fields {
		if f.kind == instant || f.kind == text {
			f.values = slices.DeleteFunc(slices.Clone(f.values), func(v string) bool { return strings.ContainsAny(v, "+😀") })
		}
		if !slices.Contains([]string{"loose.i", "n.i", "folded", "scaled", "half"}, f.name) {
			kept = append(kept, f)
		}
	}
	return kept
}
