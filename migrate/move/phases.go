package move

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

// These times decide only when a switch goes on or is given up. With any others it would lose no write either.
const (
	// DefaultPatience is how long a switch waits for the copy to come close, with writes going on.
	DefaultPatience = 30 * time.Second
	// LongestPatience bounds that.
	LongestPatience = 10 * time.Minute
	// longestHold is how long a switch may wait for the copy with writes held.
	longestHold = 5 * time.Second
	// In place, the cluster changes its state some nine times meanwhile, and a busy one takes a second for each.
	longestHoldInPlace = 15 * time.Second

	// The driver of a switch stores the record again after signEvery. The others give the switch up once a hold would be over.
	signEvery = 2 * time.Second

	// longestDelay is the most by which a write is slowed, so that the copy gains on the writers.
	longestDelay = 400 * time.Millisecond

	// The old side stays blocked until no proxy has asked for that for quietFor, and at most for longestBlock.
	quietFor     = 1500 * time.Millisecond
	longestBlock = 30 * time.Second
)

func holdOf(r route.Record) time.Duration {
	if r.InPlace() && r.Holds() {
		return longestHoldInPlace
	}
	return longestHold
}

func givenUpAfter(r route.Record) time.Duration { return holdOf(r) + time.Second }

// observation is what a proxy has found out since it learned of a record.
type observation struct {
	// isDriver is set for the proxy whose caller waits for the switch.
	isDriver bool
	// age is how long the proxy has known this revision, and inPhase this phase.
	age, inPhase time.Duration
	// hasLateWrites is set while it has writes under way that it routed before the last switch.
	hasLateWrites bool

	// The rest is for the driver alone.
	isOutOfTime bool
	// timeLeft is how much longer the caller would wait for the copy.
	timeLeft time.Duration
	// announcedFor is how long both clusters have shown the switch, and is negative until they do.
	announcedFor time.Duration
	// hasSealed is set if the action seal was done under this revision, before the copy was looked at.
	hasSealed bool
	copy      mirror.Standing
	// quickestLook is the least time that a look at the copy has taken.
	quickestLook time.Duration
	// tasks describes those on the serving side that may write to the move's indices.
	tasks []string
	// snapshot names one that is being taken of them, while which a switch in place could not replace them.
	snapshot string
	// failure is why the driver could not look, or do the last step. isHopeless means that trying again will not help.
	failure    string
	isHopeless bool
}

// action is a step's effect on the clusters, apart from the record. Each may be repeated.
type action string

const (
	prepare  action = "prepare"
	announce action = "announce"
	block    action = "block"
	seal     action = "seal"
	unblock  action = "unblock"
	rename   action = "rename"
)

// step is what to do next. The zero step is to wait.
type step struct {
	action action
	// successor, if set, replaces the record once the action has succeeded.
	successor *route.Record
	// complaint says what the switch waits for, or why it is given up.
	complaint string
	// isRefusal ends a switch that has not begun.
	isRefusal bool
}

// next is the state machine of a move.
func next(r route.Record, o observation) step {
	switch {
	case r.Ended || r.Phase == route.Starting:
		return step{}
	case r.Phase == route.Releasing:
		return whileReleasing(r, o)
	case r.IsRenaming() && (o.isDriver || o.age > time.Second):
		return step{action: rename, successor: in(route.Steady, r), complaint: "the last switch is not over yet"}
	case r.IsRenaming():
		return step{}
	case r.Phase == route.Switched:
		return whileSwitched(r, o)
	case r.Phase == route.Steady && r.BlockedOn != "":
		return step{action: unblock, successor: in(route.Steady, r), complaint: "the last switch has left a write block"}
	case !o.isDriver && r.MayTurn() && o.age > givenUpAfter(r):
		return step{successor: in(route.Releasing, r)}
	case !o.isDriver:
		return step{}
	case r.Phase == route.Steady:
		return whileSteady(r, o)
	case r.Phase == route.Preparing:
		return whilePreparing(r, o)
	case r.Phase == route.Holding:
		return whileHolding(r, o)
	}
	return whileSealed(r, o)
}

// in returns a record in another phase, without what belongs to the last.
func in(phase route.Phase, r route.Record) *route.Record {
	r.Phase = phase
	r.Delay = 0
	r.Seal = ""
	if phase == route.Steady {
		r.Driver = ""
		r.Blocked = nil
		r.BlockedOn = ""
	}
	return &r
}

// withAliases is in, for a phase in which proxies must know the names by which writes reach the indices.
func withAliases(phase route.Phase, r route.Record, o observation) *route.Record {
	r.Aliases = o.copy.Aliases
	return in(phase, r)
}

