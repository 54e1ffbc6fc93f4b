package property

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	_ "pplproxy/cache" // these three register features
	"pplproxy/compat-tests/harness"
	_ "pplproxy/migrate"
	"pplproxy/pushdown"
	_ "pplproxy/secondary"
)

// Each query goes without each feature that its plan names. Plans do not name all, so the others take turns.
func TestTurningOffAFeatureChangesNoAnswer(t *testing.T) {
	const inTurn = 3
	seed, count := harness.Exploration(2, 40)
	node := harness.Node(t)
	data := load(t, node, rand.New(rand.NewPCG(seed, 0)))
	s := harness.StartSides(t, node, 11)
	all := pushdown.FeatureNames()
	tried, named := map[string]bool{}, map[string]bool{}
	turn := 0
	for i := range count {
		r := rand.New(rand.NewPCG(seed, i+1))
		prefixes := generate(r, data.source(r))
		q := prefixes[len(prefixes)-1]
		reference := s.Reference(t, q.text)
		if reference.Status != http.StatusOK { // the other property judges that
			continue
		}
		var features []string
		for _, name := range s.Roomy.Explain(t, q.text).Get("pplproxy.[pushed,reads.#.strategy].@flatten").Array() {
			if slices.Contains(all, name.Str) {
				features = append(features, name.Str)
				named[name.Str] = true
			}
		}
		for range inTurn {
			features = append(features, all[turn%len(all)])
			turn++
		}
		for _, feature := range slices.Compact(slices.Sorted(slices.Values(features))) {
			tried[feature] = true
			if found := harness.Difference(s.Roomy.Uncached().PPL(t, q.text, "without="+feature), reference, q.ordered); found != "" {
				t.Errorf("seed %d, query %d: %s\ndiffers without %s %s", seed, i, q.text, feature, found)
			}
		}
	}
	if count >= 40 && (len(tried) < len(all) || len(named) < 8) {
		t.Errorf("of %d features, only %d were turned off, and %d where a plan used them", len(all), len(tried), len(named))
	}
}
