package move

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
)

const (
	roundEvery = 500 * time.Millisecond
	// roundLength is after how long a round stops reading, so that all units get their turn.
	roundLength = 3 * time.Second
	unitsAtOnce = 4
)

// runner is this proxy's work on one move, for one turn.
type runner struct {
	*mirror
	manager *Manager
	journal *journal
	units   map[string]*unit
	// strays and aside count what has not been reported yet.
	strays, aside atomic.Int64
	// leasedUntil is when the others might begin to take this proxy's units.
	leasedUntil atomic.Pointer[time.Time]
	// freeAt is when the throttle lets the next document pass.
	freeAt   time.Time
	throttle sync.Mutex

	beating  sync.Mutex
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
	once, _ := r.refreshes.LoadOrStore(index, sync.OnceValue(func() error { return c.Refresh(ctx, index) }))
	return once.(func() error)()
}

// current returns the move's record, unless the turn is over.
func (r *runner) current() (Record, bool) {
	return r.manager.Current().find(func(now Record) bool { return now.ID == r.record.ID && now.Turn == r.record.Turn })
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
		for isCurrent && !now.Holds() && time.Now().Before(freeAt) && cluster.Sleep(ctx, min(time.Until(freeAt), 10*hurry)) {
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
	helpers.Go(func() { r.tidy(ctx) })
	if r.record.Turn == 0 && time.Since(r.record.Started) < trustedFor {
		cluster.Sleep(ctx, pollEvery+100*time.Millisecond) // so that the other proxies are there for their share
	}
	for now, ok := r.current(); ok && ctx.Err() == nil; now, ok = r.current() {
		began := time.Now()
		err := r.round(ctx, now)
		if errors.Is(err, errNotOwner) || ctx.Err() != nil {
			err = nil
		}
		r.note(now, err)
		if now.Phase != "" || err != nil || time.Since(began) > 4*hurry {
			_ = r.beat(ctx, nil)
		}
		for cluster.Sleep(ctx, hurry) && time.Since(began) < roundEvery {
			if next, _ := r.current(); next.Revision != now.Revision || (next.Phase != "" && err == nil) {
				break
			}
		}
	}
}

func (r *runner) note(now Record, err error) {
	r.beating.Lock()
	defer r.beating.Unlock()
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	if problem != "" && problem != r.self.Problem {
		slog.Warn("a move is held up", "move", now.Name, "error", problem)
	}
	r.self.Saw, r.self.Problem, r.self.Failed = now.Revision, problem, diag.HasCode(err, diag.Conflict) || cluster.IsDenied(err)
	lag := 0.0
	for key, u := range r.units {
		r.reports[key] = u.report(r.manager.id)
		lag = max(lag, time.Since(cmp.Or(u.asOf, now.Started)).Seconds())
	}
	r.manager.Lag(now.Name, lag, true)
}

func (r *runner) round(ctx context.Context, now Record) (err error) {
	defer diag.Recover(&err)
	if r.journal == nil {
		if r.journal, err = openJournal(r.manager.TempDir); err != nil {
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
	var copying errgroup.Group
	copying.SetLimit(unitsAtOnce)
	for key, u := range r.units {
		if !u.prepare(r, tasks[key]) {
			u.noteProgress(this.began, true)
		} else if now.BlockedOn != now.copying() {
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
		taken = w.share(r.manager.id, keys)
		clear(owned)
		for key, unit := range w.Units {
			if unit.Owner == r.manager.id {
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
	began, strays, aside := time.Now(), r.strays.Load(), r.aside.Load()
	r.self.Beat++
	stored, err := r.work.Update(ctx, func(w *work) error {
		if w.Turn > r.record.Turn {
			return errNotOwner
		} else if w.Turn < r.record.Turn {
			w.turn(r.record.Turn)
		}
		w.Workers[r.manager.id], w.Strays, w.Aside = r.self, w.Strays+strays, w.Aside+aside
		r.silences.dropSilent(w)
		for key, unit := range r.reports {
			if w.Units[key].Owner == r.manager.id {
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
	r.strays.Add(-strays)
	r.aside.Add(-aside)
	r.peers = len(stored.Workers)
	for key := range r.reports {
		if owner := stored.Units[key].Owner; owner != r.manager.id && owner != "" {
			return errNotOwner // until the next round has let go of that unit
		}
	}
	r.leasedUntil.Store(new(began.Add(lease / 2)))
	return nil
}

// resign lets the others take over at once.
func (r *runner) resign(ctx context.Context) {
	if _, isCurrent := r.current(); isCurrent {
		_ = r.beat(ctx, func(w *work) { delete(w.Workers, r.manager.id) })
	}
	if r.journal != nil {
		_ = r.journal.file.Close()
	}
	r.manager.Lag(r.record.Name, 0, false)
}
