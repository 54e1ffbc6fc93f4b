package read

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// isMasked takes a value of a keyword from each shard. One that does not find its
// own document again is a mask.
func (s source) isMasked(ctx context.Context, path string) (bool, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Indices: s.Table.Pattern, Body: dsl.Object{
		"size": mostMaskSamples, "terminate_after": 1, "query": dsl.Exists(path), "_source": false, "docvalue_fields": []string{path},
	}})
	var samples []dsl.Object
	for _, hit := range gjson.Get(reply, "hits.hits").ForEach {
		samples = append(samples, dsl.All(
			dsl.InIndices([]string{hit.Get("_index").Str}), dsl.Object{"ids": dsl.Object{"values": []string{hit.Get("_id").Str}}},
			dsl.Not(dsl.Object{"term": dsl.Object{path: hit.Get("fields.*.0").Str}}),
		))
	}
	if err != nil || len(samples) == 0 {
		return false, err
	}
	// The first values of a shard seldom change, and a new mask would change them.
	slices.SortFunc(samples, func(a, b dsl.Object) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	key := s.statsKey(ctx, samples)
	if _, proven := plainSamples.Recall(s.catalog, key); proven {
		return false, nil
	}
	masked, err := s.finds(ctx, dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.Object{"bool": dsl.Object{"should": samples}}})
	if !masked && err == nil {
		plainSamples.Remember(s.catalog, key, true)
	}
	return masked, err
}

var plainSamples = catalog.NewFact[bool](time.Hour)

// mostMaskSamples bounds the shards that give a value each: rules differ by index.
const mostMaskSamples = 100
