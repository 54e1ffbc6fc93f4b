package gaps

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"
)

// lookAt looks at the pending numbers of some shards, newest first, and keeps each step.
func (p *prover) lookAt(ctx context.Context, shards []*shard) error {
	if len(shards) > 0 {
		p.askRules(ctx)
	}
	for len(shards) > 0 {
		p.left = pendingIn(shards)
		if err := p.inTurn(ctx, p.left >= longLook, func() error { return p.step(ctx, shards) }); err != nil {
			return err
		}
		shards = slices.DeleteFunc(shards, func(s *shard) bool { return len(s.pending) == 0 })
	}
	p.left = 0
	return nil
}

// inTurn lets the queries of a dashboard share a long look, where each would repeat it.
func (p *prover) inTurn(ctx context.Context, long bool, step func() error) error {
	if !long {
		return step()
	}
	turn := turns[digestOf(p.Table.Written)%uint64(len(turns))]
	if err := turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turn.Release(1)
	p.adoptProgress()
	return step()
}

// turns let one query at a time take a step of a long look at a source.
var turns = func() (all [64]*semaphore.Weighted) {
	for i := range all {
		all[i] = semaphore.NewWeighted(1)
	}
	return all
}()

// adoptProgress takes over what other queries have looked at meanwhile.
func (p *prover) adoptProgress() {
	for _, s := range p.shards {
		if len(s.pending) == 0 || s.key == "" {
			continue
		}
		latest, _ := proofs.Recall(p.Catalog, s.key)
		// An older proof, or one of another history, says nothing about what this check found pending.
		if !latest.confirmedAt.After(p.started) || !p.canUse(s, latest) {
			continue
		}
		if rest := s.pending.without(latest.covered()...); rest.size() < s.pending.size() {
			s.pending = rest
			s.proof = latest.merged(s.proof)
			s.suspects = s.suspects.with(latest.Suspects)
		}
	}
}

// step sends a few requests, each of which looks at one shard at a time.
func (p *prover) step(ctx context.Context, shards []*shard) error {
	var batches [][]*shard
	visits := map[*shard]visit{}
	for _, group := range p.visitable(shards) {
		room := int64(0)
		for _, s := range group {
			look := s.pending.last()
			look.From = max(look.From, look.To-lookStep)
			if look.isEmpty() || (look.size() > room && len(batches) == concurrentSearches) {
				continue
			}
			if look.size() > room {
				batches = append(batches, nil)
				room = lookStep
			}
			if err := p.admit(s); err != nil {
				return err
			}
			room -= look.size()
			batches[len(batches)-1] = append(batches[len(batches)-1], s)
			visits[s] = p.newVisit(s, look)
		}
	}
	buckets, err := p.send(ctx, batches, visits, false)
	if err != nil {
		return err
	}
	for s, v := range visits {
		result := p.apply(v, buckets[s.Shard])
		s.pending = s.pending.without(v.look)
		s.proof.spent = 0
		p.keep(s)
		if result == rewritten {
			err = errRewritten
		}
	}
	return err
}
