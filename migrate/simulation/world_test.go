package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"pplproxy/migrate"
	"pplproxy/migrate/move/route"
)

// plan is what a seed decides before its schedule begins.
type plan struct {
	// faults are the kinds that may strike. With none, no request may fail.
	faults   []fault
	switches int
	// latency is about a request's time on the way, and think the longest pause between a client's writes.
	latency, think time.Duration
	newIndexEvery  time.Duration

	hasStream, hasTask, isAsync, startsTwice, ends bool
	// Without readsAliases, proxies know only the aliases that the record has.
	readsAliases bool
	// isInPlace is for a world with one cluster. With rejects, the new side does not take some documents.
	isInPlace, rejects bool
	newShards          int
	// With hasDates, the old cluster names backing indices as Elasticsearch does.
	hasDates bool
}

// flaw is something that a move rests on, and that the modelled clusters can be made to lack.
type flaw string

const (
	keepsGates   flaw = "a pipeline that is deleted stays"
	keepsTerms   flaw = "documents are written under one primary term"
	hidesTasks   flaw = "tasks are not listed"
	leavesWrites flaw = "a block does not wait for the writes that have begun"
	showsHidden  flaw = "patterns match hidden indices"
)

// world is one schedule: two clusters, two proxies, their clients and an operator.
type world struct {
	plan  plan
	flaw  flaw
	began time.Time
	// life ends with the schedule, and calm when its faults do.
	life, calm context.Context
	running    sync.WaitGroup

	mutex   sync.Mutex
	random  *rand.Rand
	models  []*model
	proxies []*proxy
	// clients are for the proxies that are yet to start.
	clients []*client
	ledger  ledger
	// aside has the sources of the rejected documents that were set aside.
	aside  map[string]bool
	traps  []*trap
	sprung []string
	// record is the newest that any cluster has, and turned is closed and replaced at each switch.
	record                    route.Record
	turned                    chan struct{}
	started, tokens, requests int
	history                   []event
	failures                  []string
}

// event is a line of the history, which is written out only if the schedule fails.
type event struct {
	at     time.Duration
	format string
	args   []any
}

func newWorld(seed uint64, flaw flaw) *world {
	w := &world{flaw: flaw, began: time.Now(), random: rand.New(rand.NewPCG(seed, 29)), turned: make(chan struct{})}
	w.record.Phase = beforeStart
	w.aside = map[string]bool{}
	w.ledger = ledger{events: map[string]bool{}, acceptedTasks: map[string]bool{}, finishedTasks: map[string]bool{}}
	oneIn := func(n int) bool { return w.random.IntN(n) == 0 }
	w.plan = plan{
		faults: faultsOf(seed), switches: pick(w, []int{1, 1, 1, 1, 1, 1, 1, 1, 2, 3}),
		latency:       pick(w, []time.Duration{10, 30, 60, 60}) * time.Millisecond,
		think:         pick(w, []time.Duration{500, 1500, 2500}) * time.Millisecond,
		newIndexEvery: time.Second + time.Duration(w.random.Int64N(int64(12*time.Second))),
		hasStream:     oneIn(4), hasTask: oneIn(8), isAsync: oneIn(4), startsTwice: oneIn(8), ends: oneIn(2),
		readsAliases: oneIn(4), isInPlace: oneIn(4), rejects: oneIn(6), newShards: pick(w, []int{1, 2}), hasDates: oneIn(2),
	}
	for range min(len(w.plan.faults), 1) * pick(w, []int{1, 1, 1, 2, mostTraps}) {
		w.traps = append(w.traps, w.newTrap(pick(w, w.plan.faults)))
	}
	w.aimAtFlaw()
	w.models = []*model{newModel(w, migrate.Upstream), newModel(w, "new")}
	if w.plan.isInPlace {
		w.models = w.models[:1]
		w.plan.hasStream = false
	}
	w.plan.rejects = w.plan.rejects && !w.plan.hasStream // the model has no templates to reshape one with
	w.fill(w.models[0])
	return w
}

// aimAtFlaw leaves out of a schedule what cannot show its flaw, if it has one.
func (w *world) aimAtFlaw() {
	if w.flaw == "" {
		return
	}
	w.traps = nil
	w.plan.hasTask = w.flaw == hidesTasks
	w.plan.think = 500 * time.Millisecond
	w.plan.isInPlace = w.flaw == leavesWrites || w.flaw == showsHidden
	w.plan.rejects = false
	if w.flaw == leavesWrites {
		w.traps = []*trap{{fault: delay, step: "client write", phase: route.Preparing}}
	}
	if w.flaw == keepsGates {
		w.traps = []*trap{{fault: delay, step: "write copy", phase: route.Preparing}}
	}
}

