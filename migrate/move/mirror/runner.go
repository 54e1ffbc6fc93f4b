package mirror

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/migrate/move/route"
)

const (
	roundEvery = 500 * time.Millisecond
	// roundLength is after how long a round stops reading, so that all units get their turn.
	roundLength = 3 * time.Second
	unitsAtOnce = 4
	// longRound is how long a round must take for its progress to be published at once.
	longRound = 200 * time.Millisecond
)

// hurriedRounds is how often rounds begin during a switch.
var hurriedRounds = map[route.Phase]time.Duration{
	route.Preparing: 100 * time.Millisecond, route.Holding: 10 * time.Millisecond, route.Sealed: 100 * time.Millisecond,
}

// Worker is a proxy as it takes part in the copying.
type Worker struct {
	ID string
	// TempDir holds the ids of the documents that it copies.
	TempDir string
	// Lag is told, in seconds, how far its part of a move is behind, until it has no part in it.
	Lag func(move string, seconds float64, running bool)
}

// Run does a worker's share of the copying, until the turn of the move or ctx ends.
func (m *Mirror) Run(ctx context.Context, as Worker) {
	r := &runner{Mirror: m, worker: as, units: map[string]*unit{}, silences: silences{}, reports: map[string]report{}, beating: make(lock, 1)}
	r.leasedUntil.Store(&time.Time{})
	r.run(ctx)
}

// lock is a mutex that may be held across a request.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// runner is this proxy's work on one move, for one turn.
type runner struct {
	*Mirror
	worker Worker
	// gate is what its writes pass through, or "" if it has none now.
	gate    string
	journal *journal
	units   map[string]*unit
	// bypassingWrites and aside count what has not been reported yet.
	bypassingWrites, aside atomic.Int64
	// leasedUntil is when the others might begin to take this proxy's units.
	leasedUntil atomic.Pointer[time.Time]
	// freeAt is when the throttle lets the next document pass.
	freeAt   time.Time
	throttle sync.Mutex

	beating  lock
	silences silences
	self     worker
	peers    int
	reports  map[string]report
}

// round is one look at the shards, and the copying up to there.
type round struct {
	began, deadline time.Time
	refreshes       sync.Map
}

func (r *round) refresh(ctx context.Context, c *cluster.Cluster, index string) error {
	stored, _ := r.refreshes.LoadOrStore(index, &refresh{lock: make(lock, 1)})
	once := stored.(*refresh)
	once.Lock()
	defer once.Unlock()
	if once.isDone {
		return nil
	}
	err := c.Refresh(ctx, index)
	once.isDone = err == nil
	return err
}

type refresh struct {
	lock
	isDone bool
}

// current returns the move's record as far as it is known, unless the turn is over.
func (r *runner) current() (route.Record, bool) {
	view, _ := r.store.Known()
	return view.Find(r.isThisTurn)
}

var errNotOwner = errors.New("this proxy could not renew its lease")

// admit waits for the throttle, and refuses a write for which this proxy may no longer be in charge.
func (r *runner) admit(ctx context.Context, documents int) error {
	now, isCurrent := r.current()
	if rate := now.DocumentsPerSecond; rate > 0 && !now.Holds() {
		r.beating.Lock()
		cost := time.Duration(documents*r.peers) * time.Second / time.Duration(rate)
		r.beating.Unlock()
		r.throttle.Lock()
		r.freeAt = time.Now().Add(max(time.Until(r.freeAt), 0) + cost)
		freeAt := r.freeAt
		r.throttle.Unlock()
		// The wait may be long, and must not keep a switch or an end waiting.
		for isCurrent && !now.Holds() && time.Now().Before(freeAt) && cluster.Sleep(ctx, min(time.Until(freeAt), 100*time.Millisecond)) {
			now, isCurrent = r.current()
		}
	}
	if !isCurrent || time.Now().After(*r.leasedUntil.Load()) {
		return errNotOwner
	}
	return ctx.Err()
}

func (r *runner) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer func() {
		stop()
		helpers.Wait()
		r.resign(context.WithoutCancel(ctx))
	}()
	helpers.Go(func() {
		for goesOn := true; goesOn; goesOn = cluster.Sleep(ctx, beatEvery) {
			_ = r.beat(ctx, nil) // a round reports what is wrong
		}
	})
	if r.record.Turn == 0 && r.record.Revision <= 2 {
		cluster.Sleep(ctx, roundEvery) // so that the other proxies are there for their share
	}
	for now, ok := r.current(); ok && ctx.Err() == nil; now, ok = r.current() {
		began := time.Now()
		err := r.round(ctx, now)
		if errors.Is(err, errGateShut) {
			r.gate = ""
		}
		if errors.Is(err, errNotOwner) || errors.Is(err, errGateShut) || ctx.Err() != nil {
			err = nil
		}
		r.note(now, err)
		if now.MayTurn() || err != nil || time.Since(began) > longRound {
			_ = r.beat(ctx, nil) // the next round reports what is wrong
		}
		r.rest(ctx, now, began, err)
	}
}