// obstacle says what keeps a switch from going on, however close the copy is.
func (o observation) obstacle() string {
	if len(o.tasks) > 0 {
		return fmt.Sprintf("a task is still writing to the indices: %s; wait for it, or cancel it", o.tasks[0])
	}
	if o.snapshot != "" {
		return fmt.Sprintf("the snapshot [%s] is being taken of the indices; wait for it", o.snapshot)
	}
	return cmp.Or(o.failure, o.copy.Problem)
}

func (o observation) mustGiveUp() bool { return o.isOutOfTime || o.isHopeless || o.copy.HasFailed }

func (o observation) behind() string {
	return fmt.Sprintf("the copy is still %d operations behind", o.copy.Operations)
}

func whileSteady(r route.Record, o observation) step {
	// Writes are slowed only if that may bring the copy close in time.
	reach := max(o.timeLeft, time.Second)
	if r.DocumentsPerSecond > 0 { // slower writers would only make up for the throttle
		reach = time.Second
	}
	complaint := o.obstacle()
	if complaint == "" && (!o.copy.IsFilled || o.copy.Lag > reach) {
		complaint = o.behind()
	}
	if complaint != "" || o.mustGiveUp() {
		return step{complaint: complaint, isRefusal: o.mustGiveUp()}
	}
	return step{action: prepare, successor: withAliases(route.Preparing, r, o)}
}

func whilePreparing(r route.Record, o observation) step {
	// Writes are held for about as long as the copy is behind. Before a distant cluster it is always
	// behind by the requests of a round, which are those of several looks.
	closeEnough := min(300*time.Millisecond+6*o.quickestLook+o.inPhase/10, longestHold/2)
	complaint := o.obstacle()
	if complaint == "" && o.copy.Lag > closeEnough {
		complaint = o.behind()
	}
	switch {
	case o.mustGiveUp():
		return step{successor: in(route.Releasing, r), complaint: complaint}
	case o.announcedFor < 0 && o.failure == "":
		return step{action: announce}
	case complaint == "" && o.announcedFor >= route.FreshFor:
		return step{successor: withAliases(route.Holding, r, o)}
	case o.age > signEvery:
		again := in(route.Preparing, r)
		if o.obstacle() == "" && r.DocumentsPerSecond == 0 {
			again.Delay = min(o.copy.Lag/4, longestDelay)
		}
		return step{successor: again, complaint: complaint}
	}
	return step{complaint: complaint}
}

func whileHolding(r route.Record, o observation) step {
	complaint := cmp.Or(o.obstacle(), o.copy.Difference)
	switch {
	case o.mustGiveUp() || len(o.tasks) > 0 || o.snapshot != "":
		return step{successor: in(route.Releasing, r), complaint: complaint}
	case o.failure == "" && len(o.copy.Writable) > 0 && r.InPlace():
		return step{action: block, complaint: "the indices were not all blocked and cloned in time; switch again, with a longer timeout"}
	case o.failure == "" && len(o.copy.Writable) > 0:
		return step{action: block, complaint: "new indices keep coming"}
	case complaint != "":
		return step{complaint: complaint}
	}
	return step{successor: withAliases(route.Sealed, r, o)}
}

// whileSealed turns the route only on a look that began after the record was sealed and the copy shut.
func whileSealed(r route.Record, o observation) step {
	complaint := cmp.Or(o.obstacle(), o.copy.Difference)
	if o.hasSealed && complaint == "" && (len(o.copy.Writable) > 0 || !slices.Equal(o.copy.Aliases, r.Aliases)) {
		complaint = "new indices or aliases keep coming"
	}
	switch {
	case o.hasSealed && complaint == "":
		turned := in(route.Switched, r)
		turned.Turn++
		turned.Seal = o.copy.Fingerprint
		return step{successor: turned}
	case complaint != "" && o.mustGiveUp():
		return step{successor: in(route.Releasing, r), complaint: complaint}
	case complaint != "":
		return step{successor: in(route.Holding, r), complaint: complaint}
	}
	return step{action: seal}
}

func whileSwitched(r route.Record, o observation) step {
	wait := step{complaint: "the last switch is not over yet", isRefusal: o.isOutOfTime}
	switch isNeeded := o.hasLateWrites && o.inPhase < longestBlock; {
	case isNeeded && o.age > quietFor/4:
		wait.successor = &r
	case !isNeeded && o.age > quietFor:
		wait.successor = in(route.Steady, r)
	}
	return wait
}

func whileReleasing(r route.Record, o observation) step {
	switch {
	case o.age > givenUpAfter(r) && r.BlockedOn == "": // writes to the other indices go on, and the block is lifted when it can be
		return step{successor: in(route.Steady, r)}
	case o.isDriver || o.age > time.Second:
		return step{action: unblock, successor: in(route.Steady, r)}
	}
	return step{}
}
