package changefeed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
)

// world is a modelled cluster: an index with an asynchronous translog, a target and a shared document.
type world struct {
	sync.Mutex
	random *rand.Rand
	shards []*modelShard
	// isStormy makes requests slow, and some of them fail.
	isStormy bool
	// hidesTerms models a follower that pays no heed to primary terms.
	hidesTerms bool
	// target has the newest write for each id, a delete included.
	target map[string]held
	shared []byte
}

// operation is a write, or with no value a delete. Its place in the log is its sequence number.
type operation struct{ id, value string }

type modelShard struct {
	log                []operation
	committed, visible int
	term               int64
}

type held struct {
	Record
	value string
}

// live returns the documents that the first operations leave, by id.
func (s *modelShard) live(operations int) map[string]int64 {
	numbers := map[string]int64{}
	for number, op := range s.log[:operations] {
		numbers[op.id] = int64(number)
		if op.value == "" {
			delete(numbers, op.id)
		}
	}
	return numbers
}

func (s *modelShard) crash() {
	s.log = s.log[:s.committed]
	s.visible = s.committed
	s.term++
}

var errInjected = errors.New("injected")

// request runs do after a delay. It may fail before or after that, or hang for longer than a lease.
func (w *world) request(do func()) error {
	w.Lock()
	delay, fate := time.Duration(1+w.random.IntN(30_000))*time.Microsecond, 100
	if w.isStormy {
		fate = w.random.IntN(150)
	}
	w.Unlock()
	if fate == 0 {
		delay += 5 * time.Second
	}
	time.Sleep(delay)
	if fate == 1 {
		return errInjected
	}
	w.Lock()
	defer w.Unlock()
	do()
	if fate == 2 {
		return errInjected
	}
	return nil
}

type modelSource struct{ *world }

func (w modelSource) State(context.Context) (state catalog.IndexState, err error) {
	err = w.request(func() {
		state.History = "history"
		for _, s := range w.shards {
			state.Heads = append(state.Heads, int64(len(s.log)-1))
			state.Committed = append(state.Committed, int64(s.committed-1))
		}
	})
	return state, err
}

func (w modelSource) Terms(context.Context) (terms []int64, err error) {
	err = w.request(func() {
		for _, s := range w.shards {
			terms = append(terms, s.term)
		}
	})
	if w.hidesTerms {
		clear(terms)
	}
	return terms, err
}

func (w modelSource) Refresh(context.Context) error {
	return w.request(func() {
		for _, s := range w.shards {
			s.visible = len(s.log)
		}
	})
}

func (w modelSource) Flush(context.Context) error {
	return w.request(func() {
		for _, s := range w.shards {
			s.committed = len(s.log)
		}
	})
}

func (w modelSource) Changes(_ context.Context, shard int, from, to int64, each PageFunc) error {
	for from < to {
		var hits []gjson.Result
		through := min(from+20, to)
		err := w.request(func() {
			s := w.shards[shard]
			for _, number := range slices.Sorted(maps.Values(s.live(s.visible))) {
				if op := s.log[number]; number > from && number <= through {
					hits = append(hits, gjson.Parse(fmt.Sprintf(`{"_id": %q, "_source": %q, "sort": [%d]}`, op.id, op.value, number)))
				}
			}
		})
		if err == nil {
			err = each(hits, through)
		}
		if err != nil {
			return err
		}
		from = through
	}
	return nil
}

func (w modelSource) Count(_ context.Context, shard int, ranges []Range) ([]int64, error) {
	counts := make([]int64, len(ranges))
	return counts, w.request(func() {
		for _, number := range w.shards[shard].live(w.shards[shard].visible) {
			if i := slices.IndexFunc(ranges, func(r Range) bool { return r.First <= number && number <= r.Last }); i >= 0 {
				counts[i]++
			}
		}
	})
}

func (w modelSource) Find(_ context.Context, shard int, ids []string) (found map[string]int64, err error) {
	err = w.request(func() { found = w.shards[shard].live(w.shards[shard].visible) })
	maps.DeleteFunc(found, func(id string, _ int64) bool { return !slices.Contains(ids, id) })
	return found, err
}

// modelTarget is written through a gate, which the next holder of the lease closes.
type modelTarget struct {
	*world
	*Journal
	gate   *int64
	serial int64
}

func (t modelTarget) write(do func()) error {
	isClosed := false
	err := t.request(func() {
		if isClosed = *t.gate != t.serial; !isClosed {
			do()
		}
	})
	if isClosed {
		return ErrLeaseLost
	}
	return err
}

func (t modelTarget) Apply(_ context.Context, page Page) error {
	if err := t.Add(page); err != nil {
		return err
	}
	return t.write(func() {
		for _, hit := range page.Hits {
			t.target[hit.Get("_id").Str] = held{RecordOf(page.Shard, hit), hit.Get("_source").Str}
		}
	})
}

func (t modelTarget) Remove(_ context.Context, deleted []Record) error {
	err := t.write(func() {
		for _, r := range deleted {
			delete(t.target, r.ID)
		}
	})
	if err != nil {
		return err
	}
	return t.Forget(deleted)
}

type shared struct {
	Leases      Leases
	Checkpoints map[int]Checkpoint
}

type modelDocument struct{ *world }

func (w modelDocument) decode() *shared {
	stored := &shared{Checkpoints: map[int]Checkpoint{}}
	for shard := range w.shards {
		stored.Checkpoints[shard] = Checkpoint{Number: -1}
	}
	_ = json.Unmarshal(w.shared, stored) // it is empty at first
	return stored
}

func (w modelDocument) Read(context.Context) (stored *shared, err error) {
	err = w.request(func() { stored = w.decode() })
	return stored, err
}

func (w modelDocument) Update(_ context.Context, change func(*shared) error) (stored *shared, refusal error) {
	err := w.request(func() {
		stored = w.decode()
		if refusal = change(stored); refusal == nil {
			w.shared, _ = json.Marshal(stored)
		}
	})
	return stored, errors.Join(err, refusal)
}
