package catalog

import (
	"fmt"
	"slices"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/dsl"
)

func TestShardGroupsCoverEachDocumentOnce(t *testing.T) {
	defer func(usual int) { groupIndices = usual }(groupIndices)
	groupIndices = 2
	node := harness.Node(t)
	prefix := node.Prefix(t)
	for i := range 5 {
		node.Load(t, fmt.Sprint(prefix, i), 1+i%2, "", slices.Repeat([]string{`{}`}, 20))
	}
	c := catalogOf(t, node.URL)
	table, err := c.Table(t.Context(), Source{Pattern: prefix + "*"})
	if err != nil {
		t.Fatal(err)
	}
	// The marks leave out 3 documents of the fourth index's second shard, and 7 of the last index.
	marks := Marks{{prefix + "3", 1}: 2, {prefix + "4", 0}: 6}
	replies, err := c.SearchShards(t.Context(), table, func(s ShardGroup) dsl.Object {
		return dsl.Object{"size": 0, "query": marks.After(s), "aggs": ByIndex(table, dsl.Object{"numbers": Numbers})}
	})
	var shards, documents int64
	for shard, bucket := range Buckets(replies) {
		tally := TallyOf(bucket.Get("numbers"))
		shards, documents = shards+1, documents+tally.Count
		if !tally.Fills(marks.Of(shard), marks.Of(shard)+tally.Count) {
			t.Errorf("%v has %v", shard, tally)
		}
	}
	if err != nil || shards != 7 || documents != 90 {
		t.Errorf("%d documents in %d shards, want 90 in 7: %v", documents, shards, err)
	}
}

func TestOnlyNumbersWithoutHolesFill(t *testing.T) {
	for tally, want := range map[Tally]bool{{3, 5 + 6 + 7}: true, {2, 5 + 7}: false, {3, 5 + 7 + 7}: false, {}: false} {
		if tally.Fills(4, 7) != want {
			t.Errorf("%v: want %t", tally, want)
		}
	}
}
