package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
	"pplproxy/translate/syntax"
)

// TestPlans holds the plan and the requests of each query in testdata/plans, over the
// indices of testdata/mappings.json. It needs no cluster. Options of `plan`:
//
//	fires=(a,b)     these rules apply
//	declines=(a,b)  these do not
//	without=(a,b), strategy=NAME  as in a request
//
// Every rule must have a case of each kind.
func TestPlans(t *testing.T) {
	covered := map[string]bool{}
	datadriven.Walk(t, "testdata/plans", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			x := explain(t, d)
			for arg, fires := range map[string]bool{"fires": true, "declines": false} {
				for _, rule := range featuresIn(t, d, arg) {
					covered[arg+"="+string(rule)] = true
					if slices.Contains(x.Pushed, rule) != fires {
						d.Fatalf(t, "%s=%s does not hold in %v", arg, rule, x.Pushed)
					}
				}
			}
			return printed(t, x)
		})
	})
	for _, rule := range pushdown.Rules() {
		for _, kind := range []string{"fires=", "declines="} {
			if !covered[kind+string(rule)] {
				t.Errorf("no case has %s%s", kind, rule)
			}
		}
	}
}

func featuresIn(t *testing.T, d *datadriven.TestData, key string) (features []pushdown.Feature) {
	arg, _ := d.Arg(key)
	for _, name := range arg.Vals {
		if !pushdown.Feature(name).IsKnown() {
			d.Fatalf(t, "%s=%s names no feature", key, name)
		}
		features = append(features, pushdown.Feature(name))
	}
	return features
}

// emptyCluster has one shard and no documents.
type emptyCluster struct{}

func (emptyCluster) KnowsUser(context.Context, *schema.Table) bool { return false }

func (emptyCluster) Measure(context.Context, *schema.Table, dsl.Object) (gjson.Result, error) {
	return gjson.Parse(`{"_shards": {"total": 1}}`), nil
}

func explain(t *testing.T, d *datadriven.TestData) *Explanation {
	mappings, err := os.ReadFile("testdata/mappings.json")
	if err != nil {
		t.Fatal(err)
	}
	unasked, err := cluster.New(cluster.Options{URL: "http://cluster.invalid"})
	if err != nil {
		t.Fatal(err)
	}
	known, err := catalog.New(cluster.Set{"": unasked}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	e := New(Options{
		Catalog: known, Pool: &coordinator.Pool{Budget: 1 << 20}, Reads: read.Options{Facts: emptyCluster{}},
		PageSize: 10_000, Limits: syntax.Limits{Depth: 100, Subsearches: 10, Chain: 100, Commands: 100},
	})
	e.Resolve = func(_ context.Context, patterns []string, _ catalog.Window, _ Lookup) ([]*schema.Table, error) {
		var indices []string
		for _, index := range patterns {
			indices = append(indices, fmt.Sprintf(`%q: {"mappings": %s}`, index, gjson.GetBytes(mappings, index).Raw))
		}
		return []*schema.Table{schema.Parse("", strings.Join(patterns, ","), "{"+strings.Join(indices, ",")+"}")}, nil
	}
	request := Request{Text: d.Input, Without: pushdown.Features{}.With(featuresIn(t, d, "without")...)}
	for _, strategy := range featuresIn(t, d, "strategy") {
		request.Force = strategy
	}
	q, err := e.Prepare(t.Context(), request)
	if err != nil {
		d.Fatalf(t, "%v", err)
	}
	x, err := q.Explanation(t.Context())
	if err != nil {
		d.Fatalf(t, "%v", err)
	}
	return x
}

func printed(t *testing.T, x *Explanation) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%spushed: %v\n", plan.Format(x.Physical), x.Pushed)
	for _, declined := range x.NotPushed {
		fmt.Fprintf(&text, "not pushed: %s: %s\n", declined.Step, declined.Why)
	}
	for _, read := range x.Reads {
		fmt.Fprintf(&text, "read [%s] by %s\n", read.Source, read.Strategy)
		for _, request := range read.Requests {
			body, err := json.Marshal(request)
			if err == nil {
				body, err = json.Marshal(withoutScriptText(gjson.ParseBytes(body).Value()))
			}
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&text, "  %s\n", body)
		}
	}
	return text.String()
}

// withoutScriptText leaves out the Painless, which the tests on a real node judge.
func withoutScriptText(tree any) any {
	switch tree := tree.(type) {
	case []any:
		for i := range tree {
			tree[i] = withoutScriptText(tree[i])
		}
	case map[string]any:
		for key, member := range tree {
			if _, isText := member.(string); isText && (key == "source" || strings.HasSuffix(key, "_script")) {
				member = "..."
			}
			tree[key] = withoutScriptText(member)
		}
	}
	return tree
}
