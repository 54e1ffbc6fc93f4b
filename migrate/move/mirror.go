package move

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// mirror keeps the copy's definitions like those of the serving side. Every proxy has
// one, since each step may be repeated.
type mirror struct {
	record   Record
	from, to *cluster.Cluster
	work     cluster.Document[work]
	// isFirst is set while a move is being started: nothing is overwritten, and undo is kept.
	isFirst bool
	undo    [][]string

	wasSwitching bool
	// versions are those of the two cluster states when they were last alike.
	versions          [2]string
	originals, copies map[string]*index
	synced            map[string]*index
	shared            map[string]string
}

func (m *Manager) newMirror(r Record) *mirror {
	return &mirror{
		record: r, from: m.clusters[r.Serving()], to: m.clusters[r.copying()], work: m.workOf(r),
		synced: map[string]*index{}, shared: map[string]string{},
	}
}

// look reads where the shards of the serving side and of the copy stand, and the versions of their cluster states.
func (m *mirror) look(ctx context.Context) (states [2]map[string]catalog.IndexState, versions [2]string, err error) {
	var reads errgroup.Group
	for i, c := range []*cluster.Cluster{m.from, m.to} {
		reads.Go(func() (err error) {
			if states[i], err = catalog.States(ctx, c, m.record.Index); err != nil {
				return err
			}
			version, err := get(ctx, c, "/_cluster/state/version")
			versions[i] = version.Raw
			return err
		})
	}
	err = reads.Wait()
	return states, versions, err
}

// pairs reads where the shards stand, and then syncs, so the copy maps all that is written up to there.
// During a switch it leaves the final pipelines to the switch.
func (m *mirror) pairs(ctx context.Context, switching bool) ([]*pair, error) {
	states, versions, err := m.look(ctx)
	if err != nil {
		return nil, err
	}
	if versions != m.versions || (m.wasSwitching && !switching) {
		if err := m.sync(ctx, switching); err != nil {
			return nil, err
		}
		m.versions, m.wasSwitching = versions, switching
	}
	return m.pairsAt(states), nil
}

func (m *mirror) pairsAt(states [2]map[string]catalog.IndexState) (pairs []*pair) {
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		pairs = append(pairs, &pair{name: name, original: m.originals[name], copied: m.copies[name], state: states[0][name], stateOfCopy: states[1][name]})
	}
	return pairs
}

func (m *mirror) read(ctx context.Context) error {
	var originals, copies map[string]*index
	var reads errgroup.Group
	reads.Go(func() (err error) { originals, err = readIndices(ctx, m.from, m.record.Index); return err })
	reads.Go(func() (err error) { copies, err = readIndices(ctx, m.to, m.record.Index); return err })
	if err := reads.Wait(); err != nil {
		return err
	}
	m.originals, m.copies = originals, copies
	var obstacles []string
	for name, x := range originals {
		if why := x.obstacle(name, m.record.Spec); why != "" {
			obstacles = append(obstacles, fmt.Sprintf("[%s] cannot be copied: %s", name, why))
		}
	}
	slices.Sort(obstacles)
	if len(obstacles) > 0 {
		return conflict("%s", strings.Join(obstacles, "; "))
	}
	return nil
}

func (m *mirror) sync(ctx context.Context, switching bool) error {
	if err := m.read(ctx); err != nil {
		return err
	}
	return m.align(ctx, switching)
}

// align makes the copy's definitions like those that were read.
func (m *mirror) align(ctx context.Context, switching bool) error {
	known, err := m.work.Read(asService(ctx))
	if err != nil {
		return err
	}
	if err := m.dropGone(ctx, known.Copies); err != nil {
		return err
	}
	// Templates come after plain indices, which would take on what a newer template adds.
	created, err := m.create(ctx, false)
	if err == nil && (!switching || created) {
		err = m.syncShared(ctx)
	}
	if err != nil {
		return err
	}
	streams, err := m.create(ctx, true)
	if err == nil && (created || streams) {
		m.copies, err = readIndices(ctx, m.to, m.record.Index)
	}
	if err == nil {
		err = m.adopt(ctx, known.Copies)
	}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if err == nil && m.copies[name] != nil {
			err = m.refused("the index ["+name+"]", m.update(ctx, name, switching))
		}
	}
	return err
}

