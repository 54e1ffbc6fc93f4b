// Package move starts, switches and ends moves. A move copies live indices to another cluster,
// keeps the copy current, and switches between the two. The copy may have another shape, and then be on the same cluster.
//
// Package route has the record that all proxies route by, and package mirror does the copying.
// Start reading at phases.go, the state machine, and then switch.go, which drives it.
package move

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/move/shape"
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
	*route.Store
	worker mirror.Worker
	// surveyed has, by name, the mirror with which a move's status was last read.
	surveyed sync.Map
}

// NewManager returns a manager for clusters by name.
func NewManager(clusters map[string]*cluster.Cluster, options Options) *Manager {
	return &Manager{Store: route.NewStore(clusters), worker: mirror.Worker{TempDir: options.TempDir, Lag: options.Lag}}
}

// Run watches the records and does this proxy's share of each move, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	ctx = route.AsService(ctx)
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { m.Watch(ctx) })
	running, finished := map[string]bool{}, make(chan string)
	for {
		view, changed := m.Known()
		for _, r := range view.Moves {
			if r.Ended || r.Phase == route.Starting || running[r.ID] {
				continue
			}
			running[r.ID] = true
			all.Go(func() {
				m.runTurn(ctx, r)
				select {
				case finished <- r.ID:
				case <-ctx.Done():
				}
			})
		}
		select {
		case <-changed:
		case id := <-finished:
			delete(running, id)
		case <-ctx.Done():
			return
		}
	}
}

// runTurn returns when a move has turned or ended.
func (m *Manager) runTurn(ctx context.Context, r route.Record) {
	ctx, stop := context.WithCancel(ctx)
	var copying sync.WaitGroup
	copying.Go(func() { mirror.New(m.Store, r).Run(ctx, m.worker) })
	m.siteOf(r).tidy(ctx)
	stop()
	copying.Wait()
}

var moveName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// newRecord refuses what is wrong with a request in itself.
func newRecord(name string, spec route.Spec) (route.Record, error) {
	r := route.Record{Spec: spec, ID: rand.Text(), Name: name, Started: time.Now().UTC(), Revision: 1, Phase: route.Starting}
	overlay, err := shape.Parse(spec.Settings, spec.Mappings)
	switch {
	case !moveName.MatchString(name):
		return r, diag.New(diag.Semantic, "a move's name has up to 100 letters, digits, dots, - and _")
	case spec.DocumentsPerSecond < 0:
		return r, diag.New(diag.Semantic, "documents_per_second must not be negative")
	case err == nil && spec.InPlace() && overlay.IsEmpty():
		return r, diag.New(diag.Semantic, "from and to must be two clusters, unless settings or mappings say how to reshape the indices")
	}
	return r, err
}

func clashingMove(view *route.View, r route.Record) (route.Record, bool) {
	return view.Find(func(other route.Record) bool { return other.Name == r.Name || other.Overlaps(r.Spec) })
}

// Plan says what Start would do and meet, beside the obstacles that the caller has found. It leaves the clusters as they were.
func (m *Manager) Plan(
	ctx context.Context, name string, spec route.Spec, patience time.Duration, obstacles mirror.Obstacles,
) (*mirror.Plan, error) {
	r, err := newRecord(name, spec)
	if err != nil {
		return nil, err
	}
	if err := m.checkReading(ctx, r, r.From); err != nil {
		return nil, err
	}
	for _, on := range r.Clusters() {
		if err := m.checkRights(ctx, r, on); cluster.IsDenied(err) {
			obstacles.Add(fmt.Sprintf("you may not manage the indices on %s: %v", on, err), "ask for the rights that moves need")
		} else if err != nil {
			return nil, err
		}
		if _, err := m.Read(ctx, on); err != nil {
			obstacles.Add(fmt.Sprintf("the proxy's own identity cannot use %s on %s: %v", route.StateIndex, on, err),
				"give it an identity there, with the rights that moves need")
		}
	}
	if other, clashes := clashingMove(m.Latest(), r); clashes {
		obstacles.Add(fmt.Sprintf("the move [%s] has that name or those indices already", other.Name), "delete it first")
	}
	return mirror.New(m.Store, r).Plan(ctx, patience, obstacles)
}

// Start copies the definitions as the caller, and leaves the documents to the proxies. If it fails, it leaves nothing behind.
// The caller has checked that spec.From serves the indices.
func (m *Manager) Start(ctx context.Context, name string, spec route.Spec) (Status, error) {
	r, err := newRecord(name, spec)
	if err != nil {
		return Status{}, err
	}
	if err := m.checkRights(ctx, r, spec.From); err != nil {
		return Status{}, err
	}
	view := m.Latest()
	if other, clashes := clashingMove(view, r); clashes {
		if other.Name == name && other.Equal(spec) && other.Phase != route.Starting {
			return m.status(ctx, other), nil
		}
		return Status{}, route.Taken(other)
	}
	// The route of the newer move comes first, whatever the proxies' clocks say.
	if len(view.Moves) > 0 && !r.Started.After(view.Moves[0].Started) {
		r.Started = view.Moves[0].Started.Add(time.Millisecond)
	}
	first := mirror.New(m.Store, r)
	started, err := m.begin(ctx, r, first)
	if err != nil {
		if started, err = m.abandon(ctx, r, first, err); err != nil {
			return Status{}, err
		}
	}
	return m.status(ctx, started), nil
}

