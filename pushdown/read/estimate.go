package read

import (
	"context"
	"encoding/json"
	"regexp"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/internal/dsl"
	"pplproxy/pushdown"
)

// estimate is the size of a search that is grouped by some keys. It chooses
// strategies, never answers.
type estimate struct {
	docs, groups, shards int64
	// multiValued is set once a key was found to hold arrays.
	multiValued bool
	// isSampled is set if scripts ran over a part of the documents to tell this.
	isSampled bool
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
	e.multiValued = first+rest > e.docs
	if e.groups >= int64(size) {
		e.groups = max(e.groups, (e.groups-1)*(e.docs-first)/max(rest, 1))
	}
	return e
}

const probedGroups = 1000

// probe estimates a grouping from its first few groups.
func (p *planner) probe(ctx context.Context, s source, query dsl.Object, keys []pushdown.BucketKey, rule pushdown.Feature) (estimate, error) {
	reply, err := p.Facts.Measure(ctx, s.Table, compositeBody(query, keys, probedGroups, nil))
	return estimateFrom(reply, probedGroups), unusableIfTooLarge(err, rule)
}

// estimates remembers the last estimate of each grouping, so that a repeated query
// goes straight to its best strategy.
var estimates = catalog.NewFact[estimate](0)

var digitRuns = regexp.MustCompile(`\d+`)

// groupingOf identifies a search and its keys, whatever the numbers in its filters,
// since a dashboard's time range moves with every refresh.
func groupingOf(ctx context.Context, s source, query dsl.Object, keys []pushdown.BucketKey) catalog.Key {
	filters, _ := json.Marshal(query)
	parts := []any{digitRuns.ReplaceAll(filters, nil)}
	for _, key := range keys {
		parts = append(parts, key.Options)
	}
	return s.statsKey(ctx, parts...)
}