// refused names what the other cluster does not accept.
func (m *mirror) refused(what string, err error) error {
	if cluster.HasStatus(err, http.StatusBadRequest) || (cluster.HasStatus(err, http.StatusInternalServerError) && m.isFirst) {
		return conflict("%s does not accept %s: %v", m.record.copying(), what, err)
	}
	return err
}

// uuids returns those of an index on From and on To.
func (m *mirror) uuids(name string) (uuids [2]string) {
	for i, x := range []*index{m.originals[name], m.copies[name]} {
		if x != nil {
			uuids[(i+m.record.Turn)%2] = x.uuid
		}
	}
	return uuids
}

// dropGone deletes the copies of indices that were deleted or made anew.
func (m *mirror) dropGone(ctx context.Context, known map[string][2]string) error {
	ofOriginal, ofCopy := m.record.Turn%2, (m.record.Turn+1)%2
	names := slices.Sorted(maps.Keys(m.copies))
	for i, name := range names {
		x, now := m.copies[name], m.uuids(name)
		if x == nil || known[name][ofCopy] != now[ofCopy] || known[name][ofOriginal] == now[ofOriginal] {
			continue
		}
		// A cluster that has lost the move's record has lost its data, and the copy is all that is left.
		if stored, err := get(ctx, m.from, cluster.Path(stateIndex, "_doc", "moves")); err != nil {
			return err
		} else if !stored.Get("_source.moves." + m.record.ID).Exists() {
			return conflict("%s has lost [%s] and the record of this move, so the copy is left as it is", m.record.Serving(), name)
		}
		path := []string{name}
		if isNewest := i+1 == len(names) || m.copies[names[i+1]].stream != x.stream; x.stream != "" && isNewest {
			if now[ofOriginal] == "" && m.hasStream(m.originals, x.stream) {
				continue // until the copy has rolled over
			}
			path = []string{"_data_stream", x.stream}
		}
		if err := send(ctx, m.to, http.MethodDelete, nil, path...); err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return err
		}
		delete(m.copies, name)
	}
	return nil
}

func (m *mirror) hasStream(indices map[string]*index, stream string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(indices)), func(x *index) bool { return x.stream == stream })
}

// create adds the missing plain indices, or the missing data streams.
func (m *mirror) create(ctx context.Context, streams bool) (created bool, err error) {
	begun := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		x := m.originals[name]
		path, body := []string{name}, any(nil)
		switch {
		case m.copies[name] != nil || (x.stream != "") != streams || begun[x.stream] || (streams && m.hasStream(m.copies, x.stream)):
			continue
		case streams:
			path, begun[x.stream] = []string{"_data_stream", x.stream}, true
		default:
			settings := dsl.Object{"index.number_of_shards": x.layout[0], "index.number_of_routing_shards": max(x.layout[0], x.layout[1])}
			for key, setting := range x.settings {
				settings[key] = json.RawMessage(setting)
			}
			delete(settings, finalPipeline)
			body = dsl.Object{"settings": settings, "mappings": json.RawMessage(x.mappings.Raw)}
		}
		err := send(ctx, m.to, http.MethodPut, body, path...)
		refusal, ok := errors.AsType[*cluster.Error](err)
		if err == nil {
			m.undo = append(m.undo, path)
		} else if !ok || refusal.Type != "resource_already_exists_exception" {
			return created, m.refused("the index ["+name+"]", err)
		}
		created = true
	}
	return created, nil
}

// adopt notes new pairs, once their copies are known to hold nothing else.
func (m *mirror) adopt(ctx context.Context, known map[string][2]string) error {
	added := map[string][2]string{}
	for name := range m.originals {
		if uuids := m.uuids(name); m.copies[name] != nil && known[name] != uuids {
			if err := m.checkIsCopy(ctx, name); err != nil {
				return err
			}
			added[name] = uuids
		}
	}
	if len(added) == 0 {
		return nil
	}
	_, err := m.work.Update(asService(ctx), func(w *work) error {
		maps.DeleteFunc(w.Copies, func(name string, uuids [2]string) bool { return m.uuids(name) == [2]string{} && known[name] == uuids })
		maps.Copy(w.Copies, added)
		return nil
	})
	return err
}

