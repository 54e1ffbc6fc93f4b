package move

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
)

const (
	// DefaultPatience is how long a switch waits for the copy to come close, with writes going on.
	DefaultPatience = 30 * time.Second
	// LongestPatience bounds that, since the other proxies end a switch that takes longer.
	LongestPatience = 10 * time.Minute
	closeEnough     = time.Second
	longestHold     = 5 * time.Second
	// blockOutlasts keeps the old side closed for the writes that were routed just before a switch.
	blockOutlasts = time.Second
)

// Switch makes the move's To serve the indices, or with back its From.
//
// A write block on the serving side is the fence: no write passes it, whichever proxy sent
// it, and a proxy sends a blocked write again once the route is settled.
func (m *Manager) Switch(ctx context.Context, name string, back bool, patience time.Duration) (Status, error) {
	r, err := m.managed(ctx, name, false)
	if err != nil {
		return Status{}, err
	}
	if (r.Serving() == r.From) == back {
		return m.status(ctx, r), nil
	}
	if r.Phase != "" {
		return Status{}, conflict("a switch of [%s] is under way", name)
	}
	s := &switching{Manager: m, record: r, mirror: m.newMirror(r)}
	waiting, cancel := context.WithTimeout(asService(ctx), patience+trustedFor)
	defer cancel()
	if err = s.prepare(waiting); err == nil {
		held, cancel := context.WithTimeout(context.WithoutCancel(waiting), longestHold)
		defer cancel()
		err = s.flip(held)
	}
	if err != nil {
		// A write of the record may have been carried out without an answer.
		if s.record = m.release(context.WithoutCancel(waiting), s.record); s.record.Turn == r.Turn {
			return Status{}, conflict("[%s] stays on %s: %v", r.Index, r.Serving(), err)
		}
	}
	return m.status(ctx, s.record), nil
}

type switching struct {
	*Manager
	record Record
	mirror *mirror
	pairs  []*pair
	// tombstonesCopied is the first sequence number that copyTombstones has not read.
	tombstonesCopied int64
}

func (s *switching) set(ctx context.Context, edit func(*Record)) (err error) {
	s.record, err = s.change(ctx, s.record, edit)
	return err
}

// await repeats a check until it passes or fails for good. At the deadline its last complaint is the error.
func await(ctx context.Context, pause time.Duration, check func() (complaint string, err error)) error {
	for last := "there was no answer in time"; ; {
		complaint, err := check()
		switch {
		case err == nil && complaint == "":
			return nil
		case ctx.Err() != nil:
			return errors.New(last)
		case diag.HasCode(err, diag.Conflict) || errors.Is(err, errOvertaken):
			return err
		case err != nil:
			complaint = err.Error()
		}
		last = complaint
		if !cluster.Sleep(ctx, pause) {
			return errors.New(last)
		}
	}
}

// prepare returns when the copy is close behind, and every proxy looks at the record before each request.
func (s *switching) prepare(ctx context.Context) error {
	var announced time.Time
	return await(ctx, 10*hurry, func() (complaint string, err error) {
		if s.record.Phase == "" {
			now, ok := s.Latest().find(func(r Record) bool { return r.ID == s.record.ID && r.Turn == s.record.Turn && r.Phase == "" })
			if !ok {
				return "", errOvertaken
			}
			s.record = now
		}
		if s.pairs, err = s.mirror.pairs(ctx, false); err != nil {
			return "", err
		}
		shared, err := s.mirror.work.Read(ctx)
		if err != nil {
			return "", err
		}
		if problem, failed := shared.problem(); failed {
			return "", conflict("%s", problem)
		} else if problem != "" {
			return problem, nil
		}
		if behind, lag, isFilled := standing(shared, s.record, s.pairs); !isFilled || lag > closeEnough || s.record.BlockedOn != "" {
			return fmt.Sprintf("the copy is still %d operations behind", behind), nil
		}
		if announced.IsZero() {
			if err := checkAliases(ctx, s.mirror.from, s.mirror.originals); err != nil {
				return "", err
			}
			if err := s.copyTombstones(ctx); err != nil {
				return "", err
			}
			if err := s.set(ctx, func(r *Record) { r.Phase, r.SwitchedBy = preparing, s.id }); err != nil {
				return "", err
			}
			announced = time.Now()
		}
		if time.Since(announced) < trustedFor || !s.allSaw(shared) {
			return "a proxy that copies does not answer", nil
		}
		return "", nil
	})
}

func (s *switching) allSaw(shared *work) bool {
	for _, one := range shared.Workers {
		if one.Saw < s.record.Revision {
			return false
		}
	}
	return true
}

