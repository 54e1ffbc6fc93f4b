package mergetable

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
)

// versionWrites is a request's writes to one table of the version engine. The cluster ranks a row against
// the stored one. The table's tombstones rank it against deletes, which the cluster forgets when it restarts.
type versionWrites struct {
	*batch
	table      *table
	tombstones *tombstones
	// latestDelete is as it was before the first row was looked up. While it is "", rows need not wait for that.
	latestDelete string
	err          error

	// unranked are deletes without a version, which wait to see whether a row of their key follows.
	unranked map[string][]*item
	// waiting have their lines in row.
	waiting []*item
	sent    []*item
	// outranking are the deletes that dropped a row. An earlier try of that row may have been written.
	outranking versions
}

func (b *batch) versionWritesOf(t *table) *versionWrites {
	w := b.versioned[t.index]
	if w == nil {
		w = &versionWrites{batch: b, table: t, tombstones: b.x.tombstonesOf(t.index), unranked: map[string][]*item{}, outranking: versions{}}
		w.latestDelete, w.err = w.tombstones.latestDelete()
		b.versioned[t.index] = w
	}
	return w
}

// write takes the current row, or a delete.
func (w *versionWrites) write(it *item) {
	switch {
	case w.err != nil:
		it.fail(w.err)
	case !it.versioned:
		w.unranked[it.id] = append(w.unranked[it.id], it)
	default:
		w.rankDeletesBefore(it)
		w.queue(it)
	}
}

// rankDeletesBefore gives the waiting deletes of a row's key a version just below the row's.
// Without one, a repeated request would delete the row, which could then not come back.
func (w *versionWrites) rankDeletesBefore(row *item) {
	if w.unranked[row.id] == nil {
		return
	}
	version := max(row.version-1, 0)
	for _, earlier := range w.items[:len(w.items)-1] {
		if earlier.versioned && earlier.id == row.id && earlier.table.index == row.table.index && !earlier.deletes {
			version = max(version, min(earlier.version, math.MaxInt64-1)+1)
		}
	}
	for _, it := range w.unranked[row.id] {
		it.version, it.versioned = version, true
		w.queue(it)
	}
	delete(w.unranked, row.id)
}

func (w *versionWrites) queue(it *item) {
	w.lines = it.appendLines(w.lines[:0], w.row)
	if w.latestDelete == "" {
		w.sent = append(w.sent, it)
		w.send(w.lines, it)
		return
	}
	it.row = string(w.lines)
	w.waiting = append(w.waiting, it)
	w.waitingBytes += len(it.row)
	if w.waitingBytes >= heldRowBytes {
		w.releaseAll()
	}
}

func (b *batch) releaseAll() {
	for _, w := range b.versioned {
		w.release()
	}
	b.waitingBytes = 0
}

// release sends the waiting items, but for the rows that a delete outranks.
func (w *versionWrites) release() {
	if len(w.waiting) == 0 {
		return
	}
	stored, err := w.tombstones.read(idsOf(w.waiting))
	deleted := w.tombstones.inForce(stored)
	for _, it := range w.waiting {
		switch {
		case err != nil:
			it.fail(err)
		case !it.deletes && it.version < deleted[it.id]:
			it.lose(outdated)
			w.outranking.raise(it.id, deleted[it.id])
		default:
			w.sent = append(w.sent, it)
			w.send(append(w.lines[:0], it.row...), it)
		}
		it.row = ""
	}
	w.waiting = nil
}

// sendRest sends all that waits.
func (w *versionWrites) sendRest() {
	for _, deletes := range w.unranked {
		for _, it := range deletes {
			w.queue(it)
		}
	}
	clear(w.unranked)
	w.release()
}

// confirm comes after the cluster's reply, and before the caller's. It makes the deletes durable, and takes
// out the rows that crossed a delete on their way. What it cannot confirm fails, so that it is sent again.
func (w *versionWrites) confirm() {
	w.refuseDoubtfulDeletes()
	var rows, applied []*item
	deletes := versions{}
	for _, it := range w.sent {
		switch {
		case it.failed() || (it.dropped != "" && (!it.deletes || !it.versioned)):
			continue
		case !it.deletes:
			rows = append(rows, it)
		case it.versioned:
			deletes.raise(it.id, it.version)
		default:
			deletes.raise(it.id, gjson.Get(it.result, "_version").Int())
		}
		applied = append(applied, it)
	}
	if err := w.reconcile(deletes, rows); err != nil {
		failAll(applied, err)
	}
	_ = w.removeOlder(w.outranking) // these rows were dropped in any case
}

func (w *versionWrites) reconcile(deletes versions, rows []*item) error {
	if len(deletes) == 0 {
		if len(rows) == 0 {
			return nil
		}
		if latest, err := w.tombstones.latestDelete(); err != nil || latest == w.latestDelete {
			return err
		}
	}
	return w.tombstones.reconcile(deletes, rows, func(outranking versions) error {
		for id, version := range deletes {
			outranking.raise(id, version)
		}
		return w.removeOlder(outranking)
	})
}

// removeOlder deletes the rows that are below some versions.
func (w *versionWrites) removeOlder(than versions) error {
	var removals []*item
	for _, id := range slices.Sorted(maps.Keys(than)) {
		if than[id] > 0 {
			it := removal(w.table, id, than[id]-1)
			removals = append(removals, it)
			w.send(it.appendLines(w.lines[:0], nil), it)
		}
	}
	return w.finishRemovals(removals)
}

// refuseDoubtfulDeletes fails each delete that left its row in place because of a version whose meaning
// is not declared. It may be an offset, and then the writer meant the row to go.
func (w *versionWrites) refuseDoubtfulDeletes() {
	doubtful := slices.DeleteFunc(slices.Clone(w.sent), func(it *item) bool { return !it.isDoubtful() || it.dropped == "" })
	if len(doubtful) == 0 {
		return
	}
	present, err := w.tombstones.get(w.table.index, idsOf(doubtful), url.Values{"_source": {"false"}})
	for _, it := range doubtful {
		if row, exists := present[it.id]; err != nil {
			it.fail(err)
		} else if exists && !w.wrote(it.id, row.Get("_version").Int(), it) {
			it.fail(it.doubt())
		}
	}
}

// wrote reports whether this request stored a version of a row after some item.
func (w *versionWrites) wrote(id string, version int64, after *item) bool {
	return slices.ContainsFunc(w.sent[slices.Index(w.sent, after):], func(it *item) bool {
		return it.id == id && it.version == version && !it.deletes && it.dropped == "" && it.status < http.StatusBadRequest
	})
}
