package pushdown

import (
	"context"
	"time"

	"pplproxy/internal/dsl"
)

// A bucket counts a document that has a _doc_count, as those of rollups do, that many
// times. PPL counts rows.

// unweighted holds the indices that lately had no such document.
var unweighted = memo[bool]{lifetime: time.Minute}

// checkCounts is errInexact if the groups may count a document several times. docs is the
// number of matches, which has no weights.
func (r *bucketReader) checkCounts(ctx context.Context, groups []group, docs int64) error {
	var counted int64
	for _, g := range groups {
		counted += g.docs
	}
	proven := counted == docs && (r.wanted == 0 || len(groups) < r.wanted) && len(groups) < r.pageSize()
	if len(r.keys) == 0 {
		proven = !r.metrics.hasFilters()
	}
	if proven {
		return nil
	}
	s := r.search
	indices := s.topic(ctx, s.table.Indices)
	// More than all documents are either weights or arrays.
	if _, lately := unweighted.recall(indices); lately && counted <= docs {
		return nil
	}
	weighted, err := s.cluster.HasDocCounts(ctx, s.table.Pattern)
	if weighted {
		return errInexact
	}
	if err == nil {
		unweighted.remember(indices, true)
	}
	return err
}

func (m *metricSet) hasFilters() bool {
	for _, aggregation := range m.aggs {
		if aggregation.(dsl.Object)["filter"] != nil {
			return true
		}
	}
	return false
}
