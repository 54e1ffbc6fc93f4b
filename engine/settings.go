package engine

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/settings"
)

const (
	settingsVersion     = 1
	settingsReadTimeout = 10 * time.Second
	// refusedPause keeps a proxy without credentials out of the cluster's audit log.
	refusedPause = 5 * time.Minute
)

// SettingsStore keeps the plugin settings in one document of a cluster index, so
// that all proxies share them. Those that are set on a cluster with the plugin
// override it. Queries use the copy that was last read.
type SettingsStore struct {
	document cluster.Document[settings.Stored]
	refresh  time.Duration

	started  chan struct{} // closed once the first background read has ended
	first    sync.Once     // the first queries wait for a read
	updating sync.Mutex    // keeps this proxy's writes in order

	mu      sync.Mutex
	stored  settings.Stored    // in the document
	adopted settings.Stored    // on the cluster
	refused time.Time          // when the cluster last refused to show those
	inForce *settings.Settings // nil before the first read
	writes  int                // by this proxy, so that a slow read cannot undo one
	watched bool               // the last background read worked
	tried   time.Time          // when a query last read on its caller's rights
}

// WatchSettings returns a store that reads the settings every refresh, as ctx's
// caller, until ctx ends.
func WatchSettings(ctx context.Context, c *cluster.Cluster, index string, refresh time.Duration) *SettingsStore {
	document := cluster.Document[settings.Stored]{Cluster: c, Index: index, ID: "settings", Version: settingsVersion}
	s := &SettingsStore{document: document, refresh: refresh, started: make(chan struct{})}
	go s.watch(ctx)
	return s
}

func (s *SettingsStore) watch(ctx context.Context) {
	for start := sync.OnceFunc(func() { close(s.started) }); ; {
		err := s.load(ctx)
		s.mu.Lock()
		s.watched = err == nil
		s.mu.Unlock()
		start()
		pause := s.refresh
		if cluster.IsDenied(err) {
			pause = refusedPause
		}
		if !cluster.Sleep(ctx, pause) {
			return
		}
	}
}

// Settings returns the values in force. Where watch cannot read them, a query now
// and then does so as its own caller, and the last known values stand if it may not.
func (s *SettingsStore) Settings(ctx context.Context) (settings.Settings, error) {
	s.first.Do(func() {
		<-s.started
		s.mu.Lock()
		unread := s.inForce == nil
		s.tried = time.Now()
		s.mu.Unlock()
		if unread {
			_ = s.load(context.WithoutCancel(ctx))
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.watched && time.Since(s.tried) >= s.refresh {
		s.tried = time.Now()
		go func() { _ = s.load(context.WithoutCancel(ctx)) }()
	}
	if s.inForce == nil {
		return settings.Defaults(), nil
	}
	return *s.inForce, nil
}

// Stored returns what users had set at the last read.
func (s *SettingsStore) Stored() settings.Stored {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored.Under(s.adopted)
}

func (s *SettingsStore) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settingsReadTimeout)
	defer cancel()
	s.mu.Lock()
	writes, adopted, refused := s.writes, s.adopted, s.refused
	s.mu.Unlock()
	stored, err := s.document.Read(ctx)
	if err != nil {
		return err
	}
	if time.Since(refused) >= refusedPause {
		if onCluster, err := s.readCluster(ctx); err == nil {
			adopted = onCluster
		} else if cluster.IsDenied(err) {
			refused = time.Now()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = refused
	if writes == s.writes {
		s.use(*stored, adopted)
	}
	return nil
}

// use needs mu held.
func (s *SettingsStore) use(stored, adopted settings.Stored) {
	s.stored, s.adopted, s.inForce = stored, adopted, new(stored.Under(adopted).Settings())
}

// readCluster returns the plugin's keys among the cluster's own settings.
func (s *SettingsStore) readCluster(ctx context.Context) (settings.Stored, error) {
	body, err := s.document.Cluster.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: "/_cluster/settings", Query: url.Values{"flat_settings": {"true"}},
	})
	scope := func(name string) map[string]string {
		texts := map[string]string{}
		for key, text := range gjson.Get(body, name).ForEach {
			if key, known := settings.Key(key.Str); known {
				texts[key] = text.String()
			}
		}
		return texts
	}
	return settings.Stored{Persistent: scope("persistent"), Transient: scope("transient")}, err
}

// Update stores a change as the caller. This proxy uses it at once.
func (s *SettingsStore) Update(ctx context.Context, change settings.Change) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	after, err := s.document.Update(ctx, func(stored *settings.Stored) error {
		*stored = stored.With(change)
		return nil
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.use(*after, s.adopted.With(change))
	s.writes++
	return nil
}
