package changefeed

import (
	"context"
	"slices"

	"pplproxy/catalog"
)

// doubt is what reads have found to be absent. It holds once the heads, which no read
// can have been ahead of, are committed under the same primary terms.
type doubt struct {
	// through and heads are by shard.
	through, heads map[int]int64
	deleted        []Record
	// isClean has the shards that were searched for deletes. It is true for those that have no others.
	isClean map[int]bool
}

// holdsUpReads keeps a document that is about to be removed from being written again first.
func (d *doubt) holdsUpReads() bool { return len(d.isClean) > 0 }

func (d *doubt) isCommittedIn(state catalog.IndexState) bool {
	for shard, head := range d.heads {
		if state.Committed[shard] < head {
			return false
		}
	}
	return true
}

// isDueIn reports whether the terms can now decide. A head only falls in a crash.
func (d *doubt) isDueIn(state catalog.IndexState) bool {
	for shard, head := range d.heads {
		if state.Heads[shard] < head {
			return true
		}
	}
	return d.isCommittedIn(state)
}

// raiseDoubt looks for deletes, and notes how far the shards had come when this round's reads ended.
func (c *catchUp) raiseDoubt(ctx context.Context) error {
	d := &doubt{through: map[int]int64{}, heads: map[int]int64{}, isClean: map[int]bool{}}
	hasNews := false
	for _, number := range c.numbers() {
		s := c.shards[number]
		hasNews = hasNews || s.read > s.Number
		if s.MayHaveDeletes && s.read >= c.State.Committed[number] {
			if err := c.findDeletes(ctx, number, d); err != nil {
				return err
			}
		}
	}
	if !hasNews && len(d.isClean) == 0 {
		return nil
	}
	// This also shows that the documents were those of the same index.
	state, err := c.state(ctx)
	if err != nil {
		return err
	}
	needsProof := len(d.isClean) > 0
	for number, s := range c.shards {
		if !s.isInDoubt {
			s.Number = s.read // every number had its document
		}
		needsProof = needsProof || s.isInDoubt
		d.through[number] = s.read
		d.heads[number] = state.Heads[number]
		s.isInDoubt = false
	}
	if !needsProof {
		return nil
	}
	c.doubt = d
	// A query may use the target beside any copy, so each must show what hid a document.
	if d.isDueIn(state) && !slices.Equal(state.Heads, c.State.Committed) {
		if err := c.Source.Refresh(ctx); err != nil {
			return err
		}
	}
	return c.resolveDoubt(ctx, state)
}

// resolveDoubt acts on the doubt, if a state decides it. The source was refreshed since.
func (c *catchUp) resolveDoubt(ctx context.Context, state catalog.IndexState) error {
	d := c.doubt
	if d == nil || !d.isDueIn(state) {
		return nil
	}
	terms, err := c.Source.Terms(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(terms, c.terms) {
		c.rewind(terms)
		return nil
	}
	if !d.isCommittedIn(state) {
		return nil
	}
	for deleted := range slices.Chunk(d.deleted, mostHits) {
		if err := c.throttle(len(deleted)); err != nil {
			return err
		}
		if err := c.Target.Remove(ctx, deleted); err != nil {
			return err
		}
	}
	for number, s := range c.shards {
		s.Number = d.through[number]
		s.MayHaveDeletes = s.MayHaveDeletes && !d.isClean[number]
		c.more = c.more || s.MayHaveDeletes || s.read > s.Number
	}
	c.doubt = nil
	return nil
}

// rewind reads again what was not settled, since a document that was hidden from it may be back.
func (c *catchUp) rewind(terms []int64) {
	for _, s := range c.shards {
		s.read = s.Number
	}
	c.terms = terms
	c.doubt = nil
	c.more = true
}
