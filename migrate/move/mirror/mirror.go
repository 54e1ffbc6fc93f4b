package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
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