func (s *switching) flip(ctx context.Context) error {
	if err := s.block(ctx); err != nil {
		return err
	}
	err := await(ctx, hurry, func() (complaint string, err error) {
		shared, err := s.mirror.work.Read(ctx)
		if err != nil {
			return "", err
		}
		if s.pairs, err = s.mirror.pairs(ctx, true); err != nil {
			return "", err
		}
		if len(s.open()) > 0 {
			return "new indices keep coming", s.block(ctx)
		}
		if problem, _ := shared.problem(); problem != "" {
			return problem, nil
		}
		if !s.allSaw(shared) || !s.isDrained(shared) {
			return fmt.Sprintf("the copy did not catch up in the %s for which writes may be held", longestHold), nil
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	if err := s.compareCounts(ctx); err != nil {
		return err
	}
	if err := s.mirror.handOver(ctx, s.pairs, s.record.Blocked); err != nil {
		return err
	}
	if err := s.copyTombstones(ctx); err != nil {
		return err
	}
	if err := s.set(ctx, func(r *Record) { r.Turn, r.Phase, r.Aliases = r.Turn+1, "", aliasesOf(s.mirror.originals) }); err != nil {
		return err
	}
	return s.copyTombstones(ctx) // of the writes that were held
}

func (s *switching) open() (names []string) {
	for _, p := range s.pairs {
		if !p.original.blocked {
			names = append(names, p.name)
		}
	}
	return names
}

// block returns when the writes under way have ended. It is noted first, so that any proxy can undo it.
func (s *switching) block(ctx context.Context) error {
	names := s.open()
	err := s.set(ctx, func(r *Record) {
		r.Phase, r.BlockedOn, r.Blocked = holding, r.Serving(), slices.Concat(r.Blocked, names)
	})
	// A data stream takes only the setting, which does not wait for writes. One that slips through is reported as a stray.
	var backing []string
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if s.mirror.originals[name].stream != "" {
			backing = append(backing, name)
		}
		return s.mirror.originals[name].stream != ""
	})
	for _, list := range expressions(backing) {
		if err == nil {
			err = send(ctx, s.mirror.from, http.MethodPut, dsl.Object{writeBlock: true}, list, "_settings")
			cluster.Sleep(ctx, 10*hurry)
		}
	}
	for _, list := range expressions(names) {
		if err != nil {
			break
		}
		var reply string
		reply, err = s.mirror.from.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(list, "_block", "write")})
		if err == nil && (!gjson.Get(reply, "acknowledged").Bool() || gjson.Get(reply, "indices.#(blocked!=true)").Exists()) {
			err = fmt.Errorf("writes could not be blocked: %s", reply)
		}
	}
	return err
}

// isDrained reports whether every operation is copied, and nothing else has reached the copy.
func (s *switching) isDrained(shared *work) bool {
	for _, p := range s.pairs {
		for shard, head := range p.state.Heads {
			_, at, ok := shared.reached(p, shard)
			if !ok || !at.Exact || at.Done[shard] != head {
				return false
			}
			for shardOfCopy, mark := range at.Marks {
				if p.stateOfCopy.Heads[shardOfCopy] != mark {
					return false
				}
			}
		}
		if !p.isReady() {
			return false
		}
	}
	return true
}

// compareCounts is a last check that does not rest on the proxies' reports. It also makes the copy searchable.
func (s *switching) compareCounts(ctx context.Context) error {
	var refreshes errgroup.Group
	for _, c := range []*cluster.Cluster{s.mirror.from, s.mirror.to} {
		refreshes.Go(func() error {
			_, err := c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(s.record.Index, "_refresh"), Query: skipMissing})
			return err
		})
	}
	if err := refreshes.Wait(); err != nil {
		return err
	}
	states, _, err := s.mirror.look(ctx)
	if err != nil {
		return err
	}
	for name, state := range states[0] {
		if copied := states[1][name].Documents; copied != state.Documents {
			return fmt.Errorf("[%s] has %d documents and its copy %d; delete the move and start it again, which repairs the copy", name, state.Documents, copied)
		}
	}
	return nil
}

var skipMissing = url.Values{"ignore_unavailable": {"true"}}

// release gives up the switch that r is in, and returns the record as it is then. If it fails, tidy tries again.
func (m *Manager) release(ctx context.Context, r Record) Record {
	ctx, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	now, ok := m.Latest().find(func(now Record) bool { return now.ID == r.ID })
	if !ok {
		return r
	}
	if r.Phase == "" || now.Phase == "" || now.Revision > r.Revision+1 {
		return now
	}
	now, err := m.change(ctx, now, func(r *Record) { r.Phase = releasing })
	if now.Phase == releasing {
		now, err = m.unblock(ctx, now)
	}
	if err != nil && !errors.Is(err, errOvertaken) {
		slog.Warn("a switch could not be undone yet", "move", r.Name, "error", err.Error())
	}
	return now
}

func (m *Manager) unblock(ctx context.Context, r Record) (Record, error) {
	for _, list := range expressions(r.Blocked) {
		_, err := m.clusters[r.BlockedOn].Do(ctx, cluster.Request{
			Method: http.MethodPut, Path: cluster.Path(list, "_settings"), Query: skipMissing, Body: dsl.Object{writeBlock: nil},
		})
		if err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return r, err
		}
	}
	return m.change(ctx, r, func(r *Record) { r.Phase, r.Blocked, r.BlockedOn = "", nil, "" })
}

// tidy opens the old side after a switch, and ends a switch whose proxy has died.
func (r *runner) tidy(ctx context.Context) {
	limits := map[string]time.Duration{"": blockOutlasts, preparing: LongestPatience + longestHold, holding: longestHold + 2*time.Second, releasing: time.Second}
	var last Record
	for since := time.Now(); cluster.Sleep(ctx, 10*hurry); {
		now, ok := r.current()
		limit := limits[now.Phase]
		if ok && now.Phase == preparing && r.isGone(now.SwitchedBy) {
			limit = 2 * beatEvery
		}
		switch {
		case now.Revision != last.Revision:
			last, since = now, time.Now()
		case !ok || time.Since(since) < limit:
		case now.Phase != "":
			r.manager.release(ctx, now)
		case now.BlockedOn != "":
			_, _ = r.manager.unblock(ctx, now) // it is tried again
		}
	}
}

func (r *runner) isGone(id string) bool {
	r.beating.Lock()
	defer r.beating.Unlock()
	last, seen := r.silences[id]
	return !seen || time.Since(last.since) > lease
}
