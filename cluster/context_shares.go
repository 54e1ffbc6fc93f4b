package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
)

// A handle holds a search context on every shard, and a node has 300 (of points in time) or 500 (of scrolls) for all its users.
// One handle may need any number, so the holder of the most is not counted against the others: it can hold up only itself.
const (
	// contextShare is how many a holder may have before its next query waits, and how many all other holders together.
	contextShare = 100
	// mostBesideLargest takes the place of the latter for a holder that has none yet, and a query that has begun.
	mostBesideLargest = 150
	handleWait        = 30 * time.Second

	rememberedSizes = 4096
)

// holder is whose share a handle counts against. A reader can stall an export, so a caller's exports are a holder of their own.
// The zero holder is the proxy's background work.
type holder struct {
	caller string
	export bool
}

// query is the handles of one query.
type query struct {
	holder holder
}

type queryKey struct{}

// WithContextShare returns the context for one query, whose handles count against the share of the named caller.
func WithContextShare(ctx context.Context, caller string, export bool) context.Context {
	return context.WithValue(ctx, queryKey{}, &query{holder{caller, export}})
}

// contextShares counts the search contexts that the proxy holds on a cluster.
type contextShares struct {
	// sizes has how many the last handle on some indices took, since that is known only once it is open.
	sizes *expirable.LRU[string, int]

	mu       sync.Mutex
	byHolder map[holder]int
	byQuery  map[*query]int
	// changed is closed, and replaced, whenever there may be room.
	changed chan struct{}
}

func newContextShares() *contextShares {
	return &contextShares{
		sizes:    expirable.NewLRU[string, int](rememberedSizes, nil, 0),
		byHolder: map[holder]int{}, byQuery: map[*query]int{}, changed: make(chan struct{}),
	}
}

// open waits for room, and calls send, which returns how many contexts it took. release gives them back.
func (s *contextShares) open(ctx context.Context, indices string, send func() (contexts int, err error)) (release func(), err error) {
	q, ok := ctx.Value(queryKey{}).(*query)
	if !ok {
		q = &query{}
	}
	expected, err := s.reserve(ctx, q, indices)
	if err != nil {
		return func() {}, err
	}
	held, err := send()
	if held > 0 {
		s.sizes.Add(indices, held)
	}
	s.change(q, held-expected)
	return sync.OnceFunc(func() { s.change(q, -held) }), err
}

func (s *contextShares) reserve(ctx context.Context, q *query, indices string) (expected int, err error) {
	for patience := time.After(handleWait); ; {
		expected, known := s.sizes.Get(indices)
		if !known {
			expected = contextShare
		}
		s.mu.Lock()
		room, changed := s.hasRoom(q), s.changed
		if room {
			s.add(q, expected)
		}
		s.mu.Unlock()
		if room {
			return expected, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-patience:
			return 0, errNoContexts
		}
	}
}

// hasRoom needs mu held.
func (s *contextShares) hasRoom(q *query) bool {
	var all, largest int
	for _, held := range s.byHolder {
		all += held
		largest = max(largest, held)
	}
	own, besideLargest := s.byHolder[q.holder], all-largest
	switch {
	case own == 0:
		return besideLargest < mostBesideLargest
	case s.byQuery[q] > 0: // such as a join, which would wait for itself
		return own < 2*contextShare && besideLargest < mostBesideLargest
	}
	return own < contextShare && besideLargest < contextShare
}

// add needs mu held.
func (s *contextShares) add(q *query, contexts int) {
	if s.byHolder[q.holder] += contexts; s.byHolder[q.holder] == 0 {
		delete(s.byHolder, q.holder)
	}
	if s.byQuery[q] += contexts; s.byQuery[q] == 0 {
		delete(s.byQuery, q)
	}
}

func (s *contextShares) change(q *query, contexts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(q, contexts)
	close(s.changed)
	s.changed = make(chan struct{})
}
