package mirror

import (
	"maps"
	"slices"
	"time"

	"pplproxy/cluster"
	"pplproxy/migrate/move/route"
)

const (
	// formatVersion covers the work documents and what is set aside.
	formatVersion = 1

	beatEvery = time.Second
	// lease is how long a proxy may be silent before the others take its units. It stops writing at half of that.
	lease = 6 * time.Second
)

// work is what the proxies of one move tell each other.
type work struct {
	// Turn is that of the record for which Units hold.
	Turn    int               `json:"turn"`
	Workers map[string]worker `json:"workers"`
	Units   map[string]report `json:"units"`
	// Copies holds each index's uuid on From and on To. Only such an index is ever deleted.
	Copies map[string][2]string `json:"copies"`
	// Floors holds, by uuid, a primary term below which a copy was never written.
	Floors map[string]int64 `json:"floors,omitempty"`
	// BypassingWrites counts those that reached the copy past the move, and Aside the documents kept from them.
	BypassingWrites int64 `json:"bypassingWrites"`
	Aside           int64 `json:"aside"`
}

// worker is one proxy.
type worker struct {
	Beat int64 `json:"beat"`
	// Problem is why its last round failed. Failed means that trying again will not help.
	Problem string `json:"problem,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
}

// report is how far a unit has come.
type report struct {
	Owner   string              `json:"owner,omitempty"`
	Indices map[string]progress `json:"indices,omitempty"`
	// AsOf is the last time at which the copy was known to be whole.
	AsOf time.Time `json:"as_of,omitzero"`
}

// touched returns a report in which the copies of some indices no longer count as untouched.
func (r report) touched(indices ...string) report {
	r.Indices = maps.Clone(r.Indices)
	for _, name := range indices {
		if p, known := r.Indices[name]; known {
			p.Untouched = false
			r.Indices[name] = p
		}
	}
	return r
}

// progress is a unit's part of one index.
type progress struct {
	// History is that of both sides. With another, the numbers mean nothing.
	History string `json:"history"`
	// Done is, by shard of the serving side, the number up to which documents are copied.
	Done map[int]int64 `json:"done"`
	// Exact is set if the deletes up to Done are copied too.
	Exact bool `json:"exact,omitempty"`
	// Marks is, by shard of the copy, the number up to which all writes are accounted for.
	Marks map[int]int64 `json:"marks"`
	// Untouched is set by a switch: no proxy has written to the copy since Marks.
	Untouched bool `json:"untouched,omitempty"`
}

func workOf(store *route.Store, r route.Record) cluster.Document[work] {
	return cluster.Document[work]{Cluster: store.Cluster(r.To), Index: route.StateIndex, ID: "work-" + r.ID, Version: formatVersion, New: newWork}
}

func newWork() *work {
	return &work{Workers: map[string]worker{}, Units: map[string]report{}, Copies: map[string][2]string{}, Floors: map[string]int64{}}
}

// reached returns the report that has a shard of an index, and its progress there.
func (w *work) reached(p *pair, shard int) (report, progress, bool) {
	found := w.Units[p.unitOf(shard)]
	at := found.Indices[p.name]
	_, has := at.Done[shard]
	return found, at, has && at.History == p.history()
}

func (w *work) problem() (text string, failed bool) {
	for _, id := range slices.Sorted(maps.Keys(w.Workers)) {
		if one := w.Workers[id]; one.Problem != "" && !failed {
			text, failed = one.Problem, one.Failed
		}
	}
	return text, failed
}

// share gives a proxy its part of the units that have no living owner, and forgets those that are gone.
func (w *work) share(id string, units []string) (taken []string) {
	maps.DeleteFunc(w.Units, func(key string, r report) bool {
		_, exists := slices.BinarySearch(units, key)
		return !exists && r.Owner == id
	})
	owned := 0
	for _, r := range w.Units {
		if r.Owner == id {
			owned++
		}
	}
	for _, key := range units {
		r := w.Units[key]
		if _, alive := w.Workers[r.Owner]; !alive && owned*len(w.Workers) < len(units) {
			r.Owner = id
			w.Units[key], taken = r, append(taken, key)
			owned++
		}
	}
	return taken
}

// silences times other proxies' beats by this one's clock, since clocks differ.
type silences map[string]silence

type silence struct {
	beat  int64
	since time.Time
}

func (s silences) dropSilent(w *work) {
	for id, other := range w.Workers {
		if last, seen := s[id]; !seen || last.beat != other.Beat {
			s[id] = silence{other.Beat, time.Now()}
		} else if time.Since(last.since) > lease {
			delete(w.Workers, id)
		}
	}
}

// turn swaps the sides. At a switch they were alike, so what was done on one is the mark on the other.
func (w *work) turn(to int) {
	if to != w.Turn+1 { // no proxy worked in the turn between
		clear(w.Units)
	}
	for key, unit := range w.Units {
		for name, p := range unit.Indices {
			unit.Indices[name] = progress{History: p.History, Done: p.Marks, Marks: p.Done, Exact: true, Untouched: true}
		}
		w.Units[key] = report{Indices: unit.Indices, AsOf: unit.AsOf}
	}
	w.Turn = to
}
