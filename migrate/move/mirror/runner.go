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

	"pplproxy/changefeed"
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
	longRound    = 200 * time.Millisecond
	publishEvery = time.Second
	// patience is how long a proxy may be silent before the others take its units.
	patience = 6 * time.Second
)

// hurriedRounds is how often rounds begin during a switch.
var hurriedRounds = map[route.Phase]time.Duration{
	route.Preparing: 200 * time.Millisecond, route.Holding: 10 * time.Millisecond, route.Sealed: 200 * time.Millisecond,
}

// noUnits is what a proxy claims until it knows the indices. The others then count it in, and its problems show.
var noUnits = []string{"*"}

// Worker is a proxy as it takes part in the copying.
type Worker struct {
	// TempDir holds the ids of the documents that it copies.
	TempDir string
	// Lag is told, in seconds, how far its part of a move is behind, until it has no part in it.
	Lag func(move string, seconds float64, running bool)
}

// Run does a worker's share of the copying, until the turn of the move or ctx ends.
func (m *Mirror) Run(ctx context.Context, as Worker) {
	r := &runner{Mirror: m, worker: as, names: noUnits, units: map[changefeed.Lease]*unit{}}
	r.follower = changefeed.NewFollower(workInTurn{m.work, m.record.Turn}, func(w *work) *changefeed.Leases { return &w.Leases }, patience)
	running, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer stop()
		r.watch(running)
	})
	r.join(running)
	r.pace.note(0)
	r.follower.Run(running, r.takeTurn)
	watcher.Wait()
	r.resign(context.WithoutCancel(ctx))
}

// runner is this proxy's work on one move, for one turn.
type runner struct {
	*Mirror
	worker   Worker
	follower *changefeed.Follower[work]
	// gate is what its writes pass through, or "" if it has none now.
	gate string
	// names are those of all units, and units this proxy's.
	names []string
	units map[changefeed.Lease]*unit
	// bypassingWrites and aside count what has not been reported yet.
	bypassingWrites, aside atomic.Int64
	// copied counts the documents, and rejected is how many its units list.
	copied, rejected atomic.Int64
	pace             pace
	problem          problem
	publishedAt      time.Time
}

// round is one look at the shards, and the copying up to there.
type round struct {
	began, deadline time.Time
	// hurries is set during a switch.
	hurries   bool
	refreshes sync.Map
}

func (r *round) refresh(ctx context.Context, c *cluster.Cluster, index string) error {
	stored, _ := r.refreshes.LoadOrStore(index, &refresh{turn: make(chan struct{}, 1)})
	once := stored.(*refresh)
	once.turn <- struct{}{}
	defer func() { <-once.turn }()
	if once.isDone {
		return nil
	}
	err := c.Refresh(ctx, index)
	once.isDone = err == nil
	return err
}

type refresh struct {
	turn   chan struct{}
	isDone bool
}

// current returns the move's record as far as it is known, unless the turn is over.
func (r *runner) current() (route.Record, bool) {
	view, _ := r.store.Known()
	return view.Find(r.isThisTurn)
}

var errNotOwner = errors.New("this proxy is no longer in charge of the copy")

