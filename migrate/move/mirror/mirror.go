package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/migrate/move/route"
)

// Mirror keeps the copy's definitions like those of the serving side, for one turn of a move.
// Every proxy has one, since each step may be repeated.
type Mirror struct {
	store    *route.Store
	record   route.Record
	from, to *cluster.Cluster
	work     cluster.Document[work]
	// isFirst is set while a move is being started: nothing is overwritten, and undo is kept.
	isFirst bool
	undo    [][]string
	// isSealed is set during the last look of a switch that this proxy drives.
	isSealed   bool
	tombstones tombstoneCursor
	// Ignored has patterns for the names of the definitions that a switch neither copies nor checks.
	Ignored []string

	wasSwitching bool
	// states are those of the serving side and of the copy at the last look.
	states [2]map[string]catalog.IndexState
	// versions are those of the two cluster states when they were last alike.
	versions          [2]string
	originals, copies map[string]*index
	synced            map[string]*index
	// shared has the digest of each definition as it was last brought over.
	shared map[string]string
	// refusedSettings has, by the copy's uuid and a setting's name, the value that the copy did not take.
	refusedSettings map[[2]string]string
}

// New returns the mirror of a move, in the direction that its record has now.
func New(store *route.Store, r route.Record) *Mirror {
	return &Mirror{
		store: store, record: r, from: store.Cluster(r.Serving()), to: store.Cluster(r.Copying()), work: workOf(store, r),
		synced: map[string]*index{}, shared: map[string]string{}, refusedSettings: map[[2]string]string{},
	}
}

const stateVersionPath = "/_cluster/state/version"

// look reads where the shards of the serving side and of the copy stand, and the versions of their cluster states.
func (m *Mirror) look(ctx context.Context) (states [2]map[string]catalog.IndexState, versions [2]string, err error) {
	var reads errgroup.Group
	for i, c := range []*cluster.Cluster{m.from, m.to} {
		reads.Go(func() (err error) {
			if states[i], err = catalog.States(ctx, c, m.record.Index); err != nil {
				return err
			}
			version, err := get(ctx, c, stateVersionPath)
			versions[i] = version.Raw
			return err
		})
	}
	err = reads.Wait()
	return states, versions, err
}

// pairs reads where the shards stand, and then syncs, so the copy maps all that is written up to there.
// While writes are held it leaves the shared definitions as they are.
func (m *Mirror) pairs(ctx context.Context, switching bool) ([]*pair, error) {
	states, versions, err := m.look(ctx)
	if err != nil {
		return nil, err
	}
	mustSync := versions != m.versions || (m.wasSwitching && !switching)
	var obstacle error
	if mustSync {
		obstacle = m.read(ctx)
	}
	// What was read after a switch has the two sides the wrong way round.
	if err := cmp.Or(m.confirm(ctx), obstacle); err != nil {
		return nil, err
	}
	if mustSync {
		if err := m.align(ctx, switching); err != nil {
			return nil, err
		}
		m.versions = versions
		m.wasSwitching = switching
	}
	m.states = states
	return m.pairsAt(states), nil
}

func (m *Mirror) pairsAt(states [2]map[string]catalog.IndexState) (pairs []*pair) {
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		pairs = append(pairs, &pair{
			name: name, original: m.originals[name], copied: m.copies[name], state: states[0][name], stateOfCopy: states[1][name],
		})
	}
	return pairs
}

func (m *Mirror) read(ctx context.Context) error {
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

// align makes the copy's definitions like those that were read.
func (m *Mirror) align(ctx context.Context, switching bool) error {
	known, err := m.work.Read(route.AsService(ctx))
	if err != nil {
		return err
	}
	if err := m.openClosed(ctx); err != nil {
		return err
	}
	if err := m.dropGone(ctx, known.Copies); err != nil {
		return err
	}
	// Templates come after plain indices, which would take on what a newer template adds.
	created, err := m.create(ctx, false)
	if err == nil && (!switching || created) {
		err = m.shareUsed(ctx)
	}
	if err != nil {
		return err
	}
	streams, err := m.create(ctx, true)
	if err == nil && (created || streams) {
		m.copies, err = readIndices(ctx, m.to, m.record.Index)
	}
	if err == nil {
		known, err = m.adopt(ctx, known)
	}
	if err == nil {
		err = m.raiseTerms(ctx, known.Floors)
	}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if err == nil && m.copies[name] != nil {
			err = m.refused("the index ["+name+"]", m.update(ctx, name))
		}
	}
	return err
}

// refused names what the other cluster does not accept.
func (m *Mirror) refused(what string, err error) error {
	if cluster.HasStatus(err, http.StatusBadRequest) || (cluster.HasStatus(err, http.StatusInternalServerError) && m.isFirst) {
		return conflict("%s does not accept %s: %v", m.record.Copying(), what, err)
	}
	return err
}

