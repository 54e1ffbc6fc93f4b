package changefeed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
)

func newWorld(seed uint64) *world {
	return &world{random: rand.New(rand.NewPCG(seed, 1)), shards: []*modelShard{{}, {}}, target: map[string]held{}}
}

func (w *world) follower() *Follower[shared] {
	return NewFollower(modelDocument{w}, func(s *shared) *Leases { return &s.Leases }, time.Second)
}

// modelProxy uses a Follower as a move does: its ledger is a journal, which starts anew with each lease.
type modelProxy struct {
	*world
	follower *Follower[shared]
	lease    Lease
	target   modelTarget
	progress *Progress
}

func (p *modelProxy) round(ctx context.Context) error {
	leases, stored, err := p.follower.Claim(ctx, []string{"index"})
	if err != nil || len(leases) == 0 {
		return err
	}
	if leases[0] != p.lease {
		if err := p.takeOver(leases[0], stored); err != nil {
			return err
		}
	}
	state, err := modelSource{p.world}.State(ctx)
	if err != nil {
		return err
	}
	_, err = p.follower.CatchUp(ctx, Job{
		Lease: p.lease, Source: modelSource{p.world}, Target: p.target, Progress: p.progress, State: state,
		Deadline: time.Now().Add(100 * time.Millisecond), Hurry: state.Heads[0]%7 == 0,
	})
	_, storeErr := p.follower.Update(ctx, func(s *shared) error {
		for shard := range s.Checkpoints {
			s.Checkpoints[shard] = p.progress.Checkpoint(shard)
		}
		return nil
	}, p.lease)
	return errors.Join(err, storeErr)
}

func (p *modelProxy) takeOver(lease Lease, stored *shared) error {
	var suspects []Record
	err := p.request(func() {
		*p.target.gate = max(*p.target.gate, lease.Serial)
		for _, id := range slices.Sorted(maps.Keys(p.world.target)) {
			suspects = append(suspects, Record{ID: id})
		}
	})
	if err != nil {
		return err
	}
	p.target.Close()
	p.target.Journal = &Journal{}
	p.target.serial = lease.Serial
	stored.Checkpoints[0] = Checkpoint{Number: stored.Checkpoints[0].Number, MayHaveDeletes: true}
	p.progress = Resume("history", stored.Checkpoints)
	p.lease = lease
	return p.target.Suspect(suspects)
}

// stir makes one thing happen to the source.
func (w *world) stir(step int) {
	w.Lock()
	defer w.Unlock()
	shard := w.random.IntN(len(w.shards))
	s, id := w.shards[shard], fmt.Sprint(shard, "-", w.random.IntN(40))
	switch chance := w.random.IntN(100); {
	case chance < 60:
		s.log = append(s.log, operation{id, fmt.Sprint("v", step)})
	case chance < 82:
		s.log = append(s.log, operation{id: id})
	case chance < 91:
		s.committed = len(s.log)
	case chance < 96:
		s.visible = len(s.log)
	default:
		s.crash()
	}
}

// fault says what is wrong with the target, given the stored checkpoints. What is committed can never change.
func (w *world) fault(isAtRest bool) string {
	w.Lock()
	defer w.Unlock()
	documents := 0
	for shard, checkpoint := range (modelDocument{w}).decode().Checkpoints {
		s := w.shards[shard]
		if isAtRest && checkpoint != (Checkpoint{Number: int64(len(s.log) - 1)}) {
			return fmt.Sprintf("shard %d stays at %+v of %d", shard, checkpoint, len(s.log)-1)
		}
		for id, number := range s.live(s.committed) {
			documents++
			if number <= checkpoint.Number && w.target[id].value != s.log[number].value {
				return fmt.Sprintf("%s is %q, but the target has %q at %+v", id, s.log[number].value, w.target[id].value, checkpoint)
			}
		}
	}
	if isAtRest && documents != len(w.target) {
		return fmt.Sprintf("the target has %d documents for %d", len(w.target), documents)
	}
	return ""
}

