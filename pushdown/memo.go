package pushdown

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"sync"
	"time"

	"pplproxy/internal/cluster"
)

// topic identifies something that a caller asked of some indices.
type topic struct {
	cluster *cluster.Cluster
	hash    uint64
}

var topicSeed = maphash.MakeSeed()

func (s *search) topic(ctx context.Context, about ...any) topic {
	text, _ := json.Marshal([]any{cluster.CallerOf(ctx).Header, s.table.Pattern, about})
	return topic{s.cluster, maphash.Bytes(topicSeed, text)}
}

const mostTopics = 10_000

// memo holds what earlier queries learned about their indices.
type memo[V any] struct {
	// lifetime, if positive, is the longest that anything is remembered.
	lifetime time.Duration

	mu    sync.Mutex
	known map[topic]V
	since time.Time
}

func (m *memo[V]) recall(t topic) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgetOld()
	v, known := m.known[t]
	return v, known
}

func (m *memo[V]) remember(t topic, v V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgetOld()
	m.known[t] = v
}

func (m *memo[V]) forgetOld() {
	if m.known == nil || len(m.known) >= mostTopics || (m.lifetime > 0 && time.Since(m.since) > m.lifetime) {
		m.known, m.since = map[topic]V{}, time.Now()
	}
}
