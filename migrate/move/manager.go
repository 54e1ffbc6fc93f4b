package move

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
)

// Options are a manager's surroundings.
type Options struct {
	// TempDir holds the ids of the documents that this proxy copies.
	TempDir string
	// Lag is told, in seconds, how far this proxy's part of a move is behind, until it has no part in it.
	Lag func(move string, seconds float64, running bool)
}

// Manager starts, runs and ends moves.
type Manager struct {
	*store
	Options
	id       string
	clusters map[string]*cluster.Cluster
	// surveyed has, by name, the definitions that a move's status last read.
	surveyed sync.Map
}

// NewManager returns a manager for clusters by name.
func NewManager(clusters map[string]*cluster.Cluster, options Options) *Manager {
	return &Manager{store: newStore(clusters), Options: options, id: rand.Text(), clusters: clusters}
}

// Run watches the records and does this proxy's share of each move, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	ctx = asService(ctx)
	var all sync.WaitGroup
	defer all.Wait()
	for _, from := range m.sides {
		all.Go(func() { m.poll(ctx, from) })
	}
	var running sync.Map
	for cluster.Sleep(ctx, 5*hurry) {
		for _, record := range m.view.Load().Moves {
			if _, isRunning := running.Load(record.ID); record.Ended || isRunning {
				continue
			}
			running.Store(record.ID, true)
			r := &runner{mirror: m.newMirror(record), manager: m, units: map[string]*unit{}, silences: silences{}, reports: map[string]report{}}
			r.leasedUntil.Store(&time.Time{})
			all.Go(func() {
				defer running.Delete(record.ID)
				r.run(ctx)
			})
		}
	}
}

var moveName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Start copies the definitions as the caller, and leaves the documents to the proxies. If it fails, it leaves nothing behind.
// The caller has checked that spec.From serves the indices.
func (m *Manager) Start(ctx context.Context, name string, spec Spec, overlaps func(a, b Spec) bool) (Status, error) {
	switch {
	case !moveName.MatchString(name):
		return Status{}, diag.New(diag.Semantic, "a move's name has up to 100 letters, digits, dots, - and _")
	case spec.From == spec.To || spec.DocumentsPerSecond < 0:
		return Status{}, diag.New(diag.Semantic, "from and to must be two clusters, and documents_per_second must not be negative")
	}
	r := Record{Spec: spec, ID: rand.Text(), Name: name, Started: time.Now().UTC()}
	if err := m.checkRights(ctx, r, spec.From); err != nil {
		return Status{}, err
	}
	if other, ok := m.Latest().find(func(other Record) bool { return other.Name == name || overlaps(other.Spec, spec) }); ok {
		if other.Name == name && other.Spec == spec {
			return m.status(ctx, other), nil
		}
		return Status{}, conflict("the move [%s] has that name or those indices already; delete it first", other.Name)
	}
	first := m.newMirror(r)
	first.isFirst = true
	err := m.begin(ctx, r, first)
	if err == nil {
		r, err = m.change(ctx, r, func(*Record) {})
	}
	if err != nil {
		if r.Revision > 0 { // To has the record, and From does not
			_, _ = m.change(context.WithoutCancel(ctx), r, func(r *Record) { r.Ended = true })
		}
		// Data streams go before their templates, and those before their components.
		for _, path := range slices.Backward(first.undo) {
			_ = send(context.WithoutCancel(ctx), first.to, http.MethodDelete, nil, path...)
		}
		m.dropWork(ctx, r)
		return Status{}, err
	}
	return m.status(ctx, r), nil
}

