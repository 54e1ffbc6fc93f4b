// Package secondary indexes unmapped fields and paths inside JSON text, in
// indices of its own beside the source. It changes speed and never answers.
//
// One proxy at a time follows each shard's committed history, with a changefeed.Follower
// (catch_up.go). A query reads the documents that the entries name and those newer than
// the checkpoint, and checks its filter on all of them as the caller (reader.go). Two rules
// make that exact:
//
//   - a checkpoint is published only once its entries are searchable;
//   - nothing is derived from a view of the source until every copy of its shards
//     shows at least that view. So a search that starts after the look-up is never
//     behind the entries.
//
// Entries are versioned by _seq_no, so the late writes of a proxy that lost its lease do no harm.
// Where the cluster has access rules, they hold no value in the clear (seal.go).
// Start reading at registry.go, then lead.go.
package secondary

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// Options are described with their config keys, in config.Indexes.
type Options struct {
	Prefix             string
	Interval, Lease    time.Duration
	DocumentsPerSecond int
	MaxCandidates      int

	// Secret seals the entries. It is empty, or has at least ShortestSecret bytes.
	Secret       string
	PlainEntries bool
	// HasIdentity is set if the proxy has a service identity, and so the cluster has access rules.
	HasIdentity bool

	Auto                   bool
	SlowQuery, UnusedAfter time.Duration
	AutoAfter              int
	AutoBudget             int64
}

// Manager is one proxy's part in keeping and using the secondary indices.
type Manager struct {
	Options
	catalog  *catalog.Catalog
	cluster  *cluster.Cluster
	follower *changefeed.Follower[registry]
	// leader belongs to Run.
	leader *leader
	// sealer is the last one made, since that is slow on purpose.
	sealer atomic.Pointer[sealer]

	// known is the registry as last read. Queries may use it however old it is.
	known atomic.Pointer[registry]
	usage usage
	// farBehind has the IDs of the feeds that the last query found to lag much.
	farBehind sync.Map
}

// New returns a manager whose own requests run as the service identity.
func New(known *catalog.Catalog, options Options) *Manager {
	m := &Manager{Options: options, catalog: known, cluster: known.Clusters.Upstream()}
	m.follower = changefeed.NewFollower(storedRegistry{m}, func(c *registry) *changefeed.Leases { return &c.Leases }, options.Lease)
	m.follower.SetRate(float64(options.DocumentsPerSecond))
	m.known.Store(newRegistry())
	return m
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

func (m *Manager) asService(ctx context.Context) context.Context {
	// A query's choice of routing or copies is about its source alone.
	detached, cancel := context.WithCancel(cluster.WithCaller(context.Background(), cluster.Service()))
	context.AfterFunc(ctx, cancel)
	return detached
}

const (
	// idleIntervals slows the polling of a cluster that has no secondary index.
	idleIntervals = 10
	// refusedPause keeps a proxy without credentials out of the cluster's audit log.
	refusedPause = 5 * time.Minute
	roundTimeout = 10 * time.Minute
)

// Run does the background work until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	m.follower.Run(m.asService(ctx), func(ctx context.Context) time.Duration {
		behind, err := m.round(ctx)
		switch idle := len(m.known.Load().Definitions) == 0; {
		case idle && cluster.IsDenied(err):
			return refusedPause
		case idle:
			return idleIntervals * m.Interval
		case err != nil && ctx.Err() == nil && !errors.Is(err, changefeed.ErrLeaseLost):
			slog.Warn("secondary indices are not advancing", "error", err)
		case behind:
			return 0
		}
		return m.Interval
	})
}

// Resign lets another proxy take over at once. Call it after Run's context has ended.
func (m *Manager) Resign(ctx context.Context) { m.follower.Resign(m.asService(ctx)) }

// round reports whether it left work for the next one.
func (m *Manager) round(ctx context.Context) (behind bool, err error) {
	defer diag.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	c, err := m.load(ctx)
	if err != nil {
		return false, err
	}
	m.sealerOf(c) // so that no query waits for the keys
	err = errors.Join(m.publishUse(ctx), m.buildSuggested(ctx))
	if !m.known.Load().needsLeader() {
		m.follower.Resign(ctx)
		return false, err
	}
	leases, c, claimErr := m.follower.Claim(ctx, []string{"all"})
	if len(leases) == 0 {
		return false, errors.Join(err, claimErr)
	}
	if m.leader == nil || m.leader.lease != leases[0] {
		m.leader = &leader{Manager: m, lease: leases[0], sources: map[string]*following{}}
	}
	behind, leadErr := m.leader.lead(ctx, c)
	return behind, errors.Join(err, leadErr)
}
