package secondary

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
)

// leader is this proxy during one lease.
type leader struct {
	*Manager
	lease changefeed.Lease
	// keys are those of the present round.
	keys    *sealer
	sources map[string]*following // by index
}

func (l *leader) update(ctx context.Context, change func(*registry)) (*registry, error) {
	return l.follower.Update(ctx, func(c *registry) error {
		change(c)
		return nil
	}, l.lease)
}

// findings are what the leader finds on the cluster at the start of a round.
type findings struct {
	sizes map[string]int64 // by store
	// matches has the indices of each pattern that could be read.
	matches map[string]map[string]catalog.IndexState
	states  map[string]catalog.IndexState // of all those indices
	// failures are by store.
	failures map[string]error
}

// lead brings the registry in line with the cluster, and advances every source.
func (l *leader) lead(ctx context.Context, c *registry) (behind bool, err error) {
	wanted, err := l.sealFor(ctx, c)
	if err != nil {
		return false, err
	}
	s, err := l.look(ctx, c)
	if err != nil {
		return false, err
	}
	if c, err = l.update(ctx, func(c *registry) {
		c.IsTidy = false
		l.reseal(c, wanted)
		l.dropAutomatic(c, s.sizes)
		l.reconcile(c, s)
	}); err != nil {
		return false, err
	}
	maps.DeleteFunc(l.sources, func(index string, _ *following) bool { return c.Sources[index] == nil })
	if err := l.deleteUnusedStores(ctx, c, s); err != nil {
		return false, err
	}
	var hasKeys bool
	if l.keys, hasKeys = l.sealerOf(c); hasKeys {
		behind = l.createStores(ctx, c, s)
		more, err := l.catchUpAll(ctx, c, s)
		if err != nil {
			return false, err
		}
		behind = behind || more
	} else {
		for _, d := range c.Definitions {
			s.failures[d.Store] = errNoSecret
		}
	}
	purged, purgeErr := l.purgeRetired(ctx, c)
	_, err = l.update(ctx, func(c *registry) {
		c.Retired = slices.DeleteFunc(c.Retired, func(f *feed) bool { return f.ID == purged })
		for _, d := range c.Definitions {
			d.Failure = ""
			if s.failures[d.Store] != nil {
				d.Failure = s.failures[d.Store].Error()
			}
		}
		c.IsTidy = len(c.Definitions) == 0 && len(s.sizes) == 0
	})
	return behind || len(c.Retired) > 0, errors.Join(purgeErr, err)
}

// catchUpAll notes the failure of one source, and goes on with the others.
func (l *leader) catchUpAll(ctx context.Context, c *registry, s *findings) (behind bool, err error) {
	for _, index := range slices.Sorted(maps.Keys(c.Sources)) {
		more, err := l.catchUp(ctx, c, index, s.states[index])
		if errors.Is(err, changefeed.ErrLeaseLost) || ctx.Err() != nil {
			return false, err
		}
		for store := range c.Sources[index].Entries {
			if s.failures[store] == nil && isLasting(err) {
				s.failures[store] = err
			}
		}
		behind = behind || (more && err == nil)
	}
	return behind, nil
}

// isLasting leaves out the failures that the next round is expected to get over.
func isLasting(err error) bool {
	return err != nil && !errors.Is(err, changefeed.ErrSourceChanged) && !errors.Is(err, cluster.ErrUnreachable)
}

func (m *Manager) look(ctx context.Context, c *registry) (*findings, error) {
	sizes, err := m.storeSizes(ctx)
	if err != nil {
		return nil, err
	}
	s := &findings{
		sizes: sizes, matches: map[string]map[string]catalog.IndexState{}, states: map[string]catalog.IndexState{}, failures: map[string]error{},
	}
	for _, d := range c.Definitions {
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
func (m *Manager) reconcile(c *registry, s *findings) {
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
			if state.History != "" && exists(d.Store) && exists(m.recordStore(c)) {
				m.addFeed(c, d.Store, index, state)
			}
		}
	}
}

// lacks reports whether a pattern is known not to match an index.
func (s *findings) lacks(pattern, index string) bool {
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
	return c.byStore()[store] != nil || (store == m.recordStore(c) && len(c.Definitions) > 0)
}

func (m *Manager) addFeed(c *registry, store, index string, state catalog.IndexState) {
	newFeed := func(store string) *feed {
		return &feed{ID: randomID(), Store: store, Checkpoints: slices.Repeat([]int64{-1}, len(state.Heads))}
	}
	if c.Sources[index] == nil {
		c.Sources[index] = &source{
			History: state.History, Records: newFeed(m.recordStore(c)), Entries: map[string]*feed{}, MayHaveDeletes: make([]bool, len(state.Heads)),
		}
	}
	if entries := c.Sources[index].Entries; entries[store] == nil {
		entries[store] = newFeed(store)
	}
}

// deleteUnusedStores never takes a new store for an orphan: one is in the registry before
// it exists, and c was read after the findings.
func (m *Manager) deleteUnusedStores(ctx context.Context, c *registry, s *findings) error {
	for store := range s.sizes {
		isOurs := store == m.plainRecordStore() || strings.HasPrefix(store, m.plainRecordStore()+"-") ||
			strings.HasPrefix(store, m.entryStorePrefix())
		if isOurs && !m.needs(c, store) {
			if err := m.delete(ctx, cluster.Path(store), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// createStores creates those that are missing, and reports whether the next round can fill them.
func (m *Manager) createStores(ctx context.Context, c *registry, s *findings) (created bool) {
	for _, d := range c.Definitions {
		for _, store := range []string{m.recordStore(c), d.Store} {
			if _, exists := s.sizes[store]; exists {
				continue
			}
			if err := m.createStore(ctx, store); err != nil {
				s.failures[d.Store] = err
			} else {
				created = true
				s.sizes[store] = 0
			}
		}
	}
	return created && len(s.failures) == 0
}

// purgeRetired works on the oldest retired feed, and returns its ID once it is gone.
func (l *leader) purgeRetired(ctx context.Context, c *registry) (string, error) {
	if len(c.Retired) == 0 {
		return "", nil
	}
	if gone, err := l.purge(ctx, c.Retired[0]); !gone || err != nil {
		return "", err
	}
	return c.Retired[0].ID, nil
}
