// Package catalog knows what the clusters hold: the mappings of a source as its
// caller may see them, where each shard stands, and what earlier queries found out.
//
// Start reading at catalog.go, then facts.go.
package catalog

import (
	"context"
	"fmt"

	"github.com/dgraph-io/ristretto/v2"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	Clusters cluster.Set

	remembered *ristretto.Cache[string, any]
}

// New returns a catalog that remembers at most so many bytes.
func New(clusters cluster.Set, bytes int64) (*Catalog, error) {
	remembered, err := ristretto.NewCache(&ristretto.Config[string, any]{MaxCost: bytes, NumCounters: 1 << 17, BufferItems: 64})
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	return &Catalog{Clusters: clusters, remembered: remembered}, nil
}

// parsedTable is used again only for the very bytes that it was parsed from, so it
// is never stale and never shows a caller more than their own reply did.
type parsedTable struct {
	reply string
	table *schema.Table
}

var parsedTables = NewFact[parsedTable](0)

// Table fetches the mappings of a pattern from one cluster, as the caller.
func (c *Catalog) Table(ctx context.Context, clusterName, pattern string) (*schema.Table, error) {
	reply, err := c.Clusters[clusterName].Mappings(ctx, pattern)
	if err != nil {
		return nil, err
	}
	key := CallerKey(ctx, clusterName, pattern)
	parsed, _ := parsedTables.Recall(c, key)
	if parsed.table == nil || parsed.reply != reply {
		parsed = parsedTable{reply, schema.Parse(clusterName, pattern, reply)}
		parsedTables.RememberSized(c, key, parsed, int64(len(reply)))
	}
	if len(parsed.table.Indices) == 0 {
		return nil, diag.New(diag.IndexNotFound, "no such index [%s]", pattern)
	}
	return parsed.table, nil
}
