package changefeed

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/cluster"
	"pplproxy/compat-tests/harness"
	"pplproxy/internal/schema"
)

// The table has no settings, as for a caller who may only search.
func TestEveryGroupOfIndicesGetsItsTurn(t *testing.T) {
	defer func(most int) { mostIndices = most }(mostIndices)
	mostIndices = 1
	node := harness.Node(t)
	prefix := node.Prefix(t)
	busy, quiet := prefix+"a", prefix+"b"
	node.Load(t, busy, 1, "", []string{`{}`})
	node.Load(t, quiet, 2, "", []string{`{}`})
	node.Must(t, http.MethodPut, "/"+prefix+"unmapped", nil)
	c, err := cluster.New(cluster.Options{URL: node.URL})
	if err != nil {
		t.Fatal(err)
	}
	table := schema.Parse("", prefix+"*", node.Must(t, http.MethodGet, "/"+prefix+"*/_mapping", nil).Body)
	cursor, err := StartCursor(t.Context(), c, table)
	if err != nil {
		t.Fatal(err)
	}
	write := func(index string, count int) {
		node.Must(t, http.MethodPost, "/"+index+"/_bulk?refresh=true", strings.Repeat("{\"index\": {}}\n{}\n", count))
	}
	write(quiet, 20)
	seen := map[string]int{}
	for range 3 { // a batch for each shard
		write(busy, 1)
		batch, err := cursor.Next(t.Context(), c, table)
		if err != nil || batch.Query == nil {
			t.Fatalf("no batch after %v: %v", seen, err)
		}
		for _, index := range []string{busy, quiet} {
			for shard, p := range cursor.shards {
				if shard.Index == index {
					seen[index] += len(batch.numbers[p])
				}
			}
		}
		batch.Done()
	}
	if seen[busy] != 1 || seen[quiet] != 20 {
		t.Errorf("the first batches had %v", seen)
	}
}
