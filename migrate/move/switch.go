package move

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/migrate/move/route"
)

// Choices are what a user may say about one switch.
type Choices struct {
	// Ignored has patterns for the names of definitions that are neither copied nor checked.
	Ignored []string
	// SetsAside has the switch go on without the documents that the copy rejects, once they are kept elsewhere.
	SetsAside bool
}

// Switch makes the move's To serve the indices, or with back its From. It goes on if the caller leaves while writes are held.
func (m *Manager) Switch(ctx context.Context, name string, back bool, patience time.Duration, choices Choices) (Status, error) {
	r, err := m.managed(ctx, name, false)
	isThere := (r.Turn%2 == 0) == back
	switch {
	case err != nil:
		return Status{}, err
	case r.Phase == route.Starting:
		return Status{}, route.Taken(r)
	case r.MayTurn() || (r.IsRenaming() && isThere):
		return Status{}, conflict("a switch of [%s] is under way", name)
	case isThere:
		// What is known may be old. The side that served then has any later turn.
		if view, err := m.Read(ctx, r.Serving()); err != nil {
			return Status{}, err
		} else if view.Record(r.ID).Turn != r.Turn {
			return m.Switch(ctx, name, back, patience, choices)
		}
		return m.status(ctx, r), nil
	}
	at := m.siteOf(r)
	at.mirror.Ignored = append(at.mirror.Ignored, choices.Ignored...)
	at.mirror.SetsAside = choices.SetsAside
	if r, err = drive(route.AsService(ctx), at, r, time.Now().Add(patience+route.FreshFor)); err != nil {
		return Status{}, err
	}
	return m.status(ctx, r), nil
}

// drive tries a second time if the first hold was given up and there is time left. A new index or a task may have come just
// then, and the next attempt waits for it with writes going on. In place it keeps trying, since each hold adds to the clones.
func drive(ctx context.Context, at site, from route.Record, deadline time.Time) (route.Record, error) {
	d := &driver{site: at, id: rand.Text(), from: from, deadline: deadline}
	for attempt := 1; ; attempt++ {
		r, err := d.run(ctx)
		isReleased := !d.heldAt.IsZero() && r.Phase == route.Steady && r.Turn == from.Turn && !r.Ended
		isLast := (attempt > 1 && !r.InPlace()) || time.Until(deadline) < longestHold
		if err == nil || !isReleased || ctx.Err() != nil || isLast {
			return r, err
		}
		d = &driver{site: at, id: rand.Text(), from: r, deadline: deadline, complaint: d.complaint}
	}
}

// site is the clusters as the state machine meets them.
type site interface {
	// record returns the newest that is known. With fresh, it asks the cluster that served first.
	record(ctx context.Context, fresh bool) (route.Record, error)
	// look fills in the copy and the tasks.
	look(ctx context.Context, r route.Record, into *observation) error
	perform(ctx context.Context, r route.Record, a action, o observation) error
	replace(ctx context.Context, old, successor route.Record) error
}

// clock times a record's revisions and phases by this proxy's own clock.
type clock struct {
	last             route.Record
	revised, entered time.Time
}

func (c *clock) observe(r route.Record) observation {
	if r.Revision != c.last.Revision {
		c.revised = time.Now()
	}
	if r.Phase != c.last.Phase || r.Turn != c.last.Turn || c.entered.IsZero() {
		c.entered = time.Now()
	}
	c.last = r
	return observation{age: time.Since(c.revised), inPhase: time.Since(c.entered)}
}

// take carries a step out.
func take(ctx context.Context, at site, r route.Record, s step, o observation) error {
	if s.action != "" {
		if err := at.perform(ctx, r, s.action, o); err != nil {
			return err
		}
	}
	if s.successor != nil {
		return at.replace(ctx, r, *s.successor)
	}
	return nil
}

// driver leads one switch, from the record that its caller met.
type driver struct {
	site
	clock
	id   string
	from route.Record
	// deadline is that of the wait for the copy, and heldAt when writes were first held.
	deadline, heldAt time.Time
	announcedAt      time.Time
	quickestLook     time.Duration
	// sealed is the revision under which the action seal was last done.
	sealed int64
	// hasBegun is set once the record has named this driver, and mayHaveTurned once it has tried to turn the route.
	hasBegun, mayHaveTurned bool
	// failure is that of the last step.
	failure   error
	complaint string
}

// run returns the record once the route has turned.
func (d *driver) run(caller context.Context) (route.Record, error) {
	ctx := context.WithoutCancel(caller)
	for {
		r, err := d.record(ctx, d.failure != nil)
		d.hasBegun = d.hasBegun || r.Driver == d.id
		switch {
		case r.Turn == d.from.Turn+1 && r.InPlace():
			return d.finishInPlace(ctx, r)
		case r.Turn == d.from.Turn+1:
			return r, d.finish(ctx, r)
		case r.Ended || r.ID == "" || r.Turn != d.from.Turn || (r.MayTurn() && r.Driver != d.id):
			return r, d.refusal(route.ErrOvertaken.Error())
		case d.hasBegun && r.Driver != d.id:
			return r, d.refusal(cmp.Or(d.complaint, "this proxy was too slow, and another gave the switch up"))
		case time.Since(d.limit(r)) > givenUpAfter(r):
			return r, d.abandon(r, cmp.Or(err, d.failure))
		}
		s := d.advance(ctx, r, caller.Err() != nil)
		if s.isRefusal {
			return r, d.refusal(cmp.Or(d.complaint, "there was no answer in time"))
		}
		if d.failure == nil && s.action == announce {
			cluster.Sleep(ctx, route.FreshFor) // before which there is nothing to decide
		} else if d.failure != nil || (s.action == "" && s.successor == nil) {
			cluster.Sleep(ctx, pauseIn(r))
		}
	}
}