// faultsOf gives most seeds one kind of fault, so that a failure says which kind it takes.
func faultsOf(seed uint64) []fault {
	switch kind := int(seed % 10); {
	case kind < len(faults):
		return faults[kind : kind+1]
	case kind == len(faults):
		return nil
	}
	return faults
}

func (w *world) fill(m *model) {
	settings := map[string]string{"index.number_of_shards": pick(w, []string{"1", "2"})}
	if w.plan.isAsync {
		settings["index.translog.durability"] = "async"
	}
	orders := m.create(ordersIndex, settings)
	orders.aliases[ordersAlias] = "{}"
	if w.plan.hasStream {
		m.rollOver(eventsStream)
	}
	if w.plan.hasTask {
		for _, id := range taskDocuments {
			m.apply(operation{verb: "index", index: taskIndex, id: id, source: sourceOf("")})
		}
	}
}

// pick needs the mutex.
func pick[T any](w *world, among []T) T { return among[w.random.IntN(len(among))] }

func (w *world) between(least, most time.Duration) time.Duration {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

// sleep ends early when the faults are over.
func (w *world) sleep(length time.Duration) {
	select {
	case <-time.After(length):
	case <-w.calm.Done():
	}
}

func (w *world) anyProxy() *proxy {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return pick(w, w.proxies)
}

// The methods from here on need the mutex.

func (w *world) serving() *model { return w.models[w.record.Turn%len(w.models)] }

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, event{time.Since(w.began), format, args})
}

// story is the history as text.
func (w *world) story() string {
	text := fmt.Appendf(nil, "%+v\n", w.plan)
	for _, e := range w.history {
		text = fmt.Appendf(text, "%8.3f %s\n", e.at.Seconds(), fmt.Sprintf(e.format, e.args...))
	}
	return string(text)
}

func (w *world) fail(format string, args ...any) {
	w.note("FAILURE: "+format, args...)
	w.failures = append(w.failures, fmt.Sprintf(format, args...))
}

// expectFault is for what may happen only if something went wrong.
func (w *world) expectFault(format string, args ...any) {
	if len(w.sprung) == 0 {
		w.fail("with no fault, "+format, args...)
	}
}

func (w *world) check() {
	if wrong := w.ledger.check(w.serving(), w.aside); wrong != "" && len(w.failures) == 0 {
		w.fail("%s", wrong)
	}
}

// checkEnd looks at what a move in place leaves once it is deleted. A late request may have made an empty copy again.
func (w *world) checkEnd() {
	for _, x := range w.models[0].indices {
		isUnusable := x.isBlocked() || x.isClosed || (x.isHidden() && len(x.aliases) > 0)
		if w.plan.isInPlace && len(w.sprung) == 0 && w.record.Ended && (isUnusable || x.isHidden()) {
			w.fail("%s is left with %v and %v", x.name, x.settings, x.aliases)
		}
	}
}

var routineAPIs = map[string]bool{"_search": true, "_refresh": true, "_mget": true}

func (w *world) serve(l *link, r request) reply {
	w.requests++
	answer := l.to.serve(r)
	isRoutine := r.method == http.MethodGet || strings.Contains(r.path, route.StateIndex) || routineAPIs[path.Base(r.path)]
	if !isRoutine {
		w.note("  %s on %s: %s %s %.300q: %d %.200s", l.proxy.name, l.to.name, r.method, r.path, r.body, answer.status, answer.body)
	}
	return answer
}

// noteRecords follows the move, and checks the side that begins to serve.
func (w *world) noteRecords(text string) {
	var stored struct{ Moves map[string]route.Record }
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		w.fail("the records are not JSON: %v", err)
	}
	last, running := w.record, 0
	for _, r := range stored.Moves {
		if r.Index != movedPattern {
			continue
		}
		if !r.Ended && r.Phase != route.Starting {
			running++
		}
		if (r.ID == w.record.ID && r.Revision > w.record.Revision) || (r.Started.After(w.record.Started) && !r.Ended) {
			w.record = r
		}
	}
	if running > 1 {
		w.fail("%d moves run for the same indices", running)
	}
	if w.record.ID != last.ID || w.record.Revision != last.Revision {
		w.note("the record is at turn %d, phase %q, ended %t", w.record.Turn, w.record.Phase, w.record.Ended)
	}
	if w.record.Turn != last.Turn {
		close(w.turned)
		w.turned = make(chan struct{})
		w.check()
	}
}
