package mirror

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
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

// look is how far each part had to be copied in one round.
type look struct {
	at    time.Time
	heads map[*part][]int64
}

// noteProgress moves asOf up to the last round whose writes are all copied, so that a copy
// which works off a backlog shows how far behind it is, and not for how long it has been.
func (u *unit) noteProgress(began time.Time, tasks []task) {
	const mostLooks = 256
	now := look{began, map[*part][]int64{}}
	for _, t := range tasks {
		if !t.isReady() {
			return
		}
		now.heads[u.parts[t.name]] = t.state.Heads
	}
	if len(u.looks) == mostLooks {
		u.looks = slices.Delete(u.looks, mostLooks/2, mostLooks/2+1)
	}
	u.looks = append(u.looks, now)
	isCopied := func(l look) bool {
		for p := range now.heads {
			if heads, known := l.heads[p]; !known || !p.wasWholeAt(heads) {
				return false
			}
		}
		return true
	}
	for i, l := range slices.Backward(u.looks) {
		if isCopied(l) {
			u.asOf = l.at
			u.looks = u.looks[i+1:]
			return
		}
	}
}

func (u *unit) close() {
	for _, p := range u.parts {
		p.Close()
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
			last := u.inherited.Indices[t.name]
			if p != nil {
				last = p.report()
			}
			p = newPart(r, t.pair, t.shards, last)
			u.inherited = u.inherited.touched(t.name) // for a part that replaces this one
		}
		p.pair = t.pair
		p.isNewest = i+1 == len(tasks) || tasks[i+1].copied == nil
		parts[t.name] = p
		p.account()
		isBehind = isBehind || p.isBehind()
	}
	for name, p := range u.parts {
		if parts[name] != p {
			p.Close()
		}
	}
	u.parts = parts
	return isBehind
}

// catchUp copies the indices in their order.
func (u *unit) catchUp(ctx context.Context, r *runner, lease changefeed.Lease, this *round, tasks []task) error {
	for i, t := range tasks {
		p := u.parts[t.name]
		switch {
		case t.copied == nil && i > 0 && !u.parts[tasks[i-1].name].hasAllDocuments():
			return nil
		case t.copied == nil:
			return u.rollOver(ctx, r, this, t)
		case !t.isReady():
			return nil // a shard is starting, on one side or the other
		case !p.isBehind():
		case t.copied.blocks.refusesWrites(): // the next round takes its final pipeline off
			return r.liftBlocks(ctx, t.name)
		default:
			if err := p.catchUp(ctx, lease, this); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	u.rolledAt = time.Time{}
	return nil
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
		itsName := stream.Get("data_streams.0.indices|@reverse|0.index_name").Str
		newest, _ := indexname.Generation(t.original.stream, itsName)
		if err != nil || newest == "" || newest == t.name {
			u.rolledAt = time.Time{}
			return err
		} else if newest > t.name {
			return conflict("the copy of the data stream [%s] has rolled over past [%s]; delete it on %s",
				t.original.stream, t.name, r.record.Copying())
		}
		err = r.withTemplateOf(ctx, t.name, func() error {
			if err := r.confirm(ctx); err != nil {
				return err
			}
			return send(ctx, r.to, http.MethodPost, dsl.Object{}, t.original.stream, "_rollover")
		})
		if err != nil {
			return err
		}
		if u.parts[newest] != nil {
			continue
		}
		// The serving side has dropped this generation.
		if states, err := catalog.States(ctx, r.to, itsName); err != nil {
			return err
		} else if heads := states[itsName].Heads; len(heads) > 0 && slices.Max(heads) < 0 {
			if err := send(ctx, r.to, http.MethodDelete, nil, itsName); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *unit) report() report {
	indices := map[string]progress{}
	for name, p := range u.parts {
		indices[name] = p.report()
	}
	return report{Indices: indices, AsOf: u.asOf}
}
