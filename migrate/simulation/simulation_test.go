// Package simulation runs the real router, switch and copy of a move against modelled clusters, on a fake clock.
//
// A seed decides the indices, the clients' writes, what the operator does, and at which steps proxies pause or die,
// packets are late or lost, and nodes crash. After every answer and every switch, the cluster that serves is
// checked against what the clients were told. Goroutines that wake at the same instant may run in either order,
// so a seed that fails once may need a few runs to fail again.
//
// Start reading at operate below, then faults_test.go and ledger_test.go.
package simulation

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pplproxy/migrate/move"
	"pplproxy/migrate/move/route"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first schedule")
	schedules = flag.Uint64("schedules", 2000, "how many schedules to run")
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	debug.SetGCPercent(400) // of a heap of a few megabytes
	os.Exit(m.Run())
}

func TestSchedules(t *testing.T) {
	var mutex sync.Mutex
	sprung, failed, switches := map[string]int{}, map[string]int{}, 0
	requests, simulated := 0, time.Duration(0)
	t.Run("shares", func(t *testing.T) {
		shares := uint64(runtime.GOMAXPROCS(0))
		for share := range shares {
			t.Run(fmt.Sprint(share), func(t *testing.T) {
				t.Parallel()
				clients := newClients(t)
				for seed := *firstSeed + share; seed < *firstSeed+*schedules; seed += shares {
					w := run(t, clients, seed, "")
					mutex.Lock()
					switches += w.record.Turn
					requests += w.requests
					simulated += w.history[len(w.history)-1].at
					for _, each := range w.sprung {
						sprung[each]++
					}
					if len(w.failures) > 0 {
						report(t, seed, w, len(failed) == 0)
						failed[fmt.Sprint(w.plan.faults)]++
					}
					mutex.Unlock()
				}
			})
		}
	})
	t.Logf("%d schedules, %d switches, %d requests, %s; failures by kind of fault: %v",
		*schedules, switches, requests, simulated.Round(time.Second), failed)
	if *schedules < 2000 {
		return
	}
	for _, step := range slices.Concat(frequentSteps, rareSteps) {
		hasStruck := func(kind fault) bool { return sprung[string(kind)+" at "+step] > 0 }
		if kinds := slices.DeleteFunc(slices.Clone(faults), hasStruck); len(kinds) > 1 {
			t.Errorf("the step %q never met these faults: %v", step, kinds)
		}
	}
}

// TestFindsLosses shows that the checks can fail, on clusters that lack something that a move rests on.
func TestFindsLosses(t *testing.T) {
	clients := newClients(t)
	for lacking, symptom := range map[flaw]string{
		keepsGates: "must be one of", keepsTerms: "if_seq_no", hidesTasks: "the task", leavesWrites: "must be one of", showsHidden: "twice",
	} {
		t.Run(string(lacking), func(t *testing.T) {
			for seed := range uint64(1000) {
				if w := run(t, clients, seed, lacking); len(w.failures) > 0 && strings.Contains(w.failures[0], symptom) {
					t.Logf("seed %d: %s", seed, w.failures[0])
					return
				}
			}
			t.Errorf("no schedule fails with %q", symptom)
		})
	}
}

func report(t *testing.T, seed uint64, w *world, withStory bool) {
	t.Errorf("-seed %d -schedules 1, with %v: %s", seed, w.sprung, w.failures[0])
	if withStory {
		t.Log(w.story())
	}
}

func run(t *testing.T, clients []*client, seed uint64, lacking flaw) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed, lacking)
		w.live(clients, w.operate)
	})
	return w
}

// live has clients write while an operator works, and then lets all that is late arrive.
func (w *world) live(clients []*client, operate func()) {
	life, end := context.WithCancel(context.Background())
	calm, calmDown := context.WithCancel(life)
	w.clients = clients
	w.life = life
	w.calm = calm
	w.mutex.Lock()
	w.proxies = []*proxy{w.startProxy(), w.startProxy()}
	w.mutex.Unlock()

	var users sync.WaitGroup
	users.Go(w.runClient)
	users.Go(w.runClient)
	if w.plan.isInPlace {
		users.Go(w.runReader)
	}
	if w.plan.hasTask {
		users.Go(w.runTask)
	}
	if w.plan.hasStream {
		users.Go(w.runRollovers)
	}
	operate()
	w.endFaults()
	calmDown()
	users.Wait()
	w.expectRecovery()

	end()
	w.running.Wait()
	time.Sleep(time.Minute) // for the reads that no context ends
	w.check()
	w.checkEnd()
}

