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
	"pplproxy/migrate/move/shape"
)

// Mirror keeps the copy's definitions like those of the serving side, for one turn of a move.
// Every proxy has one, since each step may be repeated.
type Mirror struct {
	store    *route.Store
	record   route.Record
	from, to *cluster.Cluster
	work     cluster.Document[work]
	overlay  shape.Overlay
	// isFirst is set while a move is being started: nothing is overwritten, and undo is kept.
	isFirst bool
	undo    [][]string
	// isSealed is set during the last look of a switch that this proxy drives.
	isSealed   bool
	tombstones tombstoneCursor
	// Ignored has patterns for the names of the definitions that a switch neither copies nor checks.
	Ignored []string
	// SetsAside has a switch go on without the rejected documents. keptAside has those that it has stored, by history.
	SetsAside bool
	keptAside map[string]map[rejected]bool
	// In place, drained has the uuids of the indices whose writes this switch has waited for,
	// and clonedIn the history in which it cloned each index.
	drained  map[string]bool
	clonedIn map[string]string

	wasSwitching bool
	// states are those of the serving side and of the copy at the last look, by the names that their clusters use.
	states [2]map[string]catalog.IndexState
	// versions are those of the two cluster states when they were last alike.
	versions          [2]string
	originals, copies map[string]*index
	// clones will be the copies after a switch in place.
	clones map[string]*index
	synced map[string]*index
	// shared has the digest of each definition as it was last brought over.
	shared map[string]string
	// refusedSettings has, by the copy's uuid and a setting's name, the value that the copy did not take.
	refusedSettings map[[2]string]string
}

