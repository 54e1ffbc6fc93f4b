package secondary

import (
	"context"
	"errors"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// formatVersion covers the registry, the records and the entries.
const formatVersion = 1

// registry is all that proxies share, in one document, so that each change is atomic.
type registry struct {
	Definitions map[string]*definition `json:"definitions"` // by name
	Sources     map[string]*source     `json:"sources"`     // by concrete index
	// Retired are feeds whose documents are still to be deleted.
	Retired []*feed `json:"retired,omitempty"`
	Lease   lease   `json:"lease"`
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
	// Unswept marks the shards that may have records of deleted documents.
	Unswept []bool `json:"unswept"`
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

type lease struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
}

func newRegistry() *registry {
	return &registry{Definitions: map[string]*definition{}, Sources: map[string]*source{}}
}

func (m *Manager) stored() cluster.Document[registry] {
	return cluster.Document[registry]{Cluster: m.cluster, Index: m.Prefix + "-catalog", ID: "catalog", Version: formatVersion, New: newRegistry, SkipUnchanged: true}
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
	c, err := m.stored().Update(ctx, change)
	if err == nil {
		m.known.Store(c)
	}
	return err
}

var errNotLeader = errors.New("another proxy holds the lease")

func (m *Manager) mayLead(c *registry) bool {
	return c.Lease.Holder == m.id || time.Now().After(c.Lease.Until)
}

// updateAsLeader is update that also takes or renews the lease.
func (m *Manager) updateAsLeader(ctx context.Context, change func(*registry)) error {
	return m.update(ctx, func(c *registry) error {
		if !m.mayLead(c) {
			return errNotLeader
		}
		if c.Lease.Holder != m.id || time.Until(c.Lease.Until) < m.Lease/2 {
			c.Lease = lease{Holder: m.id, Until: time.Now().Add(m.Lease).UTC()}
		}
		change(c)
		return nil
	})
}

// keepLease renews the lease if half of it has passed.
func (m *Manager) keepLease(ctx context.Context) error {
	if held := m.known.Load().Lease; held.Holder == m.id && time.Until(held.Until) >= m.Lease/2 {
		return nil
	}
	return m.updateAsLeader(ctx, func(*registry) {})
}

// Resign lets another proxy take over at once. Call it after Run's context has ended.
func (m *Manager) Resign(ctx context.Context) {
	if m.known.Load().Lease.Holder == m.id {
		// If this fails, the lease runs out by itself.
		_ = m.updateAsLeader(m.asService(ctx), func(c *registry) { c.Lease.Until = time.Time{} })
	}
}