// uuids returns those of an index on From and on To.
func (m *Mirror) uuids(name string) (uuids [2]string) {
	for i, x := range []*index{m.originals[name], m.copies[name]} {
		if x != nil {
			uuids[(i+m.record.Turn)%2] = x.uuid
		}
	}
	return uuids
}

// dropGone deletes the copies of indices that were deleted or made anew.
func (m *Mirror) dropGone(ctx context.Context, known map[string][2]string) error {
	ofOriginal, ofCopy := m.record.Turn%2, (m.record.Turn+1)%2
	names := slices.Sorted(maps.Keys(m.copies))
	for i, name := range names {
		x, now := m.copies[name], m.uuids(name)
		if x == nil || known[name][ofCopy] != now[ofCopy] || known[name][ofOriginal] == now[ofOriginal] {
			continue
		}
		// A cluster that has lost the move's record has lost its data, and the copy is all that is left.
		if stored, err := get(ctx, m.from, cluster.Path(route.StateIndex, "_doc", "moves")); err != nil {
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

func (m *Mirror) hasStream(indices map[string]*index, stream string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(indices)), func(x *index) bool { return x.stream == stream })
}

// create adds the missing plain indices, or the missing data streams.
func (m *Mirror) create(ctx context.Context, streams bool) (created bool, err error) {
	begun := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		x := m.originals[name]
		path := []string{name}
		var err error
		switch {
		case m.copies[name] != nil || (x.stream != "") != streams || begun[x.stream] || (streams && m.hasStream(m.copies, x.stream)):
			continue
		case streams:
			path = []string{"_data_stream", x.stream}
			begun[x.stream] = true
			err = m.withTemplateOf(ctx, x, func() error { return send(ctx, m.to, http.MethodPut, nil, path...) })
		default:
			err = m.createIndex(ctx, name)
		}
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
func (m *Mirror) adopt(ctx context.Context, known *work) (*work, error) {
	added, floors := map[string][2]string{}, map[string]int64{}
	for name, original := range m.originals {
		if uuids := m.uuids(name); m.copies[name] != nil && known.Copies[name] != uuids {
			isEmpty, err := m.checkIsCopy(ctx, name)
			if err != nil {
				return nil, err
			}
			added[name] = uuids
			if isEmpty {
				floors[m.copies[name].uuid] = slices.Max(original.terms) + 1
			}
		}
	}
	if len(added) == 0 {
		return known, nil
	}
	return m.work.Update(route.AsService(ctx), func(w *work) error {
		for name, uuids := range w.Copies {
			if m.uuids(name) == [2]string{} && known.Copies[name] == uuids {
				delete(w.Copies, name)
				delete(w.Floors, uuids[0])
				delete(w.Floors, uuids[1])
			}
		}
		maps.Copy(w.Copies, added)
		maps.Copy(w.Floors, floors)
		return nil
	})
}

// checkIsCopy compares a sample. An older copy differs in what was changed since, and other data in nearly all.
func (m *Mirror) checkIsCopy(ctx context.Context, name string) (isEmpty bool, err error) {
	const sampleSize, leastShare = 200, 4
	if err := m.to.Refresh(ctx, name); err != nil {
		return false, err
	}
	keys, err := sample(ctx, m.to, name, int(m.copies[name].layout[0]), sampleSize)
	if err != nil || len(keys) == 0 {
		return true, err
	}
	alike := 0
	err = fetchInPages(ctx, m.to, name, keys, func(page []key, theirs []gjson.Result) error {
		return fetchInPages(ctx, m.from, name, page, func(_ []key, ours []gjson.Result) error {
			for i := range ours {
				if sameSource(ours[i], theirs[i]) {
					alike++
				}
			}
			theirs = theirs[len(ours):]
			return nil
		})
	})
	if err != nil {
		return false, err
	}
	if alike*leastShare < len(keys) {
		return false, conflict("[%s] exists on %s and is not a copy: %d of %d sampled documents are alike; delete or rename it there",
			name, m.record.Copying(), alike, len(keys))
	}
	return false, nil
}

// update brings over the settings, the mapping and the aliases.
func (m *Mirror) update(ctx context.Context, name string) error {
	original, copied, last := m.originals[name], m.copies[name], m.synced[name]
	if last == nil || last.uuid != copied.uuid {
		last = &index{}
	}
	if copied.blocks.readOnly && original.blocks.readOnly {
		return nil // neither can change
	} else if copied.blocks.readOnly && !m.isSealed {
		if err := m.liftBlocks(ctx, name); err != nil {
			return err
		}
	}
	if err := m.updateSettings(ctx, name, last); err != nil {
		return err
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
func (m *Mirror) updateAliases(ctx context.Context, of string) error {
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
