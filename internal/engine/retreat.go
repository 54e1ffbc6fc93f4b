package engine

import (
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"pplproxy/internal/cluster"
	"pplproxy/painless"
	"pplproxy/pushdown"
)

// refusalMemory is how long queries go without scripts after a cluster forbade one.
const refusalMemory = 30 * time.Second

// scriptRefusal is when a cluster last said that it runs no scripts.
type scriptRefusal struct{ at atomic.Pointer[time.Time] }

func (r *scriptRefusal) isRecent() bool {
	at := r.at.Load()
	return at != nil && time.Since(*at) < refusalMemory
}

// without returns the shapes that pushdown must not use now.
func (q *Query) without() map[string]bool {
	if !q.scriptFailed.Load() && !q.overLimit.Load() && !q.engine.scriptRefusal.isRecent() {
		return q.Without
	}
	without := map[string]bool{}
	maps.Copy(without, q.Without)
	if without[pushdown.ScriptShape] = true; q.overLimit.Load() {
		without[pushdown.SlicesShape] = true
	}
	return without
}

// giveUpScripts reports whether err is a script's: it was forbidden, hit a limit, or
// met data that only the coordinator can judge. If so, later plans have no scripts.
func (q *Query) giveUpScripts(err error) bool {
	failure, ok := errors.AsType[*cluster.Error](err)
	if !ok || !painless.Failed(failure.Body) {
		return false
	}
	if painless.Refused(failure.Body) {
		q.engine.scriptRefusal.at.Store(new(time.Now()))
	}
	q.scriptFailed.Store(true)
	return true
}

// mostRetreats allows for giving up scripts, and then all pushdown.
const mostRetreats = 2

// retreat reports whether a plan that asks less of the cluster may succeed where one
// failed with err. If so, later plans do.
func (q *Query) retreat(err error) bool {
	// Limits are settings of each index, which cost a request and a right to read.
	// Elasticsearch 7 cannot search doc values.
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && (refusal.IsTooLarge() || refusal.Mentions("since it is not indexed")) {
		return !q.overLimit.Swap(true)
	}
	return q.giveUpScripts(err)
}
