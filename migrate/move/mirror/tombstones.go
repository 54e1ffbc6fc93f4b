package mirror

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/internal/primarykey"
)

// A table remembers its deletes for a while, so that a late older row does not bring a key back. Its copy must too.

// engine returns the merge engine of a table, or "".
func (x *index) engine() string {
	return x.mappings.Get("_meta." + primarykey.MetaKey + ".merge_engine").Str
}

// addDeleteVersions gives deletes the versions that the serving side remembers. Only a conflict
// tells those, and a delete at version 0 meets one or does nothing. Under a write block they stay unknown.
func (p *part) addDeleteVersions(ctx context.Context, deletes []action) {
	probes, places := slices.Clone(deletes), map[key]int{}
	for i := range probes {
		probes[i].condition, places[probes[i].key] = atLeast("0"), i
	}
	conflicts, _, _ := bulk(ctx, p.runner.from, noGate, probes)
	for _, a := range conflicts {
		if a.lostTo != "" {
			deletes[places[a.key]].condition = atLeast(a.lostTo)
		}
	}
}

// copyTombstones brings over those of the tables that were noted since the last call.
func (m *Mirror) copyTombstones(ctx context.Context) error {
	copies := map[string]string{}
	for _, p := range m.pairsAt([2]map[string]catalog.IndexState{}) {
		if p.original.isTable() && p.copied != nil {
			copies[p.original.uuid] = p.copied.uuid
		}
	}
	if len(copies) == 0 {
		return nil
	}
	states, err := catalog.States(ctx, m.from, primarykey.TombstoneIndex)
	state, exists := states[primarykey.TombstoneIndex]
	heads := state.Heads
	if err == nil && exists && state.History == "" {
		err = fmt.Errorf("[%s], which has the tables' deleted keys, is not available", primarykey.TombstoneIndex)
	}
	if err != nil || len(heads) == 0 || heads[0] < m.tombstonesCopied {
		return err
	}
	if m.tombstonesCopied == 0 {
		// It may exist, and any other refusal shows below.
		_ = send(ctx, m.to, http.MethodPut, []byte(primarykey.TombstoneSettings), primarykey.TombstoneIndex)
	}
	if err := m.from.Refresh(ctx, primarykey.TombstoneIndex); err != nil {
		return err
	}
	shard := changefeed.Shard{Cluster: m.from, Index: primarykey.TombstoneIndex}
	return shard.Changes(ctx, m.tombstonesCopied-1, heads[0], changefeed.Reading{Source: true}, func(hits []gjson.Result, through int64) error {
		var actions []action
		for _, hit := range hits {
			if original := hit.Get("_source.table").Str; copies[original] != "" {
				renamed := strings.NewReplacer(original, copies[original]).Replace
				actions = append(actions, action{
					verb: "index", index: primarykey.TombstoneIndex, key: key{ID: renamed(hit.Get("_id").Str)},
					condition: atLeast(hit.Get("_version").Raw), source: renamed(hit.Get("_source").Raw),
				})
			}
		}
		_, _, err := bulk(ctx, m.to, noGate, actions)
		if err == nil {
			m.tombstonesCopied = through + 1
		}
		return err
	})
}
