package secondary

import (
	"context"
	"time"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// formatVersion covers the registry, the records and the entries. Version 1 had no seal, and another lease.
const formatVersion = 2

// registry is all that proxies share, in one document, so that each change is atomic.
type registry struct {
	Definitions map[string]*definition `json:"definitions"` // by name
	Sources     map[string]*source     `json:"sources"`     // by concrete index
	// Retired are feeds whose documents are still to be deleted.
	Retired []*feed           `json:"retired,omitempty"`
	Seal    *seal             `json:"seal,omitempty"`
	Leases  changefeed.Leases `json:"leases"`
	// Version is 0 if the registry was never stored. IsTidy is set while no store exists.
	Version int  `json:"version"`
	IsTidy  bool `json:"tidy,omitempty"`
}

type definition struct {
	Spec
	Store    string    `json:"store"` // the index of its entries
	Auto     bool      `json:"auto,omitempty"`
	LastUsed time.Time `json:"last_used"`
	Estimate int64     `json:"estimated_bytes,omitempty"`
	Failure  string    `json:"failure,omitempty"`
}

// source is one index that is followed.
type source struct {
	// History changes when sequence numbers no longer mean the same documents.
	History string           `json:"history"`
	Records *feed            `json:"records"`
	Entries map[string]*feed `json:"entries"` // by store
	// MayHaveDeletes marks the shards that may have records of deleted documents.
	MayHaveDeletes []bool `json:"unswept"`
}

// feed is what one store holds about one source.
type feed struct {
	ID    string `json:"id"`
	Store string `json:"store"`
	// Checkpoints has, for each shard, the _seq_no up to which all is searchable.
	Checkpoints []int64 `json:"checkpoints"`
	// Ready is set once the feed has caught up for the first time.
	Ready bool `json:"ready,omitempty"`
}

func (s *source) feeds() []*feed {
	feeds := []*feed{s.Records}
	for _, f := range s.Entries {
		feeds = append(feeds, f)
	}
	return feeds
}

func (c *registry) needsLeader() bool { return len(c.Definitions) > 0 || (c.Version > 0 && !c.IsTidy) }

func newRegistry() *registry {
	return &registry{Definitions: map[string]*definition{}, Sources: map[string]*source{}}
}

func (m *Manager) stored() cluster.Document[registry] {
	return cluster.Document[registry]{
		Cluster: m.cluster, Index: m.Prefix + "-catalog", ID: "catalog",
		Version: formatVersion, Oldest: 1, New: newRegistry, SkipUnchanged: true,
	}
}

// load reads the registry, which queries use from then on. They use none of another format.
func (m *Manager) load(ctx context.Context) (*registry, error) {
	c, err := m.stored().Read(ctx)
	if err == nil {
		m.known.Store(c)
	} else if diag.HasCode(err, diag.Unsupported) {
		m.known.Store(newRegistry())
	}
	return c, err
}

// update applies change to the stored registry, again if another writer came first.
func (m *Manager) update(ctx context.Context, change func(*registry) error) error {
	_, err := storedRegistry{m}.Update(ctx, change)
	return err
}

// storedRegistry is the registry as the follower's document. Queries use what it writes.
type storedRegistry struct{ *Manager }

func (r storedRegistry) Read(ctx context.Context) (*registry, error) { return r.stored().Read(ctx) }

func (r storedRegistry) Update(ctx context.Context, change func(*registry) error) (*registry, error) {
	c, err := r.stored().Update(ctx, change)
	if err == nil {
		r.known.Store(c)
	}
	return c, err
}