func (m *Manager) begin(ctx context.Context, r Record, first *mirror) error {
	for _, side := range []string{r.From, r.To} {
		if err := m.write(ctx, side, func(*records) error { return nil }); cluster.IsDenied(err) {
			return diag.New(diag.Denied, "the proxy's own identity on %s may not write to %s: %v", side, stateIndex, err)
		} else if err != nil {
			return err
		}
	}
	if err := first.read(ctx); err != nil {
		return err
	}
	if len(first.originals) == 0 {
		return diag.New(diag.IndexNotFound, "no index on %s matches [%s]", r.From, r.Index)
	}
	if err := checkAliases(ctx, first.from, first.originals); err != nil {
		return err
	}
	if err := first.align(ctx, false); err != nil {
		return err
	}
	return m.checkRights(ctx, r, r.To)
}

// checkRights tries, as the caller, to read the indices and to change their settings. It changes nothing.
func (m *Manager) checkRights(ctx context.Context, r Record, on string) error {
	_, err := m.clusters[on].Do(ctx, cluster.Request{
		Method: http.MethodPut, Path: cluster.Path(r.Index, "_settings"), Body: dsl.Object{"index.priority": nil},
		Query: url.Values{"preserve_existing": {"true"}, "ignore_unavailable": {"true"}},
	})
	if err == nil || cluster.HasStatus(err, http.StatusNotFound) {
		return m.checkReading(ctx, r, on)
	}
	return err
}

func (m *Manager) checkReading(ctx context.Context, r Record, on string) error {
	_, err := get(ctx, m.clusters[on], cluster.Path(r.Index, "_search"), "size", "0", "terminate_after", "1", "ignore_unavailable", "true")
	return err
}

// managed returns a move for a caller who may manage its indices on both clusters, or on the serving one if the other may be off.
func (m *Manager) managed(ctx context.Context, name string, copyMayBeOff bool) (Record, error) {
	r, ok := m.Latest().find(func(r Record) bool { return r.Name == name })
	if !ok {
		return r, errNoMove(name)
	}
	if err := m.checkRights(ctx, r, r.Serving()); err != nil || (copyMayBeOff && m.IsLost(r.copying())) {
		return r, err
	}
	if err := m.checkRights(ctx, r, r.copying()); err != nil && (!copyMayBeOff || !errors.Is(err, cluster.ErrUnreachable)) {
		return r, err
	}
	return r, nil
}

func errNoMove(name string) error { return diag.New(diag.IndexNotFound, "no move is named [%s]", name) }

// End stops the copying. The indices stay where they are served.
func (m *Manager) End(ctx context.Context, name string) error {
	r, err := m.managed(ctx, name, true)
	if err != nil {
		return err
	} else if r.Phase != "" {
		return conflict("a switch of [%s] is under way", name)
	}
	ctx, cancel := context.WithTimeout(asService(ctx), DefaultPatience)
	defer cancel()
	if r.BlockedOn != "" && !m.IsLost(r.BlockedOn) {
		_, _ = m.unblock(ctx, r) // the copy is still of use if it stays blocked
	}
	// An end outranks whatever another proxy writes meanwhile, so either cluster can take it.
	const lead = 1000
	r, _ = m.Latest().find(func(now Record) bool { return now.ID == r.ID })
	if r.ID == "" || r.Phase != "" {
		return conflict("%v", errOvertaken)
	}
	m.surveyed.Delete(name)
	r.Ended, r.Revision = true, r.Revision+lead
	if err := m.mirror(ctx, r.Serving(), r); err != nil || m.IsLost(r.copying()) {
		return err
	}
	if m.mirror(ctx, r.copying(), r) != nil {
		return nil
	}
	// Until then, a proxy may be in a round of the move, and take the final pipelines off again.
	cluster.Sleep(ctx, trustedFor)
	m.dropWork(ctx, r)
	last := m.newMirror(r)
	if last.read(ctx) != nil {
		return nil
	}
	return last.handOver(ctx, last.pairsAt([2]map[string]catalog.IndexState{}), nil)
}

func (m *Manager) dropWork(ctx context.Context, r Record) {
	_, _ = m.clusters[r.To].Do(asService(ctx), cluster.Request{Method: http.MethodDelete, Path: m.workOf(r).Path()})
}
