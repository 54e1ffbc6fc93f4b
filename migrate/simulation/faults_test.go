package simulation

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/migrate/move/route"
)

// fault is a kind of thing that goes wrong.
type fault string

const (
	pause fault = "paused proxy"
	delay fault = "delayed packet"
	stall fault = "stalled network"
	fail  fault = "failed request"
	kill  fault = "killed proxy"
	crash fault = "crashed node"
)

var faults = []fault{pause, delay, stall, fail, kill, crash}

const recordsPath = "/" + route.StateIndex + "/_doc/moves"

// The steps of a move, by the requests that they send. The frequent ones come in every phase.
var (
	frequentSteps = []string{
		"client write", "read record", "statistics", "read changes", "write copy", "write progress", "read definitions",
	}
	stepsInPlace = []string{"clone", "rename", "unhide"}
	rareSteps    = append([]string{
		"store starting", "store steady", "store preparing", "store holding", "store sealed", "store switched", "store ended",
		"create copy", "close copy", "open gate", "shut gates", "delete from copy", "list tasks", "block", "unblock",
	}, stepsInPlace...)
)

func stepOf(r request) string {
	isRead := r.method == http.MethodGet || r.method == http.MethodHead
	switch _, api, _ := strings.Cut(r.path[1:], "/"); {
	case r.isClients && !isRead:
		return "client write"
	case r.path == recordsPath && isRead:
		return "read record"
	case r.path == recordsPath:
		return storeStep(r.body)
	case strings.HasPrefix(api, "_doc/work") && !isRead:
		return "write progress"
	case strings.HasPrefix(api, "_stats"):
		return "statistics"
	case api == "_search" || api == "_mget":
		return "read changes"
	case r.path == "/_bulk" && strings.HasPrefix(r.body, `{"delete"`):
		return "delete from copy"
	case r.path == "/_bulk":
		return "write copy"
	case r.path == "/_tasks":
		return "list tasks"
	case api == "" && isRead:
		return "read definitions"
	case isRead:
		return ""
	default:
		return changeStep(r, api)
	}
}

func storeStep(records string) string {
	live := gjson.Get(records, "moves.@values.#(ended!=~true)")
	if !live.Exists() {
		return "store ended"
	} else if phase := live.Get("phase").Str; phase != "" {
		return "store " + phase
	}
	return "store steady"
}

func changeStep(r request, api string) string {
	switch {
	case strings.HasPrefix(api, "pipeline/") && r.method == http.MethodPut:
		return "open gate"
	case strings.HasPrefix(api, "pipeline/") && strings.HasSuffix(api, "*"):
		return "shut gates"
	case api == "_close":
		return "close copy"
	case strings.HasPrefix(api, "_clone"):
		return "clone"
	case strings.Contains(r.body, "remove_index"):
		return "rename"
	case strings.Contains(r.body, `"index.hidden":null`):
		return "unhide"
	case strings.Contains(r.body, `"index.blocks.write":true`) || api == "_block/write":
		return "block"
	case strings.Contains(r.body, `"index.blocks.write":null`):
		return "unblock"
	case api == "" && r.method == http.MethodPut:
		return "create copy"
	}
	return ""
}

// trap springs at a step's next request once the move has come far enough.
type trap struct {
	fault fault
	step  string
	turn  int
	// phase, for a frequent step, is the one to wait for.
	phase route.Phase
	// skip is how many such requests pass first.
	skip int
}

const mostTraps = 3

// beforeStart stands for the phase of a move that nobody has asked for yet.
const beforeStart route.Phase = "before the start"

func (w *world) newTrap(kind fault) *trap {
	t := &trap{fault: kind, turn: w.random.IntN(w.plan.switches), skip: w.random.IntN(2)}
	if w.random.IntN(2) == 0 {
		t.step = pick(w, rareSteps[:len(rareSteps)-len(stepsInPlace)])
		if w.plan.isInPlace && w.random.IntN(2) == 0 {
			t.step = pick(w, append(stepsInPlace, "block", "unblock"))
			t.skip = 0
		}
		return t
	}
	t.step = pick(w, slices.Concat(frequentSteps, []string{"client write", "client write", "write copy"}))
	t.phase = pick(w, []route.Phase{
		beforeStart, route.Steady, route.Preparing, route.Preparing, route.Holding, route.Sealed, route.Switched,
	})
	if t.phase == beforeStart {
		t.turn = 0
	}
	return t
}

