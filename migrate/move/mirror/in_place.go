package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/shape"
)

// In place, an index has a new name in each turn. In turn t its copy is hidden and marked t+1. A switch clones the index
// to one marked t+2, which is the copy of the next turn, and then has the cluster delete it and give its names to the copy.
//
// No name is used twice, so a late request to replace an index finds none, and changes nothing. Each change of a block
// goes through a gate, so none arrives between the last look and that step.

// nameOfCopy returns the name that an index's copy is created with.
func (m *Mirror) nameOfCopy(name string) string {
	if m.record.InPlace() {
		return indexname.Marked(name, m.record.Turn+1, m.record.Tag())
	}
	return name
}

// inTurn returns, by their plain names, the indices that are marked with a turn that passes a test. No mark counts as 0.
func (m *Mirror) inTurn(indices map[string]*index, passes func(turn int) bool) map[string]*index {
	found := map[string]*index{}
	for _, x := range indices {
		if name, turn := indexname.CutMark(x.name, m.record.Tag()); passes(turn) {
			found[name] = x
		}
	}
	return found
}

// isSpare reports whether an index is a copy or a clone of some move in place, and does not serve.
func (x *index) isSpare() bool { return x.isHidden() && indexname.Unmarked(x.name) != x.name }

// withoutTemplates has create make some copies, which no template may shape: it could give them aliases.
func (m *Mirror) withoutTemplates(ctx context.Context, names []string, create func() error) error {
	templates, err := m.matchingTemplates(ctx, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return indexname.Matches(pattern, name) })
	})
	if err != nil {
		return err
	} else if len(templates) == 0 {
		return create()
	}
	// A cluster refuses two templates of one priority for a name, and another proxy may be doing the same.
	empty := dsl.Object{"index_patterns": names, "priority": math.MaxInt64 - rand.Int64N(math.MaxInt32)}
	name := strings.ToLower(newGateName(m.record))
	if err = change(ctx, m.to, http.MethodPut, empty, "_index_template", name); err == nil {
		err = create()
	}
	return errors.Join(err, change(ctx, m.to, http.MethodDelete, nil, "_index_template", name))
}

// isStill reports whether no write can be under way in an index.
func (m *Mirror) isStill(x *index) bool {
	return x.blocks.write || (x.blocks.bySwitch && m.drained[x.uuid])
}

// drainAndClone is Block in place.
func (m *Mirror) drainAndClone(ctx context.Context, names []string, may func() error) error {
	if err := m.removeAliasGates(ctx); err != nil {
		return err
	}
	var busy []*index
	for _, name := range names {
		if !m.isStill(m.originals[name]) {
			busy = append(busy, m.originals[name])
		}
	}
	if len(busy) > 0 {
		err := throughGate(ctx, m.from, m.record, namesIn(busy), may, func(gate string) error { return m.drain(ctx, gate, busy) })
		if err != nil {
			return err
		}
	}
	return m.clone(ctx, names)
}

// drain blocks indices, and waits for the writes that they have begun. A cluster waits only when it adds the block.
func (m *Mirror) drain(ctx context.Context, gate string, indices []*index) error {
	if err := change(ctx, m.from, http.MethodPut, dsl.Object{writeBlock: nil, switchMark: "blocked"}, gate, "_settings"); err != nil {
		return err
	}
	reply, err := m.from.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(gate, "_block", "write")})
	blocked := map[string]bool{}
	for _, outcome := range gjson.Get(reply, "indices").Array() {
		blocked[outcome.Get("name").Str] = outcome.Get("blocked").Bool()
	}
	for _, x := range indices {
		if m.drained[x.uuid] = blocked[x.name]; !blocked[x.name] && err == nil {
			err = fmt.Errorf("[%s] has writes under way that do not end", x.name)
		}
	}
	return err
}

