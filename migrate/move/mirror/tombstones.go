package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/internal/bulk"
	"pplproxy/internal/primarykey"
)

// A table remembers its deletes for a while, so that a late older row does not bring a key back. Its copy must too.

// engine returns the merge engine of a table, or "".
func (x *index) engine() string {
	return x.mappings.Get("_meta." + primarykey.MetaKey + ".merge_engine").Str
}

// tombstoneCursor is how far copyTombstones has come.
type tombstoneCursor struct {
	// next is the first sequence number that may not have been read, in a history and for some tables.
	next    int64
	history string
	tables  map[string]copiedTable
}

type copiedTable struct{ name, uuid string }

// copyTombstones brings over those that were stored since the last call.
func (m *Mirror) copyTombstones(ctx context.Context) error {
	tables := map[string]copiedTable{} // by the original's uuid
	for name, original := range m.originals {
		if original.isTable() && m.copies[name] != nil {
			tables[original.uuid] = copiedTable{m.copies[name].name, m.copies[name].uuid}
		}
	}
	if len(tables) == 0 {
		return nil
	}
	states, err := catalog.States(ctx, m.from, primarykey.TombstoneIndex)
	state, exists := states[primarykey.TombstoneIndex]
	if err != nil || !exists {
		return err
	}
	if state.History == "" {
		return fmt.Errorf("[%s], which has the tables' deleted keys, is not available", primarykey.TombstoneIndex)
	}
	at := &m.tombstones
	if at.history != state.History || !maps.Equal(at.tables, tables) {
		*at = tombstoneCursor{history: state.History, tables: tables}
	}
	if state.Heads[0] < at.next {
		return nil
	}
	if at.next == 0 {
		// It may exist, and any other refusal shows below.
		_ = send(ctx, m.to, http.MethodPut, []byte(primarykey.TombstoneSettings), primarykey.TombstoneIndex)
	}
	if err := m.from.Refresh(ctx, primarykey.TombstoneIndex); err != nil {
		return err
	}
	shard := changefeed.Shard{Cluster: m.from, Index: primarykey.TombstoneIndex}
	return shard.Changes(ctx, at.next-1, state.Heads[0], changefeed.Reading{Source: true}, func(hits []gjson.Result, through int64) error {
		if err := m.putTombstones(ctx, hits, tables); err != nil {
			return err
		}
		at.next = max(at.next, min(through, state.Committed[0])+1) // a write that is under way shows later, under its lower number
		return nil
	})
}

// putTombstones writes on conditions that were read before the switch, so a late request replaces nothing newer.
func (m *Mirror) putTombstones(ctx context.Context, hits []gjson.Result, tables map[string]copiedTable) error {
	var keys []key
	var tombstones []primarykey.Tombstone
	changed := map[copiedTable]bool{}
	for _, hit := range hits {
		tombstone := primarykey.ReadTombstone(hit)
		table, isMoved := tables[tombstone.Table]
		if digest, isTombstone := strings.CutPrefix(hit.Get("_id").Str, tombstone.Table); isMoved && isTombstone {
			tombstone.Table = table.uuid
			keys = append(keys, key{ID: table.uuid + digest})
			tombstones = append(tombstones, tombstone)
			changed[table] = true
		}
	}
	present, err := fetch(ctx, m.to, primarykey.TombstoneIndex, keys, true)
	if err != nil || len(keys) == 0 {
		return err
	}
	if err := m.confirm(ctx); err != nil {
		return err
	}
	writeOf := func(verb, id string, document any) action {
		source, _ := json.Marshal(document) // of strings and numbers
		return action{Head: bulk.Head{Name: verb, Index: primarykey.TombstoneIndex, ID: id}, source: string(source)}
	}
	var actions []action
	for i, found := range present {
		if !found.Get("found").Bool() {
			actions = append(actions, writeOf("create", keys[i].ID, tombstones[i]))
		} else if primarykey.ReadTombstone(found) != tombstones[i] {
			actions = append(actions, writeOf("index", keys[i].ID, tombstones[i]).ifStill(found))
		}
	}
	for table := range changed {
		latest := primarykey.LatestDelete{Table: table.uuid, Token: rand.Text()}
		actions = append(actions, writeOf("index", primarykey.LatestDeleteID(table.name), latest))
	}
	if done, err := perform(ctx, m.to, noGate, actions); err != nil || len(done.conflicts) == 0 {
		return cmp.Or(err, done.refusal())
	}
	return fmt.Errorf("the tables' deleted keys on %s changed meanwhile", m.record.Copying())
}