// checkIsCopy compares a sample. An older copy differs in what was changed since, and other data in nearly all.
func (m *mirror) checkIsCopy(ctx context.Context, name string) error {
	const sampleSize, leastShare = 200, 4
	if err := m.to.Refresh(ctx, name); err != nil {
		return err
	}
	keys, theirs, err := sample(ctx, m.to, name, sampleSize)
	if err != nil || len(keys) == 0 {
		return err
	}
	ours, err := fetch(ctx, m.from, name, keys)
	if err != nil {
		return err
	}
	alike := 0
	for i := range keys {
		if sameSource(ours[i], theirs[i]) {
			alike++
		}
	}
	if alike*leastShare < len(keys) {
		return conflict("[%s] exists on %s and is not a copy: %d of %d sampled documents are alike; delete or rename it there", name, m.record.copying(), alike, len(keys))
	}
	return nil
}

// update brings over the settings, the mapping and the aliases.
func (m *mirror) update(ctx context.Context, name string, switching bool) error {
	original, copied, last := m.originals[name], m.copies[name], m.synced[name]
	if last == nil || last.uuid != copied.uuid {
		last = &index{}
	}
	changes := dsl.Object{}
	for key := range copied.settings {
		if original.settings[key] == "" && (last.settings[key] != "" || key == "index.default_pipeline") {
			changes[key] = nil
		}
	}
	for key, setting := range original.settings {
		if copied.settings[key] != setting {
			changes[key] = json.RawMessage(setting)
		}
	}
	// No write can skip a final pipeline, so the copy goes without.
	delete(changes, finalPipeline)
	if copied.settings[finalPipeline] != "" && !switching {
		changes[finalPipeline] = nil
	}
	if len(changes) > 0 {
		if err := send(ctx, m.to, http.MethodPut, changes, name, "_settings"); err != nil {
			return err
		}
	}
	if mappings := original.mappings.Raw; mappings != copied.mappings.Raw && mappings != last.mappings.Raw && mappings != "{}" {
		if err := send(ctx, m.to, http.MethodPut, []byte(mappings), name, "_mapping"); err != nil {
			return err
		}
	}
	if err := m.updateAliases(ctx, name); err != nil {
		return err
	}
	m.synced[name] = &index{uuid: copied.uuid, settings: original.settings, mappings: original.mappings}
	return nil
}

// updateAliases changes those of all indices in one request, since an alias may have only one write index.
func (m *mirror) updateAliases(ctx context.Context, of string) error {
	if m.originals[of].aliases.Raw == m.copies[of].aliases.Raw {
		return nil
	}
	var actions []dsl.Object
	for name, original := range m.originals {
		copied := m.copies[name]
		if copied == nil || original.aliases.Raw == copied.aliases.Raw {
			continue
		}
		wanted := original.aliases.Map()
		for alias := range copied.aliases.Map() {
			if !wanted[alias].Exists() {
				actions = append(actions, dsl.Object{"remove": dsl.Object{"index": name, "alias": alias}})
			}
		}
		for alias, options := range wanted {
			action := dsl.Object{"index": name, "alias": alias}
			for key, option := range options.ForEach {
				action[key.Str] = json.RawMessage(option.Raw)
			}
			actions = append(actions, dsl.Object{"add": action})
		}
		m.copies[name] = new(*copied)
		m.copies[name].aliases = original.aliases
	}
	err := send(ctx, m.to, http.MethodPost, dsl.Object{"actions": actions}, "_aliases")
	if cluster.HasStatus(err, http.StatusNotFound) { // another proxy removed one first
		return fmt.Errorf("the aliases changed meanwhile: %s", err.Error())
	}
	return err
}

// handOver gives the copies what only a serving index has: its final pipeline, and its owner's write block.
func (m *mirror) handOver(ctx context.Context, pairs []*pair, blockedBySwitch []string) error {
	groups := map[string][]string{}
	for _, p := range pairs {
		changes := dsl.Object{}
		if pipeline := p.original.settings[finalPipeline]; pipeline != "" {
			changes[finalPipeline] = json.RawMessage(pipeline)
		}
		if blocked := p.original.blocked && !slices.Contains(blockedBySwitch, p.name); p.copied != nil && blocked != p.copied.blocked {
			changes[writeBlock] = blocked
		}
		body, _ := json.Marshal(changes)
		if len(changes) > 0 && p.copied != nil {
			groups[string(body)] = append(groups[string(body)], p.name)
		}
	}
	for body, names := range groups {
		for _, list := range expressions(names) {
			if err := send(ctx, m.to, http.MethodPut, []byte(body), list, "_settings"); err != nil {
				return err
			}
		}
	}
	return nil
}