func (t *trap) springs(step string, now route.Record) bool {
	if t.step != step || now.Turn < t.turn || (slices.Contains(frequentSteps, step) && now.Phase != t.phase) {
		return false
	}
	t.skip--
	return t.skip < 0
}

// fateOf springs a trap, if one waits for a request.
func (w *world) fateOf(l *link, r request) fate {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	f := fate{isPlain: true, there: time.Duration(w.random.Int64N(int64(w.plan.latency))) + w.plan.latency/2}
	if l.proxy.isPaused() {
		f.isPlain = false
		f.before = l.proxy.awaitResume
	}
	if wait := time.Until(l.stalledUntil); wait > 0 && (!l.onlyRecords || r.path == recordsPath) {
		f.isPlain = false
		f.there += wait
		f.losesRequest = w.random.IntN(2) == 0
	}
	if len(w.traps) == 0 {
		return f
	}
	step := stepOf(r)
	at := slices.IndexFunc(w.traps, func(t *trap) bool { return t.springs(step, w.record) })
	if at < 0 {
		return f
	}
	kind := w.traps[at].fault
	w.traps = slices.Delete(w.traps, at, at+1)
	w.sprung = append(w.sprung, string(kind)+" at "+step)
	w.note("%s at %s: %s to %s, %s %s", kind, step, l.proxy.name, l.to.name, r.method, r.path)
	if kind == delay && step == "client write" && w.plan.isInPlace && (w.flaw != "" || w.random.IntN(2) == 0) {
		f.isPlain = false
		f.isSlowInNode = true
		return f
	}
	return w.spoil(f, kind, l)
}

// spoil has a fault strike just before a request arrives, or just after.
func (w *world) spoil(f fate, kind fault, l *link) fate {
	f.isPlain = false
	isEarly := w.random.IntN(3) > 0
	var strike func()
	switch kind {
	case fail:
		f.losesRequest = isEarly
		f.losesReply = true
		return f
	case delay:
		f.isGivenUp = isEarly && w.random.IntN(2) == 0
		strike = w.outlastSomething
	case pause:
		strike = l.proxy.pause
	case kill:
		strike = func() { w.replace(l.proxy) }
	case crash:
		strike = func() { w.crash(l.to) }
	case stall:
		until, onlyRecords := time.Now().Add(time.Duration(w.random.Int64N(int64(longestFault)))), w.random.IntN(2) == 0
		for _, each := range l.proxy.links {
			if each == l || w.random.IntN(3) > 0 {
				each.stalledUntil = until
				each.onlyRecords = onlyRecords
			}
		}
		return f
	}
	if isEarly {
		f.before = strike
	} else {
		f.after = strike
	}
	return f
}

// longestFault outlasts every lease, and every hold between two clusters. longestInPlace outlasts a hold in one.
const longestFault, longestInPlace = 12 * time.Second, 20 * time.Second

// outlastSomething sleeps for any time, or until a while after the next switch.
func (w *world) outlastSomething() {
	if w.between(0, 3) == 0 {
		w.sleep(w.between(0, w.between(time.Second, longestFault)))
		return
	}
	w.mutex.Lock()
	turned := w.turned
	w.mutex.Unlock()
	longest := longestFault
	if w.plan.isInPlace {
		longest = longestInPlace
	}
	select {
	case <-turned:
		w.sleep(w.between(0, 4*time.Second))
	case <-time.After(longest):
	case <-w.calm.Done():
	}
}

func (w *world) crash(m *model) {
	down := w.between(0, 2*time.Second)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	m.downUntil = time.Now().Add(down)
	m.version++
	for _, x := range m.indices {
		for _, id := range x.restart() {
			if m == w.serving() && (!x.isHidden() || len(x.aliases) > 0) {
				w.ledger.excuse(x, id, w.record.Phase == route.Sealed || w.record.IsRenaming())
			}
		}
	}
}
