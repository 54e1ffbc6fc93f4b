package read

import (
	"context"
	"sync"
	"time"

	"pplproxy/catalog"
)

// A bucket counts a document that has a _doc_count, as those of rollups do, that many
// times. PPL counts rows.

// neededWeights has the sources whose replies lately could not rule such documents out. It only says when to ask.
var neededWeights = catalog.NewFact[bool](10 * time.Minute)

func (r *bucketReader) weightsKey(ctx context.Context) catalog.Key {
	return catalog.CallerKey(ctx, r.search.Table.Cluster, r.search.Table.Written, r.keyPaths())
}

// askWeights returns what tells whether some document has a _doc_count. Where the reply
// is unlikely to rule that out, it asks now, beside the search.
func (r *bucketReader) askWeights(ctx context.Context) func() (bool, error) {
	ask := func() (bool, error) { return r.search.cluster.HasDocCounts(ctx, r.search.Table) }
	lately, _ := neededWeights.Recall(r.search.catalog, r.weightsKey(ctx))
	if lately || (r.Wanted > 0 && r.Wanted < r.pageSize()) || (len(r.Keys) == 0 && r.Metrics.HasFilters()) {
		return catalog.Beside(ask)
	}
	return sync.OnceValues(ask)
}

// checkCounts fails if the groups may count a document several times. docs is the
// number of matches, which has no weights.
func (r *bucketReader) checkCounts(ctx context.Context, groups []group, docs int64) error {
	var counted int64
	for _, g := range groups {
		counted += g.Docs
	}
	proven := counted == docs && (r.Wanted == 0 || len(groups) < r.Wanted) && len(groups) < r.pageSize()
	if len(r.Keys) == 0 {
		proven = !r.Metrics.HasFilters()
	}
	if proven {
		return nil
	}
	if len(r.Keys) > 0 && counted != docs {
		neededWeights.Remember(r.search.catalog, r.weightsKey(ctx), true)
	}
	weighted, err := r.hasWeights()
	if weighted {
		return inexact("some documents have a _doc_count")
	}
	return err
}

func (r *bucketReader) keyPaths() (paths []string) {
	for _, key := range r.Keys {
		paths = append(paths, key.Path)
	}
	return paths
}
