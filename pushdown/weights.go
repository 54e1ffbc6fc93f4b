package pushdown

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
)

// A bucket counts a document that has a _doc_count, as those of rollups do, that many
// times. PPL counts rows.

// unweightedFor is how long indices that had no such document are taken to have none.
const unweightedFor = time.Minute

var unweighted struct {
	sync.Mutex
	seen  map[grouping]bool
	since time.Time
}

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
	key := grouping{s.cluster, maphash.String(estimates.seed, fmt.Sprint(cluster.CallerOf(ctx).Header, s.table.Pattern, s.table.Indices))}
	// More than all documents are either weights or arrays.
	if counted <= docs && isUnweighted(key, false) {
		return nil
	}
	weighted, err := s.cluster.HasDocCounts(ctx, s.table.Pattern)
	if weighted {
		return errInexact
	}
	isUnweighted(key, err == nil)
	return err
}

// isUnweighted reports whether the indices were found so lately, or now.
func isUnweighted(key grouping, now bool) bool {
	unweighted.Lock()
	defer unweighted.Unlock()
	if time.Since(unweighted.since) > unweightedFor {
		unweighted.seen, unweighted.since = map[grouping]bool{}, time.Now()
	}
	if now {
		unweighted.seen[key] = true
	}
	return unweighted.seen[key]
}

func (m *metricSet) hasFilters() bool {
	for _, aggregation := range m.aggs {
		if aggregation.(dsl.Object)["filter"] != nil {
			return true
		}
	}
	return false
}
