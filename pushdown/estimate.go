package pushdown

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
)

// estimate is the size of a search that is grouped by some keys. It chooses
// strategies, never answers.
type estimate struct {
	docs, groups, shards int64
	// multiValued is set once a key was found to hold arrays.
	multiValued bool
}

// searched returns what any reply tells of a search's size.
func searched(reply gjson.Result) estimate {
	return estimate{docs: reply.Get("hits.total.value").Int(), shards: reply.Get("_shards.total").Int()}
}

// estimateFrom reads the first page of a composite aggregation of some size. If it
// is full, the rest of the documents are taken to be grouped as densely.
func estimateFrom(reply gjson.Result, size int) estimate {
	e := searched(reply)
	var first, rest int64
	for _, b := range reply.Get("aggregations.groups.buckets").ForEach {
		if e.groups++; e.groups == 1 { // may be the group of nulls, which is unlike the others
			first = b.Get("doc_count").Int()
		} else {
			rest += b.Get("doc_count").Int()
		}
	}
	if e.multiValued = first+rest > e.docs; e.groups >= int64(size) {
		e.groups = max(e.groups, (e.groups-1)*(e.docs-first)/max(rest, 1))
	}
	return e
}

const probedGroups = 1000

// probe estimates a grouping from its first few groups.
func probe(ctx context.Context, s *search, query dsl.Object, keys []bucketKey) (estimate, error) {
	reply, err := s.aggregate(ctx, nil, compositeBody(query, keys, probedGroups, nil))
	return estimateFrom(reply, probedGroups), err
}

// estimates remembers the last estimate of each grouping, so that a repeated query
// goes straight to its best strategy.
var estimates = struct {
	sync.Mutex
	seed maphash.Seed
	last map[grouping]estimate
}{seed: maphash.MakeSeed(), last: map[grouping]estimate{}}

const mostEstimates = 10_000

// grouping identifies a caller's search and keys, whatever the numbers in its
// filters, since a dashboard's time range moves with every refresh.
type grouping struct {
	cluster *cluster.Cluster
	hash    uint64
}

var digitRuns = regexp.MustCompile(`\d+`)

func groupingOf(ctx context.Context, s *search, query dsl.Object, keys []bucketKey) grouping {
	filters, _ := json.Marshal(query)
	parts := []any{cluster.CallerOf(ctx).Header, s.table.Pattern, digitRuns.ReplaceAll(filters, nil)}
	for _, key := range keys {
		parts = append(parts, key.options)
	}
	text, _ := json.Marshal(parts)
	return grouping{cluster: s.cluster, hash: maphash.Bytes(estimates.seed, text)}
}

func (g grouping) recall() (estimate, bool) {
	estimates.Lock()
	defer estimates.Unlock()
	e, known := estimates.last[g]
	return e, known
}

func (g grouping) remember(e estimate) {
	estimates.Lock()
	defer estimates.Unlock()
	if len(estimates.last) >= mostEstimates {
		clear(estimates.last)
	}
	estimates.last[g] = e
}