// New returns the mirror of a move, in the direction that its record has now.
func New(store *route.Store, r route.Record) *Mirror {
	overlay, _ := shape.Parse(r.Settings, r.Mappings) // the start has checked them
	return &Mirror{
		overlay: overlay, Ignored: strings.Split(r.Ignore, ","),
		keptAside: map[string]map[rejected]bool{}, drained: map[string]bool{}, clonedIn: map[string]string{},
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
			if i == 1 && m.record.InPlace() {
				states[i], err = catalog.StatesWithHidden(ctx, c, m.record.Copies())
			} else {
				states[i], err = catalog.States(ctx, c, m.record.Index)
			}
			if err != nil {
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
		if obstacle = m.read(ctx); obstacle == nil {
			obstacle = m.indexObstacles().Err()
		}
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
		p := &pair{name: name, original: m.originals[name], copied: m.copies[name], state: states[0][m.originals[name].name]}
		if p.copied != nil {
			p.stateOfCopy = states[1][p.copied.name]
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// read reads the definitions of both sides.
func (m *Mirror) read(ctx context.Context) error {
	var originals, copies map[string]*index
	var reads errgroup.Group
	reads.Go(func() (err error) { originals, err = readIndices(ctx, m.from, m.record.Index); return err })
	reads.Go(func() (err error) { copies, err = readIndices(ctx, m.to, m.record.Copies()); return err })
	if err := reads.Wait(); err != nil {
		return err
	}
	maps.DeleteFunc(originals, func(_ string, x *index) bool { return x.isSpare() })
	if m.originals = originals; m.record.InPlace() {
		m.originals = m.inTurn(originals, func(turn int) bool { return turn <= m.record.Turn })
	}
	m.takeCopies(copies)
	return nil
}

func (m *Mirror) readCopies(ctx context.Context) error {
	copies, err := readIndices(ctx, m.to, m.record.Copies())
	if err == nil {
		m.takeCopies(copies)
	}
	return err
}

func (m *Mirror) takeCopies(indices map[string]*index) {
	if m.copies = indices; m.record.InPlace() {
		m.copies = m.inTurn(indices, func(turn int) bool { return turn == m.record.Turn+1 })
		m.clones = m.inTurn(indices, func(turn int) bool { return turn == m.record.Turn+2 })
	}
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
	created, err := m.createIndices(ctx)
	if err == nil && (!switching || created) && !m.record.InPlace() {
		err = m.shareUsed(ctx)
	}
	if err != nil {
		return err
	}
	streams, err := m.create(ctx, true)
	if err == nil && (created || streams) {
		err = m.readCopies(ctx)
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
		return conflict("%s does not accept %s: %s", m.record.Copying(), what, reasonOf(err))
	}
	return err
}

// reasonOf returns the innermost cause of a refusal, since the outer ones often say only that something is invalid.
func reasonOf(err error) string {
	refusal, isRefusal := errors.AsType[*cluster.Error](err)
	if !isRefusal {
		return err.Error()
	}
	reason := refusal.Reason
	for cause := gjson.Get(refusal.Body, "error.caused_by"); cause.Exists(); cause = cause.Get("caused_by") {
		reason = cmp.Or(cause.Get("reason").Str, reason)
	}
	return reason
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
		path := []string{x.name}
		if clone := m.clones[name]; clone != nil {
			path[0] += "," + clone.name
		}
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
		delete(m.clones, name)
	}
	return nil
}

func (m *Mirror) hasStream(indices map[string]*index, stream string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(indices)), func(x *index) bool { return x.stream == stream })
}

// createIndices adds the missing plain indices.
func (m *Mirror) createIndices(ctx context.Context) (created bool, err error) {
	var missing []string
	for name := range m.originals {
		if m.copies[name] == nil {
			missing = append(missing, m.nameOfCopy(name))
		}
	}
	if len(missing) == 0 || !m.record.InPlace() {
		return m.create(ctx, false)
	}
	err = m.withoutTemplates(ctx, missing, func() (err error) {
		created, err = m.create(ctx, false)
		return err
	})
	return created, err
}

// create adds the missing plain indices, or the missing data streams.
func (m *Mirror) create(ctx context.Context, streams bool) (created bool, err error) {
	begun := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		x := m.originals[name]
		path := []string{m.nameOfCopy(name)}
		var err error
		switch {
		case m.copies[name] != nil || (x.stream != "") != streams || begun[x.stream] || (streams && m.hasStream(m.copies, x.stream)):
			continue
		case streams:
			path = []string{"_data_stream", x.stream}
			begun[x.stream] = true
			err = m.withTemplateOf(ctx, name, func() error { return send(ctx, m.to, http.MethodPut, nil, path...) })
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
				floors[m.copies[name].uuid] = slices.Max(original.terms) + 1 + m.spareTerms()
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
	const sampleSize, leastShare, fewest = 200, 4, 20
	original, copied := m.originals[name], m.copies[name]
	if err := m.to.Refresh(ctx, copied.name); err != nil {
		return false, err
	}
	keys, err := sample(ctx, m.to, copied.name, int(copied.layout[0]), sampleSize)
	if err != nil || len(keys) == 0 || m.record.InPlace() { // there, its name says that it is one
		return len(keys) == 0, err
	}
	alike := 0
	err = fetchInPages(ctx, m.to, copied.name, keys, func(page []key, theirs []gjson.Result) error {
		return fetchInPages(ctx, m.from, original.name, page, func(_ []key, ours []gjson.Result) error {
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
	// A write that was late for a switch may have made the index on the old side. Its few documents are set aside.
	if isOfLateWrites := m.record.Turn > 0 && len(keys) < fewest; alike*leastShare < len(keys) && !isOfLateWrites {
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
	if original.mappings.Raw != last.mappings.Raw {
		if err := m.updateMappings(ctx, name); err != nil {
			return err
		}
	}
	if err := m.updateAliases(ctx, name); err != nil {
		return err
	}
	m.synced[name] = &index{uuid: copied.uuid, settings: m.settingsFor(name), mappings: original.mappings}
	return nil
}

func (m *Mirror) updateMappings(ctx context.Context, name string) error {
	copied, mappings := m.copies[name], m.mappingsFor(name)
	if mappings == copied.mappings.Raw || mappings == "{}" {
		return nil
	}
	return send(ctx, m.to, http.MethodPut, []byte(mappings), copied.name, "_mapping")
}

func addAlias(index, alias string, options gjson.Result) dsl.Object {
	action := dsl.Object{"index": index, "alias": alias}
	for key, option := range options.ForEach {
		action[key.Str] = json.RawMessage(option.Raw)
	}
	return dsl.Object{"add": action}
}

// updateAliases changes those of all indices in one request, since an alias may have only one write index.
func (m *Mirror) updateAliases(ctx context.Context, of string) error {
	if m.originals[of].aliases.Raw == m.copies[of].aliases.Raw || m.record.InPlace() {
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
				actions = append(actions, dsl.Object{"remove": dsl.Object{"index": copied.name, "alias": alias}})
			}
		}
		for alias, options := range wanted {
			actions = append(actions, addAlias(copied.name, alias, options))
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
