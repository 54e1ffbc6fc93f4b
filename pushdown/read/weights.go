package read

import (
	"context"
	"time"

	"pplproxy/catalog"
)

// A bucket counts a document that has a _doc_count, as those of rollups do, that many
// times. PPL counts rows.

// unweighted holds the indices that lately had no such document.
var unweighted = catalog.NewFact[bool](time.Minute)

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
	s := r.search
	indices := s.statsKey(ctx, s.Table.Indices)
	// More than all documents are either weights or arrays.
	if _, lately := unweighted.Recall(s.catalog, indices); lately && counted <= docs {
		return nil
	}
	weighted, err := s.cluster.HasDocCounts(ctx, s.Table.Pattern)
	if weighted {
		return inexact("some documents have a _doc_count")
	}
	if err == nil {
		unweighted.Remember(s.catalog, indices, true)
	}
	return err
}
