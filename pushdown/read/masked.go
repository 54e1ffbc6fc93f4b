package read

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// isMasked reports whether the caller sees other values of a field than the index has. Where
// some rule may mask, it takes a document from each index: a mask does not find it again.
func (s source) isMasked(ctx context.Context, path string) (bool, error) {
	if !cluster.IsRemote(s.Table.Pattern) {
		if s.catalog.IsUnsecured(ctx, s.Table.Cluster) {
			return false, nil
		}
		if access, err := s.catalog.Access(ctx, s.Table); err == nil && !access.Masking {
			return false, nil
		}
	}
	const mostShards, mostClauses = 10_000, 300
	f, decoder := s.Table.Field(path), s.Table.NewDecoder([]string{path})
	body := dsl.Object{"size": mostShards, "terminate_after": 1, "query": dsl.Nested(f.NestedIn, dsl.Exists(path))}
	if shards := s.Table.Shards(); shards > 0 {
		body["size"] = min(shards, mostShards)
	}
	maps.Copy(body, decoder.Request())
	reply, err := s.cluster.Search(ctx, cluster.Search{Of: s.Table, Body: body})
	if err != nil {
		return false, err
	}
	unfound := map[string]dsl.Object{}
	for _, hit := range gjson.Get(reply, "hits.hits").ForEach {
		index := hit.Get("_index").Str
		unfound[index] = dsl.All(
			dsl.InIndices([]string{index}), dsl.Object{"ids": dsl.Object{"values": []string{hit.Get("_id").Str}}},
			dsl.Not(dsl.Nested(f.NestedIn, havingOneOf(f, decoder.Hit(hit)[0]))),
		)
	}
	for samples := range slices.Chunk(slices.Collect(maps.Values(unfound)), mostClauses) {
		masked, err := s.finds(ctx, dsl.Object{"size": 0, "terminate_after": 1, "query": dsl.Any(samples...)})
		if masked || err != nil {
			return masked, err
		}
	}
	return false, nil
}

// havingOneOf matches at least the documents whose field has one of the first few values of v.
func havingOneOf(f *schema.Field, v value.Value) dsl.Object {
	const mostValues = 3
	var queries []dsl.Object
	for item := range v.Elements() {
		switch {
		case item.IsNull() || len(queries) == mostValues:
		case item.Kind().IsTemporal():
			from := item.Time().Truncate(time.Millisecond)
			bounds := dsl.Object{"gte": from.UnixMilli(), "lt": from.UnixMilli() + 1, "format": "epoch_millis"}
			queries = append(queries, dsl.Range(f.Path, bounds))
		case item.Kind() == value.IP:
			queries = append(queries, dsl.Terms(f.Path, item.IP().String()))
		case item.Kind() == value.String:
			queries = append(queries, dsl.Object{"match": dsl.Object{f.Path: dsl.Object{"query": item.Text(), "lenient": true}}})
		}
	}
	return dsl.Any(queries...)
}
