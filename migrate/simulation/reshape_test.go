package simulation

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An index with the setting rejecting stands for one whose mapping does not take the documents that have unwanted in them.
const (
	rejecting = "mapping.rejects"
	unwanted  = "unwanted."
)

func isUnwanted(answer gjson.Result) bool { return answer.Get("error.reason").Str == "unwanted" }

var isAnAlias = failure(400, "illegal_argument_exception", "the expression matches an alias").reply()

func (m *model) resolveFor(r request, expression string) []*index {
	wildcards := r.query.Get("expand_wildcards")
	return m.resolveWith(expression, wildcards == "all" || strings.Contains(wildcards, "hidden"))
}

// block tells of the indices that it has blocked, and not of those that were.
func (m *model) block(indices []*index) reply {
	var blocked []string
	for _, x := range indices {
		if !x.isBlocked() {
			x.settings["index.blocks.write"] = "true"
			blocked = append(blocked, `{"name":"`+x.name+`","blocked":true}`)
		}
	}
	m.version++
	return reply{200, `{"acknowledged":true,"indices":[` + strings.Join(blocked, ",") + "]}"}
}

// admit is called with the world's mutex, and gives that up while a write is slow. It returns the indices that took writes before.
func (m *model) admit() map[string]*index {
	open := map[string]*index{}
	for _, name := range []string{ordersIndex, ordersAlias} {
		if x := m.named(name); x != nil && !x.isBlocked() {
			open[name] = x
		}
	}
	done := make(chan struct{})
	defer close(done)
	m.admitted = append(m.admitted, done)
	m.world.mutex.Unlock()
	m.world.outlastSomething()
	m.world.mutex.Lock()
	return open
}

// awaitAdmitted is called with the world's mutex too.
func (m *model) awaitAdmitted() {
	if m.world.flaw == leavesWrites {
		return
	}
	waited := slices.Clone(m.admitted)
	m.world.mutex.Unlock()
	for _, done := range waited {
		<-done
	}
	m.world.mutex.Lock()
}

// clone keeps the documents with their numbers, under the next primary term.
func (m *model) clone(r request, name, target string) reply {
	source := m.indices[name]
	switch {
	case source == nil:
		return isAnAlias
	case !source.isBlocked():
		return failure(500, "illegal_state_exception", "the index must be read-only").reply()
	case m.named(target) != nil:
		return failure(400, "resource_already_exists_exception", "exists").reply()
	}
	settings := maps.Clone(source.settings)
	for key, setting := range gjson.Get(r.body, "settings").ForEach {
		settings[key.Str] = setting.String()
	}
	source.flush()
	highest := slices.MaxFunc(source.shards, func(a, b *shard) int { return int(a.term - b.term) }).term
	for i, s := range m.create(target, settings).shards {
		s.term = highest + 1
		s.head = source.shards[i].head
		s.live = maps.Clone(source.shards[i].live)
		s.sync()
		s.visible = s.synced
	}
	return acknowledged
}

// runReader searches by a pattern, which must find each document once.
func (w *world) runReader() {
	for w.calm.Err() == nil {
		w.sleep(w.between(0, 4*time.Second))
		answer := w.anyProxy().send(http.MethodPost, "/"+ordersIndex+"*/_search", `{"size":1000}`)
		ids := strings.Fields(strings.Trim(strings.ReplaceAll(gjson.Get(answer.body, "hits.hits.#._id").Raw, ",", " "), "[]"))
		w.mutex.Lock()
		if len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids) {
			w.fail("a pattern finds a document twice: %s", answer.body)
		} else if answer.status != http.StatusOK {
			w.expectFault("a search failed with %d: %s", answer.status, answer.body)
		}
		w.mutex.Unlock()
	}
}
