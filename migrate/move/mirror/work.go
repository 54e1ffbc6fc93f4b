package mirror

import (
	"context"
	"maps"
	"slices"
	"time"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/migrate/move/route"
)

const (
	// workVersion 2 has the leases of changefeed in place of workers and owners.
	workVersion  = 2
	asideVersion = 1
)

// work is what the proxies of one move tell each other.
type work struct {
	changefeed.Leases
	// Turn is that of the record for which Units hold.
	Turn     int                `json:"turn"`
	Problems map[string]problem `json:"problems,omitempty"` // by proxy
	Units    map[string]report  `json:"units"`
	// Copies holds each index's uuid on From and on To. Only such an index is ever deleted.
	Copies map[string][2]string `json:"copies"`
	// Floors holds, by uuid, a primary term below which a copy was never written.
	Floors map[string]int64 `json:"floors,omitempty"`
	// BypassingWrites counts those that reached the copy past the move, and Aside the documents kept from them.
	BypassingWrites int64 `json:"bypassingWrites"`
	Aside           int64 `json:"aside"`
	// LeftOut counts the rejected documents that switches have gone on without.
	LeftOut int64 `json:"left_out,omitempty"`
	// Rates has how many documents each proxy copies in a second.
	Rates map[string]float64 `json:"rates,omitempty"`
	// Clones has, by index, what a switch in place knows of those that it has made.
	Clones map[string]succession `json:"clones,omitempty"`
}

// problem is why a proxy's last round failed.
type problem struct {
	Text string `json:"text"`
	// Failed means that trying again will not help.
	Failed bool `json:"failed,omitempty"`
}

// report is how far a unit has come.
type report struct {
	Indices map[string]progress `json:"indices,omitempty"`
	// AsOf is the last time at which the copy was known to be whole.
	AsOf time.Time `json:"as_of,omitzero"`
}

func (r report) isUntouched() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.Indices)), func(p progress) bool { return p.Untouched })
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
	// Lineage is History without the primary terms, which is what format version 1 had in History.
	Lineage string `json:"lineage,omitempty"`
	// Done is, by shard of the serving side, the number up to which documents are copied.
	Done map[int]int64 `json:"done"`
	// Exact is set if the deletes up to Done are copied too.
	Exact bool `json:"exact,omitempty"`
	// Marks is, by shard of the copy, the number up to which all writes are accounted for.
	Marks map[int]int64 `json:"marks"`
	// Untouched is set by a switch: no proxy has written to the copy since Marks.
	Untouched bool `json:"untouched,omitempty"`
	// Rejected are the documents that count as Done, although the copy lacks them.
	Rejected []rejected `json:"rejected,omitempty"`
}

func workOf(store *route.Store, r route.Record) cluster.Document[work] {
	return cluster.Document[work]{
		Cluster: store.Cluster(r.To), Index: route.StateIndex, ID: "work-" + r.ID, Version: workVersion, Oldest: 1, New: newWork,
	}
}

func newWork() *work {
	return &work{
		Problems: map[string]problem{}, Units: map[string]report{}, Copies: map[string][2]string{}, Floors: map[string]int64{},
		Rates: map[string]float64{},
	}
}

// reached returns the report that has a shard of an index, and its progress there.
func (w *work) reached(p *pair, shard int) (report, progress, bool) {
	found := w.Units[p.unitOf(shard)]
	at := found.Indices[p.name]
	_, has := at.Done[shard]
	return found, at, has && at.History == p.history()
}

func (w *work) problem() (text string, failed bool) {
	for _, proxy := range slices.Sorted(maps.Keys(w.Problems)) {
		if one := w.Problems[proxy]; w.Beats[proxy] > 0 && !failed {
			text, failed = one.Text, one.Failed
		}
	}
	return text, failed
}

// workInTurn is the work document as the proxies of one turn share it.
type workInTurn struct {
	document cluster.Document[work]
	turn     int
}

func (d workInTurn) enter(w *work) error {
	if w.Turn > d.turn {
		return errNotOwner
	} else if w.Turn < d.turn {
		w.turn(d.turn)
	}
	return nil
}

// Read implements changefeed.Document.
func (d workInTurn) Read(ctx context.Context) (*work, error) {
	w, err := d.document.Read(ctx)
	if err != nil {
		return nil, err
	}
	return w, d.enter(w)
}

// Update implements changefeed.Document.
func (d workInTurn) Update(ctx context.Context, change func(*work) error) (*work, error) {
	return d.document.Update(ctx, func(w *work) error {
		if err := d.enter(w); err != nil {
			return err
		}
		return change(w)
	})
}

// turn swaps the sides. At a switch they were alike, so what was done on one is the mark on the other.
func (w *work) turn(to int) {
	if to != w.Turn+1 { // no proxy worked in the turn between
		clear(w.Units)
	}
	for key, unit := range w.Units {
		for name, p := range unit.Indices {
			p = w.Clones[name].apply(p)
			w.LeftOut += int64(len(p.Rejected))
			// To the old side, a document that was set aside is one that was deleted.
			isExact := len(p.Rejected) == 0
			unit.Indices[name] = progress{History: p.History, Lineage: p.Lineage, Done: p.Marks, Marks: p.Done, Exact: isExact, Untouched: true}
		}
		w.Units[key] = report{Indices: unit.Indices, AsOf: unit.AsOf}
	}
	w.Leases = changefeed.Leases{Granted: w.Granted}
	clear(w.Problems)
	clear(w.Rates)
	clear(w.Clones)
	w.Turn = to
}
