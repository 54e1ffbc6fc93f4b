package secondary

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/cluster"
)

// survey is what the leader finds on the cluster at the start of a round.
type survey struct {
	sizes map[string]int64 // by store
	// matches has the indices of each pattern that could be read.
	matches map[string]map[string]catalog.IndexState
	states  map[string]catalog.IndexState // of all those indices
	// failures are by store.
	failures map[string]error
}

// lead brings the registry in line with the cluster, and advances every source.
func (m *Manager) lead(ctx context.Context) (behind bool, err error) {
	s, err := m.survey(ctx)
	if err != nil {
		return false, err
	}
	if err := m.updateAsLeader(ctx, func(c *registry) {
		m.dropAutomatic(c, s.sizes)
		m.reconcile(c, s)
	}); err != nil {
		return false, err
	}
	c := m.known.Load()
	behind, err = m.keepStores(ctx, c, s)
	for _, index := range slices.Sorted(maps.Keys(c.Sources)) {
		more, err := m.advance(ctx, c, index, s.states[index])
		if errors.Is(err, errNotLeader) || ctx.Err() != nil {
			return false, err
		}
		for store := range c.Sources[index].Entries {
			if s.failures[store] == nil && isLasting(err) {
				s.failures[store] = err
			}
		}
		behind = behind || more
	}
	purged, purgeErr := m.purgeRetired(ctx, c)
	return behind || len(c.Retired) > 0, errors.Join(err, purgeErr, m.updateAsLeader(ctx, func(c *registry) {
		c.Retired = slices.DeleteFunc(c.Retired, func(f *feed) bool { return f.ID == purged })
		for _, d := range c.Definitions {
			d.Failure = ""
			if s.failures[d.Store] != nil {
				d.Failure = s.failures[d.Store].Error()
			}
		}
		if len(c.Definitions) == 0 && len(s.sizes) == 0 {
			c.Lease = lease{} // nothing is left to do
		}
	}))
}

// isLasting leaves out the failures that the next round is expected to get over.
func isLasting(err error) bool {
	return err != nil && !errors.Is(err, errSourceChanged) && !errors.Is(err, cluster.ErrUnreachable)
}

func (m *Manager) survey(ctx context.Context) (*survey, error) {
	sizes, err := m.storeSizes(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{sizes: sizes, matches: map[string]map[string]catalog.IndexState{}, states: map[string]catalog.IndexState{}, failures: map[string]error{}}
	for _, d := range m.known.Load().Definitions {
		if s.matches[d.Source] != nil {
			continue
		}
		states, err := m.sourceStates(ctx, d.Source)
		if err != nil {
			s.failures[d.Store] = err
			continue
		}
		s.matches[d.Source] = states
		maps.Copy(s.states, states)
	}
	return s, nil
}

// sourceStates is states without this package's own indices.
func (m *Manager) sourceStates(ctx context.Context, pattern string) (map[string]catalog.IndexState, error) {
	states, err := catalog.States(ctx, m.cluster, pattern)
	maps.DeleteFunc(states, func(index string, _ catalog.IndexState) bool { return strings.HasPrefix(index, m.Prefix+"-") })
	return states, err
}

// reconcile retires the feeds that lost their source, store or definition, and adds
// those that are missing.
func (m *Manager) reconcile(c *registry, s *survey) {
	exists := func(store string) bool { _, ok := s.sizes[store]; return ok }
	byStore := c.byStore()
	for index, src := range c.Sources {
		now := s.states[index].History
		obsolete := (now != "" && now != src.History) || !exists(src.Records.Store)
		for store, f := range src.Entries {
			d := byStore[store]
			if obsolete || d == nil || !exists(store) || s.lacks(d.Source, index) {
				delete(src.Entries, store)
				c.Retired = append(c.Retired, f)
			}
		}
		if len(src.Entries) == 0 {
			delete(c.Sources, index)
			c.Retired = append(c.Retired, src.Records)
		}
	}
	// A store that goes takes its documents with it.
	c.Retired = slices.DeleteFunc(c.Retired, func(f *feed) bool { return !exists(f.Store) || !m.needs(c, f.Store) })
	for _, d := range c.Definitions {
		for index, state := range s.matches[d.Source] {
			if state.History != "" && exists(d.Store) && exists(m.recordStore()) {
				m.addFeed(c, d.Store, index, state)
			}
		}
	}
}

// lacks reports whether a pattern is known not to match an index.
func (s *survey) lacks(pattern, index string) bool {
	_, matches := s.matches[pattern][index]
	return s.matches[pattern] != nil && !matches
}

func (c *registry) byStore() map[string]*definition {
	byStore := map[string]*definition{}
	for _, d := range c.Definitions {
		byStore[d.Store] = d
	}
	return byStore
}

func (m *Manager) needs(c *registry, store string) bool {
	return c.byStore()[store] != nil || (store == m.recordStore() && len(c.Definitions) > 0)
}

func (m *Manager) addFeed(c *registry, store, index string, state catalog.IndexState) {
	newFeed := func(store string) *feed {
		return &feed{ID: randomID(), Store: store, Checkpoints: slices.Repeat([]int64{-1}, len(state.Heads))}
	}
	if c.Sources[index] == nil {
		c.Sources[index] = &source{History: state.History, Records: newFeed(m.recordStore()), Entries: map[string]*feed{}, Unswept: make([]bool, len(state.Heads))}
	}
	if entries := c.Sources[index].Entries; entries[store] == nil {
		entries[store] = newFeed(store)
	}
}

// keepStores creates the stores that are missing, for the next round, and deletes
// those of no use. A store is in the registry before it exists, and c was read after
// the survey, so a new one is never taken for an orphan.
func (m *Manager) keepStores(ctx context.Context, c *registry, s *survey) (created bool, err error) {
	for store := range s.sizes {
		if !m.needs(c, store) && (store == m.recordStore() || strings.HasPrefix(store, m.entryStorePrefix())) {
			if err := m.delete(ctx, cluster.Path(store), nil); err != nil {
				return false, err
			}
		}
	}
	for _, d := range c.Definitions {
		for _, store := range []string{m.recordStore(), d.Store} {
			if _, exists := s.sizes[store]; exists {
				continue
			}
			if err := m.createStore(ctx, store); err != nil {
				s.failures[d.Store] = err
			} else {
				created, s.sizes[store] = true, 0
			}
		}
	}
	return created && len(s.failures) == 0, nil
}

// purgeRetired works on the oldest retired feed, and returns its ID once it is gone.
func (m *Manager) purgeRetired(ctx context.Context, c *registry) (string, error) {
	if len(c.Retired) == 0 {
		return "", nil
	}
	if gone, err := m.purge(ctx, c.Retired[0]); !gone || err != nil {
		return "", err
	}
	return c.Retired[0].ID, nil
}