// simulate runs two proxies through crashes, hangs and failures, and returns the first fault.
func simulate(t *testing.T, w *world) (fault string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		var proxies sync.WaitGroup
		defer proxies.Wait()
		defer stop()
		w.isStormy = true
		gate := new(int64)
		for range 2 {
			p := &modelProxy{world: w, follower: w.follower(), target: modelTarget{world: w, Journal: &Journal{}, gate: gate}}
			proxies.Go(func() {
				p.follower.Run(ctx, func(ctx context.Context) time.Duration {
					_ = p.round(ctx) // only the outcome counts
					return 100 * time.Millisecond
				})
				p.target.Close()
			})
		}
		for step := 0; step < 400 && fault == ""; step++ {
			w.stir(step)
			time.Sleep(30 * time.Millisecond)
			fault = w.fault(false)
		}
		w.Lock()
		w.isStormy = false
		for _, s := range w.shards {
			s.committed = len(s.log)
		}
		w.Unlock()
		if fault == "" {
			time.Sleep(15 * time.Second)
			fault = w.fault(true)
		}
	})
	return fault
}

func TestTargetIsExactThroughCrashesAndPauses(t *testing.T) {
	for seed := range uint64(100) {
		if fault := simulate(t, newWorld(seed)); fault != "" {
			t.Fatalf("seed %d: %s", seed, fault)
		}
	}
}

func TestTheModelLosesDocumentsWithoutPrimaryTerms(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(seed)
		w.hidesTerms = true
		if simulate(t, w) != "" {
			return
		}
	}
	t.Error("no schedule shows that the terms are needed")
}

func TestLeasesAreSharedAndFenceTheirLastHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, units := newWorld(1), []string{"a", "b", "c", "d"}
		first, second := w.follower(), w.follower()
		claim := func(f *Follower[shared], units []string) []Lease {
			leases, _, err := f.Claim(t.Context(), units)
			if err != nil {
				t.Fatal(err)
			}
			return leases
		}
		old := claim(first, units[:1])
		if taken := claim(second, units); len(taken) != 2 || taken[0].Unit != "b" {
			t.Fatalf("the second proxy took %v", taken)
		}
		time.Sleep(2 * time.Second) // neither beats
		if taken := claim(second, units); len(taken) != 4 {
			t.Fatalf("the second proxy has only %v", taken)
		}
		second.Resign(t.Context())
		if again := claim(first, units); len(again) != 4 {
			t.Fatalf("after a resignation the first proxy has only %v", again)
		}
		if _, err := first.Update(t.Context(), func(*shared) error { return nil }, old...); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("a lease that was lost in between still writes: %v", err)
		}
	})
}

func TestThrottleFollowsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newWorld(1).follower()
		leases, _, _ := f.Claim(t.Context(), []string{"a"})
		f.SetRate(100)
		time.AfterFunc(5*time.Second, func() { f.SetRate(0) })
		for _, c := range []struct {
			documents int
			takes     time.Duration
		}{{300, 3 * time.Second}, {100_000, 2 * time.Second}} {
			began := time.Now()
			if err := f.Throttle(t.Context(), leases[0], c.documents); err != nil || (time.Since(began)-c.takes).Abs() > 250*time.Millisecond {
				t.Errorf("%d documents took %v: %v", c.documents, time.Since(began), err)
			}
		}
	})
}

func TestJournalStaysNearTheSizeOfItsRecords(t *testing.T) {
	const each = 1000
	j := &Journal{Dir: t.TempDir()}
	defer j.Close()
	var last []Record
	for round := range 50 {
		page, records := Page{}, []Record{}
		for i := range each {
			page.Hits = append(page.Hits, gjson.Parse(fmt.Sprintf(`{"_id": "%d", "sort": [%d]}`, i, round*each+i)))
			records = append(records, RecordOf(0, page.Hits[i]))
		}
		if err := errors.Join(j.Add(page), j.Forget(last)); err != nil {
			t.Fatal(err)
		}
		last = records
	}
	listed, err := j.List(t.Context(), 0, []Range{{0, 50 * each}})
	if err != nil || !slices.Equal(listed, last) || j.size > 150*each {
		t.Errorf("%d records in %d bytes: %v", len(listed), j.size, err)
	}
}