// rest waits until the next round is due, or the record changes.
func (r *runner) rest(ctx context.Context, last route.Record, began time.Time, err error) {
	every := roundEvery
	if hurried, isSwitching := hurriedRounds[last.Phase]; isSwitching && err == nil {
		every = hurried
	}
	due := time.After(max(every-time.Since(began), time.Millisecond))
	for {
		view, changed := r.store.Known()
		if view.Record(last.ID).Revision != last.Revision {
			return
		}
		select {
		case <-changed:
		case <-due:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) note(now route.Record, err error) {
	r.beating.Lock()
	defer r.beating.Unlock()
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	if problem != "" && problem != r.self.Problem {
		slog.Warn("a move is held up", "move", now.Name, "error", problem)
	}
	r.self.Problem = problem
	r.self.Failed = diag.HasCode(err, diag.Conflict) || cluster.IsDenied(err)
	lag := 0.0
	for key, u := range r.units {
		r.reports[key] = u.report(r.worker.ID)
		lag = max(lag, time.Since(cmp.Or(u.asOf, now.Started)).Seconds())
	}
	r.worker.Lag(now.Name, lag, true)
}

func (r *runner) round(ctx context.Context, now route.Record) (err error) {
	defer diag.Recover(&err)
	if r.journal == nil {
		if r.journal, err = openJournal(r.worker.TempDir); err != nil {
			return err
		}
	}
	if now.Phase == route.Sealed {
		return cmp.Or(r.confirm(ctx), errNotOwner)
	}
	if r.gate == "" {
		if r.gate, err = r.openGate(ctx); err != nil {
			return err
		}
	}
	this := &round{began: time.Now(), deadline: time.Now().Add(roundLength)}
	pairs, err := r.pairs(ctx, now.Holds())
	if err != nil {
		return err
	}
	tasks := tasksOf(pairs)
	if err := r.takeShare(ctx, slices.Sorted(maps.Keys(tasks))); err != nil {
		return err
	}
	if now.Holds() {
		if err := r.flushUncommitted(ctx, pairs); err != nil {
			return err
		}
	}
	var copying errgroup.Group
	copying.SetLimit(unitsAtOnce)
	for key, u := range r.units {
		if !u.prepare(r, tasks[key]) {
			u.noteProgress(this.began, true)
		} else if now.Phase != route.Switched && now.BlockedOn != now.Copying() {
			copying.Go(func() (err error) {
				defer diag.Recover(&err)
				if time.Now().After(this.deadline) {
					return nil
				}
				isWhole, err := u.catchUp(ctx, r, this, tasks[key])
				if err == nil {
					u.noteProgress(this.began, isWhole)
				}
				return err
			})
		}
	}
	return copying.Wait()
}

// takeShare claims units that have no owner, and lets go of those that have another.
func (r *runner) takeShare(ctx context.Context, keys []string) error {
	owned := map[string]report{}
	share := func(w *work) (taken []string) {
		taken = w.share(r.worker.ID, keys)
		clear(owned)
		for key, unit := range w.Units {
			if unit.Owner == r.worker.ID {
				owned[key] = unit
			}
		}
		return taken
	}
	stored, err := r.work.Read(ctx)
	if err != nil {
		return err
	}
	if before := len(stored.Units); stored.Turn != r.record.Turn || len(share(stored)) > 0 || len(stored.Units) != before {
		err := r.beat(ctx, func(w *work) {
			for _, key := range share(w) {
				delete(r.units, key)
				claimed := w.Units[key]
				w.Units[key] = claimed.touched(slices.Collect(maps.Keys(claimed.Indices))...) // for the next owner
				delete(r.reports, key)
			}
		})
		if err != nil && !errors.Is(err, errNotOwner) {
			return err
		}
	}
	maps.DeleteFunc(r.units, func(key string, _ *unit) bool { return owned[key].Owner == "" })
	r.beating.Lock()
	maps.DeleteFunc(r.reports, func(key string, _ report) bool { return r.units[key] == nil })
	r.beating.Unlock()
	for key, last := range owned {
		if r.units[key] == nil {
			r.units[key] = &unit{inherited: last, asOf: last.AsOf}
		}
	}
	return nil
}

// beat renews the lease and publishes the reports, with one more change if there is one.
func (r *runner) beat(ctx context.Context, also func(*work)) error {
	r.beating.Lock()
	defer r.beating.Unlock()
	ctx, cancel := context.WithTimeout(ctx, lease/2)
	defer cancel()
	began, bypassingWrites, aside := time.Now(), r.bypassingWrites.Load(), r.aside.Load()
	r.self.Beat++
	stored, err := r.work.Update(ctx, func(w *work) error {
		if w.Turn > r.record.Turn {
			return errNotOwner
		} else if w.Turn < r.record.Turn {
			w.turn(r.record.Turn)
		}
		w.Workers[r.worker.ID], w.BypassingWrites, w.Aside = r.self, w.BypassingWrites+bypassingWrites, w.Aside+aside
		r.silences.dropSilent(w)
		for key, unit := range r.reports {
			if w.Units[key].Owner == r.worker.ID {
				w.Units[key] = unit
			}
		}
		if also != nil {
			also(w)
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.bypassingWrites.Add(-bypassingWrites)
	r.aside.Add(-aside)
	r.peers = len(stored.Workers)
	for key := range r.reports {
		if owner := stored.Units[key].Owner; owner != r.worker.ID && owner != "" {
			return errNotOwner // until the next round has let go of that unit
		}
	}
	r.leasedUntil.Store(new(began.Add(lease / 2)))
	return nil
}

// resign lets the others take over at once.
func (r *runner) resign(ctx context.Context) {
	if _, isCurrent := r.current(); isCurrent {
		_ = r.beat(ctx, func(w *work) { delete(w.Workers, r.worker.ID) })
	}
	r.leave(ctx)
	if r.journal != nil {
		_ = r.journal.file.Close()
	}
	r.worker.Lag(r.record.Name, 0, false)
}