// begin claims the name and the indices first, so that of two starts only one makes or deletes anything.
func (m *Manager) begin(ctx context.Context, r route.Record, first *mirror.Mirror) (route.Record, error) {
	if err := m.Claim(ctx, r); cluster.IsDenied(err) {
		return r, diag.New(diag.Denied, "the proxy's own identity may not write to %s on both clusters: %v", route.StateIndex, err)
	} else if err != nil {
		return r, err
	}
	aliases, err := first.Begin(ctx)
	if err != nil {
		return r, err
	}
	if err := m.checkRights(ctx, r, r.To); err != nil {
		return r, err
	}
	steady := in(route.Steady, r)
	steady.Aliases = aliases
	return m.Replace(ctx, r, *steady)
}

// abandon ends a start that failed, and returns the cause. If only the answer to its last step was lost, it returns the move.
func (m *Manager) abandon(ctx context.Context, claim route.Record, first *mirror.Mirror, cause error) (route.Record, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DefaultPatience)
	defer cancel()
	view, err := m.Read(ctx, claim.From)
	r := view.Record(claim.ID)
	if r.ID == "" || r.Ended {
		return r, cause
	} else if r.Phase != route.Starting {
		return r, nil
	}
	if err == nil {
		r, err = m.Replace(ctx, r, r) // after which the last step can no longer arrive
	}
	if err == nil {
		undone := first.Undo(ctx)
		r, err = m.Replace(ctx, r, ended(r))
		err = errors.Join(undone, err)
	}
	if r.Ended {
		_ = m.Publish(ctx, r, r.To) // any proxy does so later, if that cluster has the claim
	}
	if err != nil {
		return r, conflict("%v. The start could not be undone, so delete the move, and its indices on %s: %v", cause, r.To, err)
	}
	return r, cause
}

func ended(r route.Record) route.Record {
	r = *in(route.Steady, r)
	r.Ended = true
	return r
}

// checkRights tries, as the caller, to read the indices and to change their settings. It changes nothing.
func (m *Manager) checkRights(ctx context.Context, r route.Record, on string) error {
	_, err := m.Cluster(on).Do(ctx, cluster.Request{
		Method: http.MethodPut, Path: cluster.Path(r.Index, "_settings"), Body: dsl.Object{"index.priority": nil},
		Query: url.Values{"preserve_existing": {"true"}, "ignore_unavailable": {"true"}},
	})
	// A cluster looks at an index's blocks only after the caller's rights.
	refusal, isRefusal := errors.AsType[*cluster.Error](err)
	if err == nil || (isRefusal && (refusal.Status == http.StatusNotFound || refusal.Type == "cluster_block_exception")) {
		return m.checkReading(ctx, r, on)
	}
	return err
}

func (m *Manager) checkReading(ctx context.Context, r route.Record, on string) error {
	_, err := m.Cluster(on).Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(r.Index, "_search"),
		Query: url.Values{"size": {"0"}, "terminate_after": {"1"}, "ignore_unavailable": {"true"}},
	})
	if cluster.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// managed returns a move for a caller who may manage its indices on both clusters, or on the serving one if the other may be off.
func (m *Manager) managed(ctx context.Context, name string, copyMayBeOff bool) (route.Record, error) {
	r, ok := m.Latest().Find(func(r route.Record) bool { return r.Name == name })
	if !ok {
		return r, errNoMove(name)
	}
	if err := m.checkRights(ctx, r, r.Serving()); err != nil || (copyMayBeOff && m.IsLost(r.Copying())) {
		return r, err
	}
	if err := m.checkRights(ctx, r, r.Copying()); err != nil && (!copyMayBeOff || !errors.Is(err, cluster.ErrUnreachable)) {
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
	}
	ctx, cancel := context.WithTimeout(route.AsService(context.WithoutCancel(ctx)), DefaultPatience)
	defer cancel()
	last := r
	if r, err = m.storeEnd(ctx, r); err != nil {
		return err
	}
	m.surveyed.Delete(name)
	over := m.siteOf(r)
	err = over.unblock(ctx, r, r.Serving())
	if !m.IsLost(r.Copying()) {
		// That cluster may have been turned off a moment ago.
		if failure := over.leaveCopy(ctx, last); !m.IsLost(r.Copying()) {
			err = errors.Join(err, failure)
		}
	}
	if err != nil && r.InPlace() {
		return fmt.Errorf("the move has ended, but an index may still be blocked, or hidden indices %s be left: %w", r.Copies(), err)
	} else if err != nil {
		return fmt.Errorf("the move has ended, but an index may still be blocked, or a copy lack its final pipeline: %w", err)
	}
	return nil
}

// storeEnd ends a move on the cluster that serves. It gives the writes that
// a switch has left on their way a moment to learn their outcome.
func (m *Manager) storeEnd(ctx context.Context, r route.Record) (route.Record, error) {
	for began := time.Now(); ; {
		if r.MayTurn() || (r.IsRenaming() && time.Since(began) >= longestHold) {
			return r, conflict("a switch of [%s] is under way", r.Name)
		}
		isClearingUp := r.Phase == route.Switched || r.Phase == route.Releasing
		if r.IsRenaming() || (isClearingUp && time.Since(began) < longestHold) {
			cluster.Sleep(ctx, 100*time.Millisecond)
		} else if stored, err := m.Replace(ctx, r, ended(r)); !errors.Is(err, route.ErrOvertaken) {
			return stored, err
		}
		view, _ := m.Known()
		if r = view.Record(r.ID); r.Ended || r.ID == "" {
			return r, conflict("%v", route.ErrOvertaken)
		}
	}
}