// clone keeps indices as they are, for the way back. It shares their files. One from a switch that was given up is
// good enough, since a copy that is not known to be whole is compared. So none is deleted, which a late request could do.
func (m *Mirror) clone(ctx context.Context, names []string) error {
	var clones errgroup.Group
	var mutex sync.Mutex
	clones.SetLimit(unitsAtOnce)
	for _, p := range m.pairsAt(m.states) {
		if m.clones[p.name] != nil || !slices.Contains(names, p.name) {
			continue
		}
		settings := dsl.Object{shape.Hidden: true}
		for key := range p.original.own.Only(shape.IsLifecycle) {
			settings[key] = nil
		}
		target := indexname.Marked(p.name, m.record.Turn+2, m.record.Tag())
		clones.Go(func() error {
			err := send(ctx, m.from, http.MethodPost, dsl.Object{"settings": settings}, p.original.name, "_clone", target)
			mutex.Lock()
			defer mutex.Unlock()
			if err == nil {
				m.clonedIn[p.name] = p.history()
			}
			return err
		})
	}
	return clones.Wait()
}

// succession says that a clone holds just what its original did at some Heads, in a History. With it, the next turn need not compare.
type succession struct {
	History string  `json:"history"`
	Heads   []int64 `json:"heads"`
	// Next and NextLineage are those of the clone and the copy.
	Next        string `json:"next"`
	NextLineage string `json:"next_lineage"`
}

// apply has a progress of the original hold for the clone, if it ends where that was made.
func (s succession) apply(p progress) progress {
	for shard, done := range p.Done {
		if shard >= len(s.Heads) || s.Heads[shard] != done {
			return p
		}
	}
	if p.History == s.History {
		p.History = s.Next
		p.Lineage = s.NextLineage
	}
	return p
}

// noteClones stores what is known of those that this switch has made.
func (m *Mirror) noteClones(ctx context.Context) error {
	found := map[string]succession{}
	for _, p := range m.pairsAt(m.states) {
		if history, isOurs := m.clonedIn[p.name]; isOurs && m.clones[p.name] != nil {
			next := *p
			next.original = m.clones[p.name]
			next.state = m.states[1][next.original.name]
			found[p.name] = succession{History: history, Heads: next.state.Heads, Next: next.history(), NextLineage: next.lineage()}
		}
	}
	if len(found) == 0 {
		return nil
	}
	_, err := m.work.Update(ctx, func(w *work) error {
		w.Clones = found
		return nil
	})
	return err
}

// Rename gives the names of the indices that served in the last turn to their copies. It may be repeated.
func (m *Mirror) Rename(ctx context.Context) error {
	// One request reads both, so it shows them all before the step, or all after it.
	all, err := readIndices(ctx, m.from, m.record.Index+","+m.record.Copies())
	if err != nil {
		return err
	}
	replaced := m.inTurn(all, func(turn int) bool { return turn < m.record.Turn })
	serving := m.inTurn(all, func(turn int) bool { return turn == m.record.Turn })
	var actions []dsl.Object
	var hidden []string
	for _, name := range slices.Sorted(maps.Keys(serving)) {
		x, old := serving[name], replaced[name]
		switch {
		case !x.isHidden():
		case len(x.aliases.Map()) > 0:
			hidden = append(hidden, x.name)
		case old == nil || !old.blocks.refusesWrites(): // it was deleted since the last look, and perhaps made anew
			actions = append(actions, dsl.Object{"remove_index": dsl.Object{"index": x.name}})
		default:
			hidden = append(hidden, x.name)
			actions = append(actions, dsl.Object{"remove_index": dsl.Object{"index": old.name}}, addAlias(x.name, old.name, gjson.Result{}))
			for alias, options := range old.aliases.ForEach {
				actions = append(actions, addAlias(x.name, alias.Str, options))
			}
		}
	}
	if len(actions) > 0 {
		if err := change(ctx, m.from, http.MethodPost, dsl.Object{"actions": actions}, "_aliases"); err != nil {
			return err
		}
	}
	return putSettings(ctx, m.from, hidden, dsl.Object{shape.Hidden: nil})
}

// dropSpares deletes the copies and clones of a move in place that has ended. Their names are that move's alone.
func (m *Mirror) dropSpares(ctx context.Context) error {
	marked, err := readIndices(ctx, m.to, m.record.Copies())
	var names []string
	for _, x := range marked {
		if _, turn := indexname.CutMark(x.name, m.record.Tag()); turn > m.record.Turn && x.isHidden() {
			names = append(names, x.name)
		}
	}
	for _, list := range indexname.Lists(names) {
		err = errors.Join(err, change(ctx, m.to, http.MethodDelete, nil, list))
	}
	return errors.Join(err, change(ctx, m.to, http.MethodDelete, nil, "_index_template", strings.ToLower(gatePrefix(m.record))+"*"))
}
