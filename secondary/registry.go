package secondary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// formatVersion covers the registry, the records and the entries.
const formatVersion = 1

// registry is all that proxies share, in one document, so that each change is atomic.
type registry struct {
	Version     int                    `json:"version"`
	Definitions map[string]*definition `json:"definitions"` // by name
	Sources     map[string]*source     `json:"sources"`     // by concrete index
	// Retired are feeds whose documents are still to be deleted.
	Retired []*feed `json:"retired,omitempty"`
	Lease   lease   `json:"lease"`

	condition url.Values // under which to write it back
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
	return &registry{
		Version: formatVersion, Definitions: map[string]*definition{}, Sources: map[string]*source{},
		condition: url.Values{"op_type": {"create"}},
	}
}

func (m *Manager) registryStore() string { return m.Prefix + "-catalog" }

func (m *Manager) registryPath() string { return cluster.Path(m.registryStore(), "_doc", "catalog") }

func (m *Manager) load(ctx context.Context) (*registry, error) {
	c := newRegistry()
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: m.registryPath()})
	if cluster.HasStatus(err, http.StatusNotFound) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	if version := gjson.Get(reply, "_source.version").Int(); version != formatVersion {
		m.known.Store(c)
		return nil, diag.New(diag.Unsupported, "%s has format version %d, and this release reads version %d", m.registryStore(), version, formatVersion)
	}
	if err := json.Unmarshal([]byte(gjson.Get(reply, "_source").Raw), c); err != nil {
		return nil, fmt.Errorf("read %s: %w", m.registryStore(), err)
	}
	c.condition = url.Values{"if_seq_no": {gjson.Get(reply, "_seq_no").Raw}, "if_primary_term": {gjson.Get(reply, "_primary_term").Raw}}
	return c, nil
}

// update applies change to the stored registry, again if another writer came first.
func (m *Manager) update(ctx context.Context, change func(*registry) error) error {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		c, err := m.load(ctx)
		if err != nil {
			return err
		}
		before, _ := json.Marshal(c)
		if err := change(c); err != nil {
			return err
		}
		if after, _ := json.Marshal(c); string(after) != string(before) {
			err = m.save(ctx, c)
		}
		if err == nil {
			m.known.Store(c)
		}
		if attempt == attempts || !cluster.HasStatus(err, http.StatusConflict) {
			return err
		}
	}
}

func (m *Manager) save(ctx context.Context, c *registry) error {
	if c.condition.Has("op_type") {
		if err := m.cluster.EnsureHiddenIndex(ctx, m.registryStore()); err != nil {
			return err
		}
	}
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodPut, Path: m.registryPath(), Query: c.condition, Body: c})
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