// watch begins a round whenever the record changes, and returns when the turn is over.
func (r *runner) watch(ctx context.Context) {
	for revision := r.record.Revision; ; {
		view, changed := r.store.Known()
		now, isCurrent := view.Find(r.isThisTurn)
		if !isCurrent {
			return
		}
		if now.Revision != revision {
			revision = now.Revision
			r.setRate(now)
			r.follower.Wake()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// setRate lifts the throttle while writes are held.
func (r *runner) setRate(now route.Record) {
	if now.Holds() {
		now.DocumentsPerSecond = 0
	}
	r.follower.SetRate(float64(now.DocumentsPerSecond) / float64(r.follower.Peers()))
}

// join gives the other proxies a moment to be there for their share.
func (r *runner) join(ctx context.Context) {
	_, _, _ = r.follower.Claim(ctx, noUnits) // a round reports what is wrong
	if r.record.Turn == 0 && r.record.Revision <= 2 {
		cluster.Sleep(ctx, roundEvery)
	} else {
		cluster.Sleep(ctx, roundEvery/5)
	}
}

// takeTurn does a round and tells the others, and returns how long to pause.
func (r *runner) takeTurn(ctx context.Context) time.Duration {
	now, isCurrent := r.current()
	if !isCurrent {
		return roundEvery
	}
	began := time.Now()
	err := r.round(ctx, now)
	if errors.Is(err, errGateShut) {
		r.gate = ""
	}
	isPassing := slices.ContainsFunc([]error{errNotOwner, errGateShut, changefeed.ErrLeaseLost, changefeed.ErrSourceChanged},
		func(passing error) bool { return errors.Is(err, passing) })
	if isPassing || ctx.Err() != nil {
		err = nil
	}
	earlier := r.problem
	r.note(now, err)
	if now.MayTurn() || r.problem != earlier || time.Since(began) > longRound || time.Since(r.publishedAt) >= publishEvery {
		r.publish(ctx)
	}
	every := roundEvery
	if hurried, isSwitching := hurriedRounds[now.Phase]; isSwitching && err == nil {
		every = hurried
	}
	if errors.Is(err, errManyRejected) {
		every = patience // each round sends the same page
	}
	return max(every-time.Since(began), time.Millisecond)
}

func (r *runner) note(now route.Record, err error) {
	earlier := r.problem
	r.problem = problem{}
	if err != nil {
		r.problem = problem{Text: err.Error(), Failed: diag.HasCode(err, diag.Conflict) || cluster.IsDenied(err)}
	}
	if err != nil && r.problem != earlier {
		slog.Warn("a move is held up", "move", now.Name, "error", r.problem.Text)
	}
	lag := 0.0
	for _, u := range r.units {
		lag = max(lag, time.Since(cmp.Or(u.asOf, now.Started)).Seconds())
	}
	r.worker.Lag(now.Name, lag, true)
}

func (r *runner) round(ctx context.Context, now route.Record) (err error) {
	defer diag.Recover(&err)
	if now.Phase == route.Sealed || now.IsRenaming() {
		return cmp.Or(r.confirm(ctx), errNotOwner)
	}
	this := &round{began: time.Now(), deadline: time.Now().Add(roundLength), hurries: now.MayTurn()}
	tasks, err := r.tasks(ctx, now)
	if err := cmp.Or(r.takeShare(ctx), err); err != nil {
		return err
	}
	if latest, isCurrent := r.current(); isCurrent {
		r.setRate(latest)
	}
	isBehind := map[*unit]bool{}
	r.rejected.Store(0)
	for lease, u := range r.units {
		isBehind[u] = u.prepare(r, tasks[lease.Unit])
		for _, p := range u.parts {
			r.rejected.Add(int64(len(p.rejected)))
		}
	}
	var copying errgroup.Group
	copying.SetLimit(unitsAtOnce)
	for lease, u := range r.units {
		if !isBehind[u] {
			u.noteProgress(this.began, tasks[lease.Unit])
		} else if now.Phase != route.Switched && now.BlockedOn != now.Copying() {
			copying.Go(func() (err error) {
				defer diag.Recover(&err)
				if time.Now().After(this.deadline) {
					return nil
				}
				defer u.noteProgress(this.began, tasks[lease.Unit])
				return u.catchUp(ctx, r, lease, this, tasks[lease.Unit])
			})
		}
	}
	return copying.Wait()
}

// tasks returns what there is to copy, by unit.
func (r *runner) tasks(ctx context.Context, now route.Record) (_ map[string][]task, err error) {
	if r.gate == "" {
		if r.gate, err = r.openGate(ctx); err != nil {
			return nil, err
		}
	}
	pairs, err := r.pairs(ctx, now.Holds())
	if err != nil {
		return nil, err
	}
	tasks := tasksOf(pairs)
	if r.names = slices.Sorted(maps.Keys(tasks)); len(tasks) == 0 {
		r.names = noUnits
	}
	return tasks, nil
}

// takeShare claims units that have no owner, and lets go of those that have another.
func (r *runner) takeShare(ctx context.Context) error {
	leases, stored, err := r.follower.Claim(ctx, r.names)
	if err != nil {
		return err
	}
	for lease, u := range r.units {
		if !slices.Contains(leases, lease) {
			u.close()
			delete(r.units, lease)
		}
	}
	var untouched []changefeed.Lease
	for _, lease := range leases {
		if last := stored.Units[lease.Unit]; r.units[lease] == nil && lease.Unit != noUnits[0] {
			r.units[lease] = &unit{inherited: last, asOf: last.AsOf}
			if last.isUntouched() {
				untouched = append(untouched, lease)
			}
		}
	}
	if len(untouched) == 0 {
		return nil
	}
	// The next owner must not take this one's writes for those of a stranger.
	_, err = r.follower.Update(ctx, func(w *work) error {
		for _, lease := range untouched {
			last := w.Units[lease.Unit]
			w.Units[lease.Unit] = last.touched(slices.Collect(maps.Keys(last.Indices))...)
		}
		return nil
	}, untouched...)
	return err
}

// publish stores how far the units are that this proxy still owns. If it fails, a later round does.
func (r *runner) publish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	self, bypassingWrites, aside := r.follower.ID(), r.bypassingWrites.Load(), r.aside.Load()
	rate := r.pace.note(r.copied.Load())
	_, err := r.follower.Update(ctx, func(w *work) error {
		w.Rates[self] = rate
		maps.DeleteFunc(w.Rates, func(proxy string, rate float64) bool { return rate == 0 || w.Beats[proxy] == 0 })
		w.BypassingWrites += bypassingWrites
		w.Aside += aside
		w.Problems[self] = r.problem
		maps.DeleteFunc(w.Problems, func(proxy string, p problem) bool { return p.Text == "" || w.Beats[proxy] == 0 })
		for lease, u := range r.units {
			if w.Owners[lease.Unit] == (changefeed.Owner{Proxy: self, Serial: lease.Serial}) && u.parts != nil {
				w.Units[lease.Unit] = u.report()
			}
		}
		maps.DeleteFunc(w.Units, func(name string, _ report) bool {
			_, exists := slices.BinarySearch(r.names, name)
			return !exists && w.Owners[name].Proxy == "" && !slices.Equal(r.names, noUnits)
		})
		return nil
	})
	if err == nil {
		r.bypassingWrites.Add(-bypassingWrites)
		r.aside.Add(-aside)
		r.publishedAt = time.Now()
	}
}

// resign lets the others take over at once.
func (r *runner) resign(ctx context.Context) {
	if _, isCurrent := r.current(); isCurrent {
		ctx, cancel := context.WithTimeout(ctx, patience/2)
		defer cancel()
		r.publish(ctx)
		r.follower.Resign(ctx)
	}
	r.leave(ctx)
	for _, u := range r.units {
		u.close()
	}
	r.worker.Lag(r.record.Name, 0, false)
}
