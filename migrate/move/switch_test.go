package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

var twoClusters = route.Spec{From: "old", To: "new"}

func TestNext(t *testing.T) {
	whole := mirror.Standing{IsFilled: true}
	behind := mirror.Standing{IsFilled: true, Lag: 3 * time.Second, Difference: "behind"}
	writable := mirror.Standing{IsFilled: true, Writable: []string{"a"}}
	for _, c := range []struct {
		name  string
		phase route.Phase
		seen  observation
		want  string
	}{
		{"a copy that is not filled", route.Steady, observation{isDriver: true}, "wait"},
		{"a copy within reach", route.Steady, observation{isDriver: true, copy: behind, timeLeft: time.Minute}, "prepare preparing"},
		{"a copy out of reach", route.Steady, observation{isDriver: true, copy: behind, timeLeft: time.Second}, "wait"},
		{"a task", route.Steady, observation{isDriver: true, copy: whole, tasks: []string{"t"}}, "wait"},
		{"a long task", route.Steady, observation{isDriver: true, copy: whole, tasks: []string{"t"}, isOutOfTime: true}, "refuse"},
		{"not announced", route.Preparing, observation{isDriver: true, copy: whole, announcedFor: -1}, "announce"},
		{"just announced", route.Preparing, observation{isDriver: true, copy: whole}, "wait"},
		{"announced", route.Preparing, observation{isDriver: true, copy: whole, announcedFor: time.Second}, "holding"},
		{"writers outrun the copy", route.Preparing, observation{isDriver: true, copy: behind, age: 3 * time.Second}, "preparing 400ms"},
		{"an index takes writes", route.Holding, observation{isDriver: true, copy: writable}, "block"},
		{"a task has begun", route.Holding, observation{isDriver: true, copy: whole, tasks: []string{"t"}}, "releasing"},
		{"the copy is behind", route.Holding, observation{isDriver: true, copy: behind}, "wait"},
		{"the copy is whole", route.Holding, observation{isDriver: true, copy: whole}, "sealed"},
		{"a look from before the seal", route.Sealed, observation{isDriver: true, copy: whole}, "seal"},
		{"a write has slipped in", route.Sealed, observation{isDriver: true, hasSealed: true, copy: behind}, "holding"},
		{"a new index", route.Sealed, observation{isDriver: true, hasSealed: true, copy: writable}, "holding"},
		{"a look that failed", route.Sealed, observation{isDriver: true, hasSealed: true, failure: "x", isOutOfTime: true}, "releasing"},
		{"all is alike", route.Sealed, observation{isDriver: true, hasSealed: true, copy: whole}, "switched"},
		{"only the driver turns", route.Sealed, observation{hasSealed: true, copy: whole}, "wait"},
		{"a silent driver", route.Sealed, observation{age: time.Minute}, "releasing"},
		{"late writes", route.Switched, observation{hasLateWrites: true, age: 2 * time.Second}, "switched"},
		{"no late writes", route.Switched, observation{age: 2 * time.Second}, "steady"},
		{"given up", route.Releasing, observation{isDriver: true}, "unblock steady"},
	} {
		if got := describe(next(route.Record{Spec: twoClusters, Phase: c.phase}, c.seen)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func describe(s step) string {
	words := []string{string(s.action)}
	switch {
	case s.isRefusal:
		return "refuse"
	case s.successor == nil && s.action == "":
		return "wait"
	case s.successor == nil:
	case s.successor.Phase == route.Steady:
		words = append(words, "steady")
	case s.successor.Delay > 0:
		words = append(words, string(s.successor.Phase), s.successor.Delay.String())
	default:
		words = append(words, string(s.successor.Phase))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// failingSite fails all calls for a while from one on, before or after their effect.
type failingSite struct {
	stored, known route.Record
	isBlocked     bool
	done          []string

	calls, firstFailure int
	lasts               time.Duration
	failsUntil          time.Time
	hasEffect           bool
}

func (f *failingSite) call(name string, effect func() error) error {
	time.Sleep(10 * time.Millisecond)
	f.calls++
	if f.calls == f.firstFailure {
		f.failsUntil = time.Now().Add(f.lasts)
	}
	if !time.Now().Before(f.failsUntil) {
		f.done = append(f.done, name)
		return effect()
	}
	if f.hasEffect {
		known := f.known
		_ = effect()
		f.known = known
	}
	return errors.New("the network is down")
}

func (f *failingSite) record(_ context.Context, fresh bool) (_ route.Record, err error) {
	if fresh {
		err = f.call("read", func() error {
			f.known = f.stored
			return nil
		})
	}
	return f.known, err
}

func (f *failingSite) look(_ context.Context, r route.Record, into *observation) error {
	return f.call(fmt.Sprint("look ", r.Revision), func() error {
		into.copy.IsFilled = true
		if !f.isBlocked {
			into.copy.Writable = []string{"a"}
		}
		return nil
	})
}

func (f *failingSite) perform(_ context.Context, r route.Record, a action, _ observation) error {
	return f.call(fmt.Sprint(a, " ", r.Revision), func() error {
		f.isBlocked = a == block || (f.isBlocked && a != unblock)
		return nil
	})
}

func (f *failingSite) replace(_ context.Context, old, successor route.Record) error {
	return f.call("store", func() error {
		if old.Revision != f.stored.Revision {
			f.known = f.stored
			return route.ErrOvertaken
		}
		successor.Revision++
		f.stored = successor
		f.known = successor
		return nil
	})
}

func TestSwitchFailsAtEveryStep(t *testing.T) {
	const forGood = time.Hour
	for first := 1; first < 25; first++ {
		for _, lasts := range []time.Duration{time.Millisecond, 50 * time.Millisecond, longestHold + time.Second, forGood} {
			for _, hasEffect := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) {
					r := route.Record{Spec: twoClusters, ID: "id", Revision: 2}
					f := &failingSite{stored: r, known: r, firstFailure: first, lasts: lasts, hasEffect: hasEffect}
					_, err := drive(t.Context(), f, r, time.Now().Add(DefaultPatience))
					if wrong := f.judge(err, lasts == forGood); wrong != "" {
						t.Errorf("failures for %s from call %d, with effect %t: %s: %v, after %v",
							lasts, first, hasEffect, wrong, err, f.done)
					}
				})
			}
		}
	}
}

func (f *failingSite) judge(err error, mayFail bool) string {
	hasTurned := f.stored.Turn == 1
	sealedAt := slices.Index(f.done, fmt.Sprint("seal ", f.stored.Revision-1))
	switch {
	case err == nil && !hasTurned:
		return "it tells of a switch that was not made"
	case diag.HasCode(err, diag.Conflict) && hasTurned:
		return "it denies a switch that was made"
	case hasTurned && (sealedAt < 0 || !slices.Contains(f.done[sealedAt:], fmt.Sprint("look ", f.stored.Revision-1))):
		return "it has turned without a look after the seal"
	case !mayFail && !hasTurned:
		return "it has not got over a short failure"
	case err != nil && !strings.Contains(err.Error(), "the network is down"):
		return "the cause is dropped"
	}
	return ""
}
