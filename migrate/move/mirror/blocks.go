package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/move/shape"
)

const (
	writeBlock    = "index.blocks.write"
	readOnlyBlock = "index.blocks.read_only"
	fullDiskBlock = "index.blocks.read_only_allow_delete"
	// switchMark is set together with a switch's write block, which tells that from an owner's, however late it
	// arrives. A cluster takes any name here, and no node has this attribute.
	switchMark = "index.routing.allocation.exclude.pplproxy_switch"
)

// blocks are an index's refusals of writes.
type blocks struct {
	// write and readOnly are its owner's, and go wherever it is served.
	write, readOnly bool
	// fullDisk is its cluster's, and stays there.
	fullDisk bool
	bySwitch bool
}

func blocksOf(settings shape.Settings) blocks {
	isSet := func(key string) bool { return settings.Text(key) == "true" }
	isMarked := settings[switchMark] != ""
	return blocks{
		write: isSet(writeBlock) && !isMarked, bySwitch: isSet(writeBlock) && isMarked,
		readOnly: isSet(readOnlyBlock), fullDisk: isSet(fullDiskBlock),
	}
}

// refusesWrites reports whether there is a block that a move may lift from a copy.
func (b blocks) refusesWrites() bool { return b.write || b.readOnly || b.bySwitch }

var noWriteBlock = dsl.Object{writeBlock: nil, switchMark: nil}

// Block closes some serving indices to writes, for a switch. may says whether that is still under way.
func (m *Mirror) Block(ctx context.Context, names []string, may func() error) error {
	if m.record.InPlace() {
		return m.drainAndClone(ctx, names, may)
	}
	return putSettings(ctx, m.from, realNames(m.originals, names), dsl.Object{writeBlock: true, switchMark: "blocked"})
}

// Unblock lifts the write blocks of a move's switches from a cluster, if it may once it has found some.
func Unblock(ctx context.Context, c *cluster.Cluster, r route.Record, may func() error) error {
	marked, err := get(ctx, c, cluster.Path(r.Index, "_settings", switchMark), "ignore_unavailable", "true", "expand_wildcards", "all")
	if err != nil {
		return err
	}
	var names []string
	for name, index := range marked.ForEach {
		// A clone keeps its block until it is a copy, and that is written to.
		if _, turn := indexname.CutMark(name.Str, r.Tag()); len(index.Get("settings").Map()) > 0 && turn <= r.Turn {
			names = append(names, name.Str)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := may(); err != nil {
		return err
	}
	// A block that came through a gate after this would have no mark, and pass for its owner's.
	if r.InPlace() {
		if err := dropAliasGates(ctx, c, names); err != nil {
			return err
		}
	}
	return putBlocks(ctx, c, r, names, noWriteBlock, may)
}

// putBlocks is putSettings for a change that, in place, must not come late.
func putBlocks(ctx context.Context, c *cluster.Cluster, r route.Record, names []string, settings any, may func() error) error {
	if !r.InPlace() {
		return putSettings(ctx, c, names, settings)
	}
	return throughGate(ctx, c, r, names, may, func(gate string) error { return send(ctx, c, http.MethodPut, settings, gate, "_settings") })
}

// UnblockListed lifts the write blocks that a record of format version 1 lists.
func UnblockListed(ctx context.Context, store *route.Store, r route.Record) error {
	if r.BlockedOn == "" {
		return nil
	}
	return putSettings(ctx, store.Cluster(r.BlockedOn), r.Blocked, noWriteBlock)
}

// liftBlocks makes a copy writable. It gets its owner's blocks back when it serves, or when the move ends.
func (m *Mirror) liftBlocks(ctx context.Context, name string) error {
	names := []string{m.copies[name].name}
	if m.copies[name].blocks.readOnly { // it takes this one change, and no other with it
		if err := putSettings(ctx, m.to, names, dsl.Object{readOnlyBlock: nil}); err != nil {
			return err
		}
	}
	return putBlocks(ctx, m.to, m.record, names, noWriteBlock, func() error { return m.confirm(ctx) })
}

// handOvers returns what the copies lack of a serving index: its final pipeline and its owner's blocks.
// The keys are bodies of settings, and sort in the order in which they must be put.
func (m *Mirror) handOvers() map[string][]string {
	steps := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		original, copied := m.originals[name], m.copies[name]
		if copied == nil {
			continue
		}
		changes := dsl.Object{}
		if pipeline := m.settingsFor(name)[finalPipeline]; pipeline != copied.settings[finalPipeline] {
			changes[finalPipeline] = nil
			if pipeline != "" {
				changes[finalPipeline] = json.RawMessage(pipeline)
			}
		}
		if original.blocks.write != copied.blocks.write || copied.blocks.bySwitch {
			maps.Copy(changes, noWriteBlock)
			if original.blocks.write {
				changes[writeBlock] = true
			}
		}
		isOpened := copied.blocks.readOnly && (len(changes) > 0 || !original.blocks.readOnly)
		isClosed := original.blocks.readOnly && (isOpened || !copied.blocks.readOnly)
		add := func(order int, settings dsl.Object) {
			body, _ := json.Marshal(settings) // of valid JSON
			key := strconv.Itoa(order) + " " + string(body)
			steps[key] = append(steps[key], copied.name)
		}
		if isOpened {
			add(1, dsl.Object{readOnlyBlock: nil})
		}
		if len(changes) > 0 {
			add(2, changes)
		}
		if isClosed {
			add(3, dsl.Object{readOnlyBlock: true})
		}
	}
	return steps
}

// handOver makes the copies fit to serve.
func (m *Mirror) handOver(ctx context.Context) error {
	steps := m.handOvers()
	for _, key := range slices.Sorted(maps.Keys(steps)) {
		_, body, _ := strings.Cut(key, " ")
		if err := putBlocks(ctx, m.to, m.record, steps[key], []byte(body), func() error { return m.confirm(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func putSettings(ctx context.Context, c *cluster.Cluster, names []string, settings any) error {
	for _, list := range indexname.Lists(names) {
		request := cluster.Request{Method: http.MethodPut, Path: cluster.Path(list, "_settings"), Query: skipMissing, Body: settings}
		_, err := c.Do(ctx, request)
		if err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	return nil
}
