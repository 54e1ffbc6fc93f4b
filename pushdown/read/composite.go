package read

import (
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/pushdown"
)

func aggregationBody(query, aggs dsl.Object) dsl.Object {
	body := dsl.Object{"size": 0, "track_total_hits": true, "query": query}
	if len(aggs) > 0 {
		body["aggs"] = aggs
	}
	return body
}

// holding returns an aggregation with aggs in each of its buckets.
func holding(aggregation, aggs dsl.Object) dsl.Object {
	if len(aggs) > 0 {
		aggregation["aggs"] = aggs
	}
	return aggregation
}

func sourceName(i int) string { return "k" + strconv.Itoa(i) }

// compositeBody asks for the first page of groups, in ascending key order with null first.
func compositeBody(query dsl.Object, keys []pushdown.BucketKey, size int, aggs dsl.Object) dsl.Object {
	sources := make([]dsl.Object, len(keys))
	for i, key := range keys {
		sources[i] = dsl.Object{sourceName(i): key.Aggregation(dsl.Object{"missing_bucket": true})}
	}
	return aggregationBody(query, dsl.Object{"groups": holding(dsl.Object{"composite": dsl.Object{"size": size, "sources": sources}}, aggs)})
}

// turnPage makes a composite body ask for the page after a reply.
func turnPage(body dsl.Object, reply gjson.Result) {
	composite := body["aggs"].(dsl.Object)["groups"].(dsl.Object)["composite"].(dsl.Object)
	composite["after"] = json.RawMessage(reply.Get("aggregations.groups.after_key").Raw)
	body["track_total_hits"] = false
}
