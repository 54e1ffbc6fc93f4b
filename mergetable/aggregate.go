package mergetable

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
)

// rankedMerge is some writes to an aggregate table that has versions. What is merged cannot be taken out again,
// so a row is merged only into a stored row that was there before its key's tombstone was read. The stored row's
// epoch shows that: it is drawn when the row is created, and again by each delete that leaves a part of it.
type rankedMerge struct {
	*batch
	table      *table
	tombstones *tombstones
	token      string
	// created are the rows that were sent for keys that had none.
	created []*item
}

// The modes of delete.painless.
const (
	tryDelete   = "try"
	applyDelete = "apply"
	wholeDelete = "whole"
)

// mergeRanked settles the items of one table.
func (b *batch) mergeRanked(items []*item, token string) {
	t := items[0].table
	m := &rankedMerge{batch: b, table: t, tombstones: b.x.tombstonesOf(t.index), token: token}
	pending := m.applyDeletes(items)
	for idle := 0; len(pending) > 0; {
		left, err := m.round(pending)
		if len(left) == len(pending) {
			idle++
		}
		if err == nil && idle > mostTries {
			err = errContended
		}
		if err != nil {
			failAll(pending, err)
			break
		}
		pending = left
	}
	created := slices.DeleteFunc(m.created, func(it *item) bool { return it.status != http.StatusCreated })
	if len(created) > 0 {
		if err := m.tombstones.reconcile(nil, created, m.removeOlder); err != nil {
			failAll(created, err)
		}
	}
}

// applyDeletes settles the deletes that have a version, and returns the other items that are still to be sent.
// Those deletes go first, while the newer rows are not yet merged with the older.
func (m *rankedMerge) applyDeletes(items []*item) (others []*item) {
	isRankedDelete := func(it *item) bool { return it.deletes && it.versioned }
	deletes := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !isRankedDelete(it) })
	// A delete that the caller may not make, or that cannot be applied, must leave no tombstone.
	m.sendDeletes(deletes, tryDelete)
	m.refuseDoubtfulDeletes(items)
	deletes = slices.DeleteFunc(deletes, (*item).failed)
	if len(deletes) > 0 {
		deleted := versions{}
		for _, it := range deletes {
			deleted.raise(it.id, it.version)
		}
		err := m.tombstones.reconcile(deleted, nil, func(versions) error {
			m.sendDeletes(deletes, applyDelete)
			return nil
		})
		if err != nil {
			failAll(deletes, err)
		}
	}
	// Of a row and a delete with one version, the later stands.
	later := versions{}
	for _, it := range slices.Backward(items) {
		version, isDeleted := later[it.id]
		switch {
		case isRankedDelete(it):
			if !it.failed() {
				later.raise(it.id, it.version)
			}
		case isDeleted && !it.deletes && it.version <= version:
			it.lose(outdated)
		default:
			others = append(others, it)
		}
	}
	slices.Reverse(others)
	return others
}

// refuseDoubtfulDeletes does for the rows before a delete what the script does for the stored row.
func (m *rankedMerge) refuseDoubtfulDeletes(items []*item) {
	newest := versions{}
	for _, it := range items {
		switch {
		case !it.deletes:
			newest.raise(it.id, it.version)
		case it.isDoubtful() && it.version < newest[it.id]:
			it.fail(it.doubt())
		case it.version >= newest[it.id] || !it.versioned:
			delete(newest, it.id)
		}
	}
}

func (m *rankedMerge) sendDeletes(deletes []*item, mode string) {
	var columns []string
	for _, name := range slices.Sorted(maps.Keys(m.table.Aggregates)) {
		if m.table.Aggregates[name] != "last_value" {
			columns = append(columns, name)
		}
	}
	for _, it := range deletes {
		params := dsl.Object{"version": it.version, "mode": mode, "columns": columns, "epoch": newEpoch()}
		if mode == tryDelete && it.isDoubtful() {
			params["doubt"] = it.doubt().Error()
		}
		lines := append(it.appendScript(m.lines[:0], deleteScript), encode(params)...)
		m.send(append(lines, "}}\n"...), it)
	}
	m.finishRequest()
}

func newEpoch() string { return rand.Text()[:12] }

// removeOlder deletes the stored rows that are wholly below some versions.
func (m *rankedMerge) removeOlder(than versions) error {
	var removals []*item
	for id, version := range than {
		removals = append(removals, removal(m.table, id, version-1))
	}
	m.sendDeletes(removals, wholeDelete)
	return m.finishRemovals(removals)
}

// round sends what can be sent of each key, and returns the rest.
func (m *rankedMerge) round(pending []*item) (left []*item, err error) {
	if m.broken != nil {
		return nil, m.broken
	}
	states, deleted, err := m.look(pending)
	if err != nil {
		return nil, err
	}
	// begun has the keys with an item in this round, and ended those that take no more.
	begun, ended, outranking := map[string]bool{}, map[string]bool{}, versions{}
	for _, it := range pending {
		state, exists := states[it.id]
		it.isPending = true
		switch {
		case exists && state.Get("version").Int() < deleted[it.id]: // its writer crossed the delete, and has yet to see that
			outranking[it.id] = deleted[it.id]
		case !it.deletes && it.version < deleted[it.id]:
			it.isPending = false
			it.lose(outdated)
		case ended[it.id] || (it.deletes && begun[it.id]):
			ended[it.id] = true
		default:
			// A new key gets one row, which can be taken out whole.
			begun[it.id], ended[it.id] = true, it.deletes || !exists
			m.holdInEpoch(it, state, exists)
		}
	}
	m.sendHeld(m.token)
	left = slices.DeleteFunc(slices.Clone(pending), func(it *item) bool { return !it.isPending })
	if err := m.removeOlder(outranking); err != nil {
		failAll(left, err)
		return nil, nil
	}
	return left, nil
}

func (m *rankedMerge) holdInEpoch(it *item, state gjson.Result, exists bool) {
	it.isPending = false
	it.creates = !exists
	it.epoch = state.Get("epoch").Str
	if !it.deletes {
		m.row, _ = scan(it.row, m.row) // it was read before
	}
	if !exists && !it.deletes {
		it.epoch = newEpoch()
		m.created = append(m.created, it)
	}
	m.hold(it)
}

// look reads the working state of the stored rows, and only then the tombstones.
func (m *rankedMerge) look(items []*item) (states map[string]gjson.Result, deleted versions, err error) {
	ids := slices.Compact(slices.Sorted(slices.Values(idsOf(items))))
	wanted := url.Values{"_source_includes": {primarykey.State + ".epoch," + primarykey.State + ".version"}}
	if states, err = m.tombstones.get(m.table.index, ids, wanted); err != nil {
		return nil, nil, err
	}
	for id, row := range states {
		states[id] = row.Get("_source." + primarykey.State)
	}
	err = m.tombstones.onOneCluster(func() error {
		stored, err := m.tombstones.read(ids)
		deleted = m.tombstones.inForce(stored)
		return err
	})
	return states, deleted, err
}
