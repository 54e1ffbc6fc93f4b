package cache

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/ristretto/v2"

	"pplproxy/catalog"
)

// store holds entries within a size in bytes. It is safe for concurrent use.
type store struct {
	entries *ristretto.Cache[string, *entry]
	size    int64
	// resizing is held while the room for entries changes.
	resizing sync.Mutex
}

type entry struct {
	key       catalog.Key
	evidence  catalog.Evidence
	content   any
	cost      int64
	validated atomic.Int64 // when the evidence was last seen, in Unix nanoseconds
}

const (
	entryOverhead = 512
	// resultShare keeps one result from pushing out all the others.
	resultShare = 8
	// The slices of a step, which save far more than a result, may take a larger share.
	slicesShare = 2
)

func newStore(size int64) (*store, error) {
	entries, err := ristretto.NewCache(&ristretto.Config[string, *entry]{
		MaxCost: size, NumCounters: max(size/entryOverhead, 1<<10), BufferItems: 64,
	})
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	return &store{entries: entries, size: size}, nil
}

func (s *store) fits(bytes, share int64) bool { return bytes <= s.size/share }

// leave gives up as many bytes of the size as something else takes now. ristretto would make room only at the next put.
func (s *store) leave(taken func() int64) {
	s.resizing.Lock()
	defer s.resizing.Unlock()
	s.entries.UpdateMaxCost(s.size - taken())
	excess := -s.entries.RemainingCost()
	if excess <= 0 {
		return
	}
	type aged struct {
		*entry
		since int64
	}
	var all []aged
	s.entries.IterValues(func(e *entry) bool {
		all = append(all, aged{e, e.validated.Load()})
		return false
	})
	slices.SortFunc(all, func(a, b aged) int { return cmp.Compare(a.since, b.since) })
	const ahead = 64 // a part of the size, so that a fill comes here seldom
	for excess += s.size / ahead; excess > 0 && len(all) > 0; all = all[1:] {
		s.entries.Del(string(all[0].key))
		excess -= all[0].cost
	}
	s.entries.Wait()
}

func (s *store) find(key catalog.Key) *entry {
	// ristretto tells keys apart only by short hashes.
	if e, ok := s.entries.Get(string(key)); ok && e.key == key {
		return e
	}
	return nil
}

// get returns what is stored under key if its evidence is seen again. If only the data has
// changed, it returns an entry that was valid at most maxStale ago, and its age.
func (s *store) get(key catalog.Key, seen catalog.Evidence, maxStale time.Duration) (content any, staleFor time.Duration) {
	e := s.find(key)
	if e == nil || e.evidence.Access != seen.Access {
		return nil, 0
	}
	now := time.Now().UnixNano()
	if e.evidence.Data == seen.Data {
		e.validated.Store(now)
		return e.content, 0
	}
	if staleFor = max(time.Duration(now-e.validated.Load()), 1); staleFor > maxStale {
		return nil, 0
	}
	return e.content, staleFor
}

// put offers content, which must not change afterwards, and reports whether it was taken.
// asOf is when the evidence was seen.
func (s *store) put(key catalog.Key, seen catalog.Evidence, asOf time.Time, content any, bytes int64) bool {
	e := &entry{key: key, evidence: seen, content: content, cost: bytes + entryOverhead}
	e.validated.Store(asOf.UnixNano())
	// ristretto makes room only for a new key, however much an old one's cost has grown.
	s.entries.Del(string(key))
	s.entries.Set(string(key), e, e.cost)
	s.entries.Wait() // so that the next request finds it
	// A set that was queued may still be refused.
	_, kept := s.entries.GetTTL(string(key))
	return kept
}
