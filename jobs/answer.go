package jobs

import (
	"hash/maphash"
	"slices"

	"pplproxy/catalog"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// readingShare is how much of a job's progress is its reading. The rest stands for what follows the last document.
const readingShare = 0.95

// answer is what a job's query has given so far.
type answer struct {
	// early, if set, is shown in place of final until that is whole.
	early, final *rows
	rights       []catalog.Dependency
	// wasRead is set once some row has been handed out.
	wasRead bool
	// repeated is set while a query that began anew has not yet caught up with the final rows.
	repeated *repetition
}

type repetition struct {
	count  int
	digest maphash.Hash
}

func (a *answer) shown() *rows {
	if a.early != nil {
		return a.early
	}
	return a.final
}

func (a *answer) dropEarly() {
	a.early.close()
	a.early = nil
}

func (a *answer) dropRows() {
	a.dropEarly()
	a.final.close()
	a.final = nil
}

var errRowsChanged = diag.New(diag.Conflict, "the query had to start again, and its rows are no longer those that were handed out").
	Hint("the data or its mappings changed meanwhile; run it again")

// watcher is a job as its query sees it.
type watcher struct{ *Job }

// Advance implements engine.Watcher.
func (w watcher) Advance(share float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if done := readingShare * min(share, 1); w.state.Status == Running && done > w.state.Done {
		w.state.Done = done
	}
}

// Begin implements engine.Watcher. Final rows that were handed out cannot be taken back, so a later run must begin with them.
func (w watcher) Begin(attempt engine.Attempt) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.isDeleted:
		return ErrCancelled
	case !w.state.Appends || !w.wasRead:
		w.dropRows()
		w.final = &rows{account: w.account, shape: attempt.Shape}
		w.state.Appends = attempt.Appends
		w.wasRead = false
		w.rights = attempt.Rights
		w.publish()
		return nil
	}
	before, _ := w.final.shape.Layout()
	now, _ := attempt.Shape.Layout()
	if !attempt.Appends || !slices.Equal(before, now) {
		return errRowsChanged
	}
	w.rights = slices.Concat(w.rights, attempt.Rights)
	w.repeated = &repetition{}
	w.repeated.digest.SetSeed(w.final.digest.Seed())
	return nil
}

// Show implements engine.Watcher.
func (w watcher) Show(result *engine.Result, share float64) error {
	early := &rows{account: w.account, shape: engine.ShapeOf(result.Columns)}
	var err error
	for i := 0; i < len(result.Rows) && err == nil; i++ {
		err = early.add(result.Rows[i])
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || w.isDeleted || w.state.Appends {
		early.close()
		return err
	}
	w.dropEarly()
	w.early = early
	w.state.Read = share
	w.publish()
	return nil
}

// Append implements engine.Watcher.
func (w watcher) Append(batch []value.Row) error {
	if err := w.add(batch); err != nil || w.pace == nil {
		return err
	}
	w.mu.Lock()
	state := w.state
	w.mu.Unlock()
	if state.Appends {
		w.pace(state.Total)
	}
	return nil
}

func (w watcher) add(batch []value.Row) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isDeleted {
		return ErrCancelled
	}
	for _, row := range batch {
		add := w.final.add
		if w.repeated != nil {
			add = w.repeat
		}
		if err := add(row); err != nil {
			return err
		}
	}
	if w.early == nil && w.final.count != w.state.Total {
		w.publish()
	}
	return nil
}

// repeat takes a row that the job has already. It needs mu held.
func (w watcher) repeat(row value.Row) error {
	r := w.repeated
	_, _ = r.digest.Write(appendRow(nil, row)) // a hash takes any write
	if r.count++; r.count < w.final.count {
		return nil
	}
	if r.digest.Sum64() != w.final.digest.Sum64() {
		return errRowsChanged
	}
	w.repeated = nil
	return nil
}

// end is called after the query's last row.
func (w watcher) end() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.isDeleted:
		return ErrCancelled
	case w.repeated != nil:
		return errRowsChanged
	}
	return w.final.end()
}
