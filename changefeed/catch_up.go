package changefeed

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
)

// Checkpoint is how far a target has come with one shard. It holds for as long as the index has the same History.
type Checkpoint struct {
	// Number is that up to which every live document is in the target. It is -1 at the start.
	Number int64 `json:"number"`
	// MayHaveDeletes is set while the target may hold documents that were deleted up to Number.
	MayHaveDeletes bool `json:"may_have_deletes,omitempty"`
}

// Record says that a target holds a document, as it was under a sequence number.
type Record struct {
	Shard   int    `json:"-"`
	Number  int64  `json:"n"`
	ID      string `json:"id"`
	Routing string `json:"routing,omitempty"`
}

// RecordOf returns the record of a hit in a Page.
func RecordOf(shard int, hit gjson.Result) Record {
	return Record{Shard: shard, Number: NumberOf(hit), ID: hit.Get("_id").Str, Routing: hit.Get("_routing").Str}
}

// Page is all the live documents of a shard in a range of numbers, in order.
type Page struct {
	Shard int
	Hits  []gjson.Result
	// MayHaveDeletes is set if the target may hold deleted documents, whose ids may then return at version 1.
	MayHaveDeletes bool
}

// Target is what a Follower keeps in step. A call may be repeated. One from a proxy that has lost its
// lease may arrive at any later time, so a target must order its writes by their numbers, or notice them.
type Target interface {
	// Apply writes documents, and has its Ledger list them first.
	Apply(ctx context.Context, page Page) error
	// Remove deletes documents for good, and then takes them off its Ledger.
	Remove(ctx context.Context, deleted []Record) error
	Ledger
}

// Progress is how far one proxy has come with some shards of an index. Keep it from round to round,
// under one lease and for one History. It is not safe for concurrent use.
type Progress struct {
	history string
	shards  map[int]*shardProgress
	// terms were read before any of the reads that await their proof.
	terms []int64
	doubt *doubt
}

type shardProgress struct {
	Checkpoint
	// read is the number up to which documents are applied. A crash of the node may take it back to the checkpoint.
	read int64
	// inherited is a number after which the shard repeats none, as a shrunk one does at its start.
	inherited int64
	// isInDoubt is set if some document may have been hidden from the reads since the last doubt began.
	isInDoubt bool
}

// Resume returns the progress of some shards, by their numbers, of the index that has a History.
func Resume(history string, checkpoints map[int]Checkpoint) *Progress {
	p := &Progress{history: history, shards: map[int]*shardProgress{}}
	for number, checkpoint := range checkpoints {
		p.shards[number] = &shardProgress{Checkpoint: checkpoint, read: checkpoint.Number}
	}
	return p
}

func (p *Progress) numbers() []int { return slices.Sorted(maps.Keys(p.shards)) }

// Checkpoint returns what may be stored of a shard, also after an error.
func (p *Progress) Checkpoint(shard int) Checkpoint { return p.shards[shard].Checkpoint }

// HasReached reports whether the target is exact up to some numbers, such as the Committed or the Heads of a state.
func (p *Progress) HasReached(numbers []int64) bool {
	for number, s := range p.shards {
		if number >= len(numbers) || s.Number < numbers[number] || s.MayHaveDeletes {
			return false
		}
	}
	return true
}

// Job is one round's work on one index.
type Job struct {
	Lease    Lease
	Source   Source
	Target   Target
	Progress *Progress
	// State is the source's, from the start of the round.
	State catalog.IndexState
	// Deadline, if set, is when to stop reading, so that other indices get their turn. Each shard still gets a page.
	Deadline time.Time
	// Hurry flushes a source whose translog has not committed all, instead of waiting for a later round.
	Hurry bool
}

// ErrSourceChanged says that the source has another History, or none for now.
var ErrSourceChanged = errors.New("the source was replaced, or lost a shard, while it was read")

var errTimeIsUp = errors.New("the round is over")

// catchUp is a Job under way.
type catchUp struct {
	Job
	*Progress
	throttle func(documents int) error
	// more is set if work was left that need not wait for the source.
	more bool
}

// CatchUp takes a target towards the committed numbers of the job's state, and reports whether it left work
// that could go on at once. It never waits for a commit: the checkpoints then move in a later call.
// It sends no request if there is nothing to do.
func (f *Follower[D]) CatchUp(ctx context.Context, job Job) (more bool, err error) {
	c := &catchUp{Job: job, Progress: job.Progress}
	c.throttle = func(documents int) error { return f.Throttle(ctx, job.Lease, documents) }
	if job.State.History != c.history {
		return false, ErrSourceChanged
	}
	if c.HasReached(c.State.Heads) {
		return false, nil
	}
	if job.Hurry {
		if c.State, err = c.committedState(ctx); err != nil {
			return false, err
		}
	}
	if err := c.prepare(ctx); err != nil {
		return false, err
	}
	if c.doubt != nil && c.doubt.holdsUpReads() {
		return false, nil
	}
	for _, number := range c.numbers() {
		if err := c.read(ctx, number); err != nil {
			return false, err
		}
	}
	if c.doubt == nil {
		err = c.raiseDoubt(ctx)
	}
	return c.more && err == nil, err
}

// state reads where the source stands now.
func (c *catchUp) state(ctx context.Context) (catalog.IndexState, error) {
	state, err := c.Source.State(ctx)
	if err == nil && state.History != c.history {
		err = ErrSourceChanged
	}
	return state, err
}

// committedState is state after a flush, if something was not committed.
func (c *catchUp) committedState(ctx context.Context) (catalog.IndexState, error) {
	if slices.Equal(c.State.Heads, c.State.Committed) {
		return c.State, nil
	}
	if err := c.Source.Flush(ctx); err != nil {
		return catalog.IndexState{}, err
	}
	return c.state(ctx)
}

// prepare makes the committed operations visible, and settles the doubt of an earlier round.
// The refresh also has the shards report what their translogs have synced meanwhile.
func (c *catchUp) prepare(ctx context.Context) (err error) {
	if c.terms == nil {
		if c.terms, err = c.Source.Terms(ctx); err != nil {
			return err
		}
		for number, s := range c.shards {
			s.inherited = c.State.Committed[number]
		}
	}
	if err := c.Source.Refresh(ctx); err != nil {
		return err
	}
	return c.resolveDoubt(ctx, c.State)
}

// read applies what a shard has committed.
func (c *catchUp) read(ctx context.Context, number int) error {
	s, end := c.shards[number], c.State.Committed[number]
	err := c.Source.Changes(ctx, number, s.read, end, func(hits []gjson.Result, through int64) error {
		if distinctNumbers(hits) < through-s.read {
			s.isInDoubt = true
			s.MayHaveDeletes = true // a delete takes a number and leaves no document
		}
		s.isInDoubt = s.isInDoubt || s.read < s.inherited
		if err := c.throttle(len(hits)); err != nil {
			return err
		}
		if err := c.Target.Apply(ctx, Page{Shard: number, Hits: hits, MayHaveDeletes: s.MayHaveDeletes}); err != nil {
			return err
		}
		s.read = through
		if through < end && !c.Deadline.IsZero() && time.Now().After(c.Deadline) {
			return errTimeIsUp
		}
		return nil
	})
	if errors.Is(err, errTimeIsUp) {
		c.more = true
		return nil
	}
	return err
}

func distinctNumbers(hits []gjson.Result) (count int64) {
	last := int64(-1)
	for _, hit := range hits {
		if number := NumberOf(hit); number != last {
			last = number
			count++
		}
	}
	return count
}