func (w *world) spec() route.Spec {
	spec := route.Spec{Index: movedPattern, To: w.models[len(w.models)-1].name}
	if w.plan.isInPlace || w.plan.rejects {
		spec.Settings = fmt.Appendf(nil, `{"number_of_shards":%d,%q:%t}`, w.plan.newShards, rejecting, w.plan.rejects)
	}
	return spec
}

// operate starts the move, switches it back and forth, and perhaps ends it. It tries again what fails.
func (w *world) operate() {
	w.sleep(w.between(0, 1500*time.Millisecond))
	start := func(p *proxy) error {
		_, err := p.StartMove(p.life, "move", w.spec())
		return err
	}
	if w.plan.startsTwice {
		w.running.Go(func() { _ = start(w.anyProxy()) }) // one of the two may be refused
	}
	if !w.insist("the start", start) {
		return
	}
	for turn := 1; turn <= w.plan.switches; turn++ {
		if !w.switchTo(turn) {
			return
		}
	}
	if w.plan.ends {
		w.insist("the end", func(p *proxy) error {
			if view, _ := p.Moves.Known(); len(view.Moves) > 0 && !view.Active() {
				return nil
			}
			return p.Moves.End(p.life, "move")
		})
	}
	w.mutex.Lock()
	hasFaults := len(w.sprung) > 0
	w.mutex.Unlock()
	if hasFaults {
		w.sleep(w.between(0, 4*time.Second)) // for what is late to arrive while clients write
	}
}

func (w *world) switchTo(turn int) bool {
	return w.insist("a switch", func(p *proxy) error {
		_, err := p.Moves.Switch(p.life, "move", turn%2 == 0, move.DefaultPatience, move.Choices{SetsAside: w.plan.rejects})
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if err == nil && w.record.Turn != turn {
			w.fail("a switch to turn %d has returned at turn %d", turn, w.record.Turn)
		}
		return err
	})
}

// insist fails the schedule if something does not succeed long after the last fault.
func (w *world) insist(what string, do func(*proxy) error) bool {
	const mostTries = 12
	for try := 1; ; try++ {
		p := w.anyProxy()
		p.awaitResume()
		err := do(p)
		w.mutex.Lock()
		w.note("%s through %s: %v", what, p.name, err)
		isClaimed := w.record.Phase == route.Starting && !w.record.Ended
		if err != nil && !w.plan.startsTwice && !strings.Contains(err.Error(), "a task is still writing") {
			w.expectFault("%s failed: %v", what, err)
		}
		// A late rollover of the copy cannot be undone. The move then says so, and loses nothing.
		needsPerson := err != nil && strings.Contains(err.Error(), "rolled over")
		if err != nil && !needsPerson && (try == mostTries || time.Since(w.began) > 3*time.Minute) {
			w.fail("%s never succeeds: %v", what, err)
		}
		hasFailed := len(w.failures) > 0 || needsPerson
		w.mutex.Unlock()
		if err == nil || hasFailed {
			return !hasFailed
		}
		if isClaimed && try > 3 { // as the refusal advises
			_ = p.Moves.End(p.life, "move")
		}
		w.sleep(3 * time.Second)
	}
}

func (w *world) endFaults() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.traps = nil
	for _, p := range w.proxies {
		for _, l := range p.links {
			l.stalledUntil = time.Time{}
		}
	}
	w.note("the faults are over")
}

// expectRecovery fails the schedule unless each proxy soon takes writes again.
func (w *world) expectRecovery() {
	synctest.Wait()
	w.mutex.Lock()
	proxies := slices.Clone(w.proxies)
	w.mutex.Unlock()
	for _, p := range proxies {
		for began := time.Now(); !w.writeThrough(p); time.Sleep(time.Second) {
			if time.Since(began) > 2*longestFault {
				w.mutex.Lock()
				w.fail("%s takes no writes, long after the last fault", p.name)
				w.mutex.Unlock()
				return
			}
		}
	}
}
