package move

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

// clusters is the real site, for one turn of a move.
type clusters struct {
	store  *route.Store
	met    route.Record
	mirror *mirror.Mirror
}

func (m *Manager) siteOf(r route.Record) *clusters {
	return &clusters{store: m.Store, met: r, mirror: mirror.New(m.Store, r)}
}

func (c *clusters) record(ctx context.Context, fresh bool) (_ route.Record, err error) {
	view, _ := c.store.Known()
	if fresh {
		view, err = c.store.Read(ctx, c.met.Serving())
	}
	return view.Record(c.met.ID), err
}

func (c *clusters) look(ctx context.Context, r route.Record, into *observation) (err error) {
	tasks := func() (err error) {
		if into.tasks, err = writingTasks(ctx, c.store.Cluster(r.Serving()), r); err == nil && r.InPlace() && len(into.tasks) == 0 {
			into.snapshot, err = runningSnapshot(ctx, c.store.Cluster(r.Serving()), r)
		}
		return err
	}
	if r.Phase == route.Sealed {
		// A task that is no longer listed has ended, so the look that follows sees all that it wrote.
		if err := tasks(); err != nil {
			return err
		}
		into.copy, err = c.mirror.LastLook(ctx)
		return err
	}
	var looks errgroup.Group
	looks.Go(tasks)
	looks.Go(func() (err error) {
		into.copy, err = c.mirror.Look(ctx, r.Holds())
		return err
	})
	return looks.Wait()
}

func (c *clusters) perform(ctx context.Context, r route.Record, a action, o observation) error {
	switch a {
	case prepare:
		return c.mirror.Prepare(ctx)
	case announce:
		return c.store.Publish(ctx, r, c.met.Copying())
	case block:
		return c.mirror.Block(ctx, o.copy.Writable, func() error { return c.checkUnchanged(ctx, r) })
	case rename:
		return mirror.New(c.store, r).Rename(ctx)
	case seal:
		return c.mirror.Seal(ctx)
	default:
		return errors.Join(c.unblock(ctx, r, r.Serving()), mirror.UnblockListed(ctx, c.store, r))
	}
}

func (c *clusters) replace(ctx context.Context, old, successor route.Record) error {
	_, err := c.store.Replace(ctx, old, successor)
	return err
}

// unblock lifts the blocks of switches from one cluster, unless the record has changed and they may be needed again.
func (c *clusters) unblock(ctx context.Context, r route.Record, on string) error {
	return mirror.Unblock(ctx, c.store.Cluster(on), r, func() error {
		err := c.checkUnchanged(ctx, r)
		if view, _ := c.store.Known(); errors.Is(err, route.ErrOvertaken) && view.Record(r.ID).Ended {
			return nil
		}
		return err
	})
}

func (c *clusters) checkUnchanged(ctx context.Context, r route.Record) error {
	view, err := c.store.Read(ctx, r.Serving())
	if err == nil && view.Record(r.ID).Revision != r.Revision {
		return route.ErrOvertaken
	}
	return err
}

// tidy takes the steps that need no driver, until the turn of the move or ctx ends.
func (c *clusters) tidy(ctx context.Context) {
	// A switch's block may arrive long after the switch was given up.
	const sweepEvery = 5 * time.Second
	var times clock
	var sweptAt time.Time
	for {
		view, changed := c.store.Known()
		r := view.Record(c.met.ID)
		if r.ID == "" || r.Ended || r.Turn != c.met.Turn {
			return
		}
		o := times.observe(r)
		o.hasLateWrites = c.store.HasLateWrites(r)
		acting, cancel := context.WithTimeout(ctx, holdOf(r))
		err := take(acting, c, r, next(r, o), o)
		pause := 100 * time.Millisecond
		if r.Phase == route.Steady {
			pause = time.Second
			if sweptAt.Before(times.entered) || time.Since(sweptAt) > sweepEvery {
				sweptAt = time.Now()
				err = errors.Join(err, c.sweep(acting, r))
			}
		}
		cancel()
		if err != nil && !errors.Is(err, route.ErrOvertaken) && ctx.Err() == nil {
			slog.Warn("a move could not clear up after a switch yet", "move", r.Name, "error", err.Error())
			cluster.Sleep(ctx, time.Second)
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// sweep lifts the blocks of switches from the clusters that answer.
func (c *clusters) sweep(ctx context.Context, r route.Record) (err error) {
	for _, on := range r.Clusters() {
		if !c.store.IsLost(on) {
			err = errors.Join(err, c.unblock(ctx, r, on))
		}
	}
	return err
}

// leaveCopy clears up on the copy's cluster after the move has ended. last is the record before the end.
func (c *clusters) leaveCopy(ctx context.Context, last route.Record) error {
	on := c.met.Copying()
	err := errors.Join(c.store.Publish(ctx, c.met, on), c.unblock(ctx, c.met, on), mirror.UnblockListed(ctx, c.store, last))
	if last.Phase == route.Starting && !last.InPlace() {
		return err
	}
	return errors.Join(err, c.mirror.Finish(ctx))
}
