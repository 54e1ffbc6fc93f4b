// Package secondary indexes unmapped fields and paths inside JSON text, in
// indices of its own beside the source. It changes speed and never answers.
//
// One proxy at a time follows each shard's committed history (catch_up.go). A query
// reads the documents that the entries name and those newer than the checkpoint,
// and checks its filter on all of them as the caller (reader.go). Two rules make
// that exact:
//
//   - a checkpoint is published only once its entries are searchable;
//   - nothing is derived from a view of the source until every copy of its shards
//     shows at least that view. So a search that starts after the look-up is never
//     behind the entries.
//
// The lease only saves work: entries are versioned by _seq_no, so two followers
// do no harm. Start reading at registry.go, then catch_up.go.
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

	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// Options are described with their config keys, in config.Indexes.
type Options struct {
	Prefix             string
	Interval, Lease    time.Duration
	DocumentsPerSecond int
	MaxCandidates      int

	Auto                   bool
	SlowQuery, UnusedAfter time.Duration
	AutoAfter              int
	AutoBudget             int64
}

// Manager is one proxy's part in keeping and using the secondary indices.
type Manager struct {
	Options
	cluster *cluster.Cluster
	id      string // as holder of the lease

	// known is the registry as last read. Queries may use it however old it is.
	known atomic.Pointer[registry]
	wake  chan struct{}
	usage usage
	// farBehind has the IDs of the feeds that the last query found to lag much.
	farBehind sync.Map
}

// New returns a manager whose own requests run as the service identity.
func New(c *cluster.Cluster, options Options) *Manager {
	m := &Manager{Options: options, cluster: c, id: randomID(), wake: make(chan struct{}, 1)}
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
	ctx = m.asService(ctx)
	for {
		behind, err := m.round(ctx)
		pause, idle := m.Interval, len(m.known.Load().Definitions) == 0
		switch {
		case idle && cluster.IsDenied(err):
			pause = refusedPause
		case idle:
			pause *= idleIntervals
		case err != nil && ctx.Err() == nil && !errors.Is(err, errNotLeader):
			slog.Warn("secondary indices are not advancing", "error", err)
		case behind:
			pause = 0
		}
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(pause):
		}
	}
}

func (m *Manager) nudge() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// round reports whether it left work for the next one.
func (m *Manager) round(ctx context.Context) (behind bool, err error) {
	defer diag.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if _, err := m.load(ctx); err != nil {
		return false, err
	}
	err = errors.Join(m.publishUse(ctx), m.buildSuggested(ctx))
	if c := m.known.Load(); len(c.Definitions)+len(c.Sources) == 0 && c.Lease.Holder == "" || !m.mayLead(c) {
		return false, err
	}
	behind, leadErr := m.lead(ctx)
	return behind, errors.Join(err, leadErr)
}
