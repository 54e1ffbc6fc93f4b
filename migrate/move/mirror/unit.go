package mirror

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// unit is what one proxy copies alone: a shard, an index whose copy has other shards, or a data stream.
type unit struct {
	// inherited is what its last owner reported.
	inherited report
	parts     map[string]*part
	asOf      time.Time
	// looks are the rounds since then, oldest first.
	looks []look
	// rolledAt is when the serving stream was first seen to be ahead of its copy.
	rolledAt time.Time
}

// look is how far each feed had to be read in one round.
type look struct {
	at     time.Time
	limits map[*feed]int64
}

// noteProgress moves asOf up to the last round whose writes are all copied, so that a copy
// which works off a backlog shows how far behind it is, and not for how long it has been.
func (u *unit) noteProgress(began time.Time, isWhole bool) {
	if isWhole {
		u.asOf, u.looks = began, nil
		return
	}
	now := look{began, map[*feed]int64{}}
	for _, p := range u.parts {
		for _, f := range p.feeds {
			if u.asOf.IsZero() || f.hasGaps || p.needsSweep || !u.rolledAt.IsZero() { // deletes, or whole indices, are still to come
				return
			}
			now.limits[f] = p.limit(f)
		}
	}
	isCopied := func(l look) bool {
		for f := range now.limits {
			if limit, known := l.limits[f]; !known || f.done < limit {
				return false
			}
		}
		return len(now.limits) > 0
	}
	for u.looks = append(u.looks, now); len(u.looks) > 1 && isCopied(u.looks[0]); u.looks = u.looks[1:] {
		u.asOf = u.looks[0].at
	}
}

// task is a unit's share of a pair.
type task struct {
	*pair
	shards []int
}

func tasksOf(pairs []*pair) map[string][]task {
	tasks := map[string][]task{}
	for _, p := range pairs {
		var all []int
		for shard := range int(p.original.layout[0]) {
			all = append(all, shard)
			if p.isSplit() {
				tasks[p.unitOf(shard)] = []task{{p, []int{shard}}}
			}
		}
		if !p.isSplit() {
			tasks[p.unitOf(0)] = append(tasks[p.unitOf(0)], task{p, all})
		}
	}
	return tasks
}

// prepare takes in where the shards stand, and reports whether there is anything to do.
func (u *unit) prepare(r *runner, tasks []task) (isBehind bool) {
	parts := map[string]*part{}
	for i, t := range tasks {
		p := u.parts[t.name]
		if !t.isReady() {
			isBehind = true
			if p != nil {
				parts[t.name] = p
			}
			continue
		}
		if p == nil || p.startedIn != t.history() {
			p = newPart(r, t.pair, t.shards, u.inherited.Indices[t.name])
			u.inherited = u.inherited.touched(t.name) // for a part that replaces this one
		}
		p.pair, p.isNewest, parts[t.name] = t.pair, i+1 == len(tasks) || tasks[i+1].copied == nil, p
		p.account()
		isBehind = isBehind || p.isBehind()
	}
	u.parts = parts
	return isBehind
}

// catchUp reports whether the unit is whole as of the round's start.
func (u *unit) catchUp(ctx context.Context, r *runner, this *round, tasks []task) (bool, error) {
	for _, t := range tasks {
		if t.copied == nil {
			return false, u.rollOver(ctx, r, this, t)
		} else if !t.isReady() {
			return false, nil // a shard is starting, on one side or the other
		}
		if p := u.parts[t.name]; p.isBehind() {
			if t.copied.blocks.refusesWrites() { // the next round takes its final pipeline off
				return false, r.liftBlocks(ctx, t.name)
			}
			err := this.refresh(ctx, r.from, t.name)
			if err == nil {
				err = p.catchUp(ctx, this.deadline)
			}
			if errors.Is(err, errTimeIsUp) {
				return false, nil
			} else if err != nil {
				return false, fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	u.rolledAt = time.Time{}
	return true, nil
}

// rollOver brings the copy of a data stream to a backing index, once the earlier ones are whole.
func (u *unit) rollOver(ctx context.Context, r *runner, this *round, t task) error {
	// Writes that were on their way to the last index get this long to arrive.
	const grace = 400 * time.Millisecond
	if u.rolledAt.IsZero() {
		u.rolledAt = time.Now()
	}
	for this.began.Sub(u.rolledAt) > grace {
		stream, err := get(ctx, r.to, cluster.Path("_data_stream", t.original.stream))
		newest := stream.Get("data_streams.0.indices|@reverse|0.index_name").Str
		if err != nil || newest == "" || newest == t.name {
			u.rolledAt = time.Time{}
			return err
		} else if newest > t.name {
			return conflict("the copy of the data stream [%s] has rolled over past [%s]; delete it on %s", t.original.stream, t.name, r.record.Copying())
		}
		if err := r.admit(ctx, 0); err != nil {
			return err
		}
		if err := send(ctx, r.to, http.MethodPost, dsl.Object{}, t.original.stream, "_rollover"); err != nil {
			return err
		}
		if u.parts[newest] != nil {
			continue
		}
		// The serving side has dropped this generation.
		if keys, _, err := sample(ctx, r.to, newest, 1); err != nil {
			return err
		} else if len(keys) == 0 {
			if err := send(ctx, r.to, http.MethodDelete, nil, newest); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *unit) report(owner string) report {
	indices := map[string]progress{}
	for name, p := range u.parts {
		indices[name] = p.progress()
	}
	return report{Owner: owner, Indices: indices, AsOf: u.asOf}
}
