package read

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Work is the effort of a read as progress needs it. It decides no answer.
type Work struct {
	pushdown.Effort
	// YieldsDocuments is set if the read has a row for each document that passes its search.
	YieldsDocuments bool
	// Passes is how often it goes over the documents.
	Passes int
}

// WorkOf returns false for a reader that has no one search.
func WorkOf(reader plan.Reader) (Work, bool) {
	var physical fmt.Stringer
	switch r := reader.(type) {
	case *fallbackReader:
		physical = r.read.Physical
	case *positionedHits:
		physical = r.search.Search
	}
	w := Work{Effort: pushdown.EffortOf(physical), Passes: 1}
	switch physical.(type) {
	case *pushdown.Search:
		w.YieldsDocuments = true
	case *pushdown.LabelledSearch:
		w.Passes = 2
	}
	return w, w.Search != nil
}

// Size counts the documents that are worked on, and estimates from a sample how many rows they yield.
// That errs upwards, so that progress by rows does not end before the read does.
func (w Work) Size(ctx context.Context, clusters cluster.Set) (documents, rows float64, err error) {
	const sampled, leastPerShard, margin = 2000, 10, 3
	t := w.Search.Table
	body := dsl.Object{"size": 0, "track_total_hits": true, "query": w.Documents}
	if w.YieldsDocuments && w.IsScripted {
		shuffled := dsl.Object{"query": w.Documents, "random_score": dsl.Object{}, "boost_mode": "replace"}
		body["query"] = dsl.Object{"function_score": shuffled}
		body["aggs"] = dsl.Object{"sample": dsl.Object{
			"sampler": dsl.Object{"shard_size": max(sampled/max(t.Shards(), 1), leastPerShard)},
			"aggs":    dsl.Object{"passing": dsl.Object{"filter": dsl.All(w.Search.Filters...)}},
		}}
	}
	reply, err := clusters[t.Cluster].Search(ctx, cluster.Search{Of: t.Live(), Body: body})
	found := gjson.GetMany(reply, "hits.total.value", "aggregations.sample.doc_count", "aggregations.sample.passing.doc_count")
	documents = found[0].Num / float64(max(t.View.OfShards, 1))
	rows = documents * (found[2].Num + margin) / (found[1].Num + margin)
	if w.Search.Limited() {
		rows = min(rows, float64(w.Search.Limit))
	}
	return documents, rows, err
}
