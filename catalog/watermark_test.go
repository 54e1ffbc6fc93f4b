package catalog

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"pplproxy/cluster"
	"pplproxy/compat-tests/harness"
)

func catalogOf(t *testing.T, url string) *Catalog {
	upstream, err := cluster.New(cluster.Options{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(cluster.Set{"": upstream}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAWatermarkHoldsOnlyInItsOwnHistory(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "a"
	node.Load(t, index, 1, "", slices.Repeat([]string{`{}`}, 5))
	c := catalogOf(t, node.URL)
	shard := Shard{index, 0}
	advance := func(earlier Watermarks, wantBroken bool) Watermarks {
		t.Helper()
		table, err := c.Table(t.Context(), Source{Pattern: index})
		if err != nil {
			t.Fatal(err)
		}
		now, broken, err := c.Advance(t.Context(), table, earlier)
		if err != nil || broken[shard] != wantBroken {
			t.Fatalf("from %v: broken is %v, %v", earlier, broken, err)
		}
		return now
	}
	first := advance(nil, false)
	if first[shard].Number != 4 || first[shard].Term != 1 {
		t.Errorf("got %v", first)
	}
	node.Must(t, http.MethodPut, "/"+index+"/_doc/5?refresh=true", `{}`)
	second := advance(first, false)

	// Reopening raises the term, as a crash does, but loses nothing.
	node.Must(t, http.MethodPost, "/"+index+"/_close", nil)
	node.Must(t, http.MethodPost, "/"+index+"/_open?wait_for_active_shards=1", nil)
	node.Must(t, http.MethodPut, "/"+index+"/_doc/6?refresh=true", `{}`)
	third := advance(second, false)
	if third[shard].Term <= second[shard].Term {
		t.Fatalf("the term did not rise: %v", third)
	}
	lost := maps.Clone(third)
	lost[shard] = Watermark{UUID: third[shard].UUID, Number: third[shard].Number, Term: second[shard].Term}
	advance(lost, true)

	node.Must(t, http.MethodDelete, "/"+index, nil)
	node.Load(t, index, 1, "", slices.Repeat([]string{`{}`}, 9))
	advance(first, true)
}
