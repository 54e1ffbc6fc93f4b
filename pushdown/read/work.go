package read

import (
	"context"
	"encoding/json"
	"regexp"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Work says which documents a read has to get through. It is for progress, and decides no answer.
type Work struct {
	Table *schema.Table
	// Indexed are the filters that are quick to count, and Costly the others.
	Indexed, Costly []dsl.Object
	// YieldsDocuments is set if the read has a row for each document that passes, up to Limit if that is not negative.
	YieldsDocuments bool
	Limit           int
	// Passes is how often it goes over the documents.
	Passes int
}

// costlyQuery finds the queries that look at each document or at each term.
var costlyQuery = regexp.MustCompile(`"(script|wildcard|regexp)":\{`)

// WorkOf returns false for a reader that has no one search.
func WorkOf(reader plan.Reader) (Work, bool) {
	if wrapped, ok := reader.(*fallbackReader); ok {
		reader = wrapped.Reader
	}
	w := Work{Passes: 1}
	var search *pushdown.Search
	switch r := reader.(type) {
	case *hitReader:
		search, w.YieldsDocuments = r.search.Search, true
	case *positionedHits:
		search, w.YieldsDocuments = r.search.Search, true
	case *bucketReader:
		search = r.search.Search
	case *dedupReader:
		search = r.search.Search
	case *patternReader:
		search = r.search.Search
	case *windowReader:
		search = r.search.Search
	case *labelReader:
		search, w.Passes = r.search.Search, 2
	default:
		return Work{}, false
	}
	w.Table, w.Limit = search.Table, search.Limit
	w.Costly, w.Indexed = plan.Partition(search.Filters, func(filter dsl.Object) bool {
		text, _ := json.Marshal(filter) // it is made to be sent
		return costlyQuery.Match(text)
	})
	return w, true
}

// Size counts the documents under the indexed filters, and estimates from a sample how many rows they yield.
// That errs upwards, so that progress by rows does not end before the read does.
func (w Work) Size(ctx context.Context, clusters cluster.Set) (documents, rows float64, err error) {
	const sampled, leastPerShard, margin = 2000, 10, 3
	body := dsl.Object{"size": 0, "track_total_hits": true, "query": dsl.All(w.Indexed...)}
	if w.YieldsDocuments && len(w.Costly) > 0 {
		body["query"] = dsl.Object{"function_score": dsl.Object{"query": body["query"], "random_score": dsl.Object{}, "boost_mode": "replace"}}
		body["aggs"] = dsl.Object{"sample": dsl.Object{
			"sampler": dsl.Object{"shard_size": max(sampled/max(w.Table.Shards(), 1), leastPerShard)},
			"aggs":    dsl.Object{"passing": dsl.Object{"filter": dsl.All(w.Costly...)}},
		}}
	}
	reply, err := clusters[w.Table.Cluster].Search(ctx, cluster.Search{Of: w.Table.Live(), Body: body})
	found := gjson.GetMany(reply, "hits.total.value", "aggregations.sample.doc_count", "aggregations.sample.passing.doc_count")
	documents = found[0].Num / float64(max(w.Table.View.OfShards, 1))
	rows = documents * (found[2].Num + margin) / (found[1].Num + margin)
	if w.Limit >= 0 {
		rows = min(rows, float64(w.Limit))
	}
	return documents, rows, err
}
