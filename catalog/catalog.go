// Package catalog knows what the clusters hold: the mappings of a source as its
// caller may see them, where each shard stands, and what earlier queries found out.
//
// Start reading at catalog.go, then dependency.go and tables.go.
package catalog

import (
	"fmt"
	"sync"

	"github.com/dgraph-io/ristretto/v2"

	"pplproxy/cluster"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	Clusters cluster.Set

	remembered *ristretto.Cache[string, any]
	// loading lets one caller's queries fetch a pattern's mappings one at a time.
	loading *sync.Map
	// asked is nil outside a query.
	asked *questions
}

// New returns a catalog that remembers at most so many bytes.
func New(clusters cluster.Set, bytes int64) (*Catalog, error) {
	remembered, err := ristretto.NewCache(&ristretto.Config[string, any]{MaxCost: bytes, NumCounters: 1 << 17, BufferItems: 64})
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	return &Catalog{Clusters: clusters, remembered: remembered, loading: &sync.Map{}}, nil
}