func pauseIn(r route.Record) time.Duration {
	if r.Holds() {
		return 10 * time.Millisecond
	}
	return 200 * time.Millisecond
}

// limit is when the wait in a record's phase is over.
func (d *driver) limit(r route.Record) time.Time {
	if !r.Holds() || r.IsRenaming() {
		return d.deadline
	}
	if d.heldAt.IsZero() {
		d.heldAt = time.Now()
	}
	return d.heldAt.Add(holdOf(r))
}

// advance looks, decides and takes one step.
func (d *driver) advance(ctx context.Context, r route.Record, hasCallerLeft bool) step {
	o := d.observe(r)
	o.isDriver = true
	o.hasSealed = d.sealed == r.Revision
	failure := d.failure
	if errors.Is(failure, route.ErrOvertaken) {
		failure = nil
	}
	needsLook := r.Phase == route.Steady || r.Phase == route.Preparing || r.Phase == route.Holding || o.hasSealed
	if needsLook && failure == nil {
		looking, cancel := context.WithDeadline(ctx, d.limit(r).Add(signEvery))
		began := time.Now()
		if failure = d.look(looking, r, &o); failure == nil {
			d.quickestLook = min(time.Since(began), cmp.Or(d.quickestLook, time.Since(began)))
		}
		cancel()
	}
	if failure != nil {
		o.failure = failure.Error()
		o.isHopeless = diag.HasCode(failure, diag.Conflict) || cluster.IsDenied(failure)
	}
	o.isOutOfTime = time.Now().After(d.limit(r)) || (hasCallerLeft && !r.Holds())
	o.timeLeft = time.Until(d.deadline)
	o.quickestLook = d.quickestLook
	o.announcedFor = -1
	if !d.announcedAt.IsZero() {
		o.announcedFor = time.Since(d.announcedAt)
	}

	s := next(r, o)
	if r.Phase != route.Releasing && (len(o.tasks) > 0 || !errors.Is(failure, context.DeadlineExceeded)) {
		d.complaint = cmp.Or(s.complaint, d.complaint)
	}
	if s.successor != nil && s.successor.MayTurn() {
		s.successor.Driver = d.id
	}
	d.mayHaveTurned = d.mayHaveTurned || (s.successor != nil && s.successor.Turn > r.Turn)
	acting, cancel := context.WithTimeout(ctx, d.timeFor(r))
	defer cancel()
	d.failure = take(acting, d.site, r, s, o)
	if d.failure == nil && s.action == seal {
		d.sealed = r.Revision
	}
	if d.failure == nil && s.action == announce {
		d.announcedAt = time.Now()
	}
	return s
}

// timeFor is how long one step may take.
func (d *driver) timeFor(r route.Record) time.Duration {
	return max(time.Until(d.limit(r)), longestHold)
}

// finish tells the cluster that serves now. Without that, it could not go on alone.
func (d *driver) finish(ctx context.Context, r route.Record) error {
	ctx, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	if err := d.perform(ctx, r, announce, observation{}); err != nil {
		return diag.New(diag.Unavailable, "[%s] is switched to %s, but keep %s running until that has the move's record: %v",
			r.Index, r.Serving(), r.Copying(), err)
	}
	return nil
}

// finishInPlace returns once the copies have the names. Any proxy sees to that if this one cannot.
func (d *driver) finishInPlace(ctx context.Context, r route.Record) (route.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, DefaultPatience)
	defer cancel()
	for turn := r.Turn; r.IsRenaming() && r.Turn == turn; {
		o := observation{isDriver: true}
		err := take(ctx, d.site, r, next(r, o), o)
		if err != nil && !cluster.Sleep(ctx, 100*time.Millisecond) {
			return r, diag.New(diag.Unavailable,
				"[%s] is switched, but its writes fail until the new indices have the names, which the proxies keep trying: %v", r.Index, err)
		}
		r, _ = d.record(ctx, err != nil) // it is what is known
	}
	return r, nil
}

func (d *driver) refusal(reason string) error {
	if d.from.InPlace() {
		return conflict("[%s] stays as it is: %s", d.from.Index, reason)
	}
	return conflict("[%s] stays on %s: %s", d.from.Index, d.from.Serving(), reason)
}

// abandon leaves a switch whose record cannot be changed to whichever proxy can.
func (d *driver) abandon(r route.Record, cause error) error {
	if r.Phase == route.Sealed && d.mayHaveTurned {
		return diag.New(diag.Unavailable, "[%s] may or may not be switched, which the move's status will show: %v", r.Index, cause)
	}
	if cause == nil {
		return d.refusal(cmp.Or(d.complaint, "there was no answer in time"))
	}
	return d.refusal(fmt.Sprint(cause))
}

func conflict(format string, args ...any) error { return diag.New(diag.Conflict, format, args...) }
