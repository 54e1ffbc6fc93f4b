package route

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"pplproxy/cluster"
)

const (
	// StateIndex has the records, and what the proxies tell each other about the copy.
	StateIndex = ".pplproxy-moves"
	// formatVersion is that of the records. Version 1 has the same members, and fewer phases.
	formatVersion = 2

	// FreshFor is how long a proxy routes by what it has read. A switch is announced for that long, which
	// spares requests a detour. Whether a write counts does not depend on it.
	FreshFor  = time.Second
	pollEvery = 400 * time.Millisecond
	// A cluster counts as lost while a read takes longer than slowAfter. It is given up after readTimeout.
	slowAfter   = 2 * time.Second
	readTimeout = 10 * time.Second
	// gatherFor is how long a read waits for the one before it to end, while more requests join it.
	gatherFor = 10 * time.Millisecond
)

// Store reads and changes the records, and keeps a View of them current.
type Store struct {
	sides map[string]*side

	mutex sync.Mutex
	view  *View
	// changed is closed and replaced with each new view, and heard with the end of each read.
	changed, heard chan struct{}
	// writes are those under way to the indices of a move.
	writes map[*Write]bool
}

// side is one cluster's copy of the records. The store's mutex guards what changes.
type side struct {
	name     string
	document cluster.Document[records]
	// known is the newest that was read or written there, and merges counts those occasions.
	known  *records
	merges int
	// readAt is when the last successful read began.
	readAt time.Time
	// failure is that of the last read. The side is lost if it did not even answer.
	failure error
	isLost  bool
	// isSlow is set if the last read took longer than its result stays fresh.
	isSlow bool
	// running is the newest read that was sent, and next the one that requests can still join.
	running, next *reading
}

// reading is one read of a side, which many may wait for.
type reading struct {
	began time.Time
	done  chan struct{}
	err   error
}

// NewStore returns a store for clusters by name.
func NewStore(clusters map[string]*cluster.Cluster) *Store {
	s := &Store{
		sides: map[string]*side{}, view: &View{}, writes: map[*Write]bool{},
		changed: make(chan struct{}), heard: make(chan struct{}),
	}
	for name, c := range clusters {
		s.sides[name] = &side{name: name, document: documentOn(c), known: newRecords()}
	}
	return s
}

func documentOn(c *cluster.Cluster) cluster.Document[records] {
	return cluster.Document[records]{
		Cluster: c, Index: StateIndex, ID: "moves", Version: formatVersion, Oldest: 1, New: newRecords, SkipUnchanged: true,
	}
}

// Stored returns the records that a cluster has, the newest move first, and none if they cannot be read.
func Stored(ctx context.Context, c *cluster.Cluster) []Record {
	stored, err := documentOn(c).Read(ctx)
	if err != nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(stored.Moves), newestFirst)
}

// Cluster returns the cluster of a name that a record has.
func (s *Store) Cluster(name string) *cluster.Cluster { return s.sides[name].document.Cluster }

// Known returns the View without asking any cluster, and a channel that is closed when there is a newer one.
func (s *Store) Known() (*View, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.view, s.changed
}

// Current returns a View that a request may be routed by. A switch is announced on both of its clusters,
// so no request waits for a slow cluster, unless that serves indices which are being switched.
func (s *Store) Current() *View {
	called := time.Now()
	isStale := func(from *side) bool { return called.Sub(from.readAt) > FreshFor && !cluster.IsRefused(from.failure) }
	s.hearFrom(1, isStale, func(from *side) bool { return !from.isSlow })
	view, _ := s.Known()
	for _, r := range view.Moves {
		if !r.Ended && r.MayTurn() && s.Answers(r.Serving()) {
			ctx, cancel := context.WithTimeout(context.Background(), slowAfter)
			_ = s.readSince(ctx, r.Serving(), called) // a read goes by what is known, and a write checks for itself
			cancel()
		}
	}
	view, _ = s.Known()
	return view
}

// Recent returns a View that is about as old as FreshFor at most, as far as the clusters answer.
func (s *Store) Recent() *View {
	s.hearFrom(0, func(from *side) bool { return time.Since(from.readAt) > FreshFor }, func(from *side) bool { return !from.isSlow })
	view, _ := s.Known()
	return view
}

// Latest returns a View that is no older than the call, as far as the clusters answer.
func (s *Store) Latest() *View {
	every := func(*side) bool { return true }
	s.hearFrom(0, every, every)
	view, _ := s.Known()
	return view
}

// hearFrom reads the stale clusters that are worth it and not failing, and returns when at most some are left stale.
func (s *Store) hearFrom(mayBeStale int, isStale, isWorthIt func(*side) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	missing := -mayBeStale
	for _, from := range s.sides {
		if isStale(from) {
			missing++
		}
	}
	var asked []*reading
	for _, from := range s.sides {
		if missing > 0 && isStale(from) && isWorthIt(from) && from.failure == nil {
			asked = append(asked, s.ask(from))
		}
	}
	if len(asked) == 0 {
		return
	}
	for patience := time.After(slowAfter); missing > 0 && len(asked) > 0; {
		heard := s.heard
		s.mutex.Unlock()
		select {
		case <-heard:
		case <-patience:
			missing = 0
		}
		s.mutex.Lock()
		asked = slices.DeleteFunc(asked, func(r *reading) bool {
			if r.isOver() && r.err == nil {
				missing--
			}
			return r.isOver()
		})
	}
}

// Read returns a View with all that a cluster held when the call began.
func (s *Store) Read(ctx context.Context, on string) (*View, error) {
	s.mutex.Lock()
	asked := s.ask(s.sides[on])
	s.mutex.Unlock()
	select {
	case <-asked.done:
		view, _ := s.Known()
		return view, asked.err
	case <-ctx.Done():
		view, _ := s.Known()
		return view, context.Cause(ctx)
	}
}

// readSince reads a cluster, unless a read has begun after a time.
func (s *Store) readSince(ctx context.Context, on string, since time.Time) error {
	s.mutex.Lock()
	isRead := s.sides[on].readAt.After(since)
	s.mutex.Unlock()
	if isRead {
		return nil
	}
	_, err := s.Read(ctx, on)
	return err
}

// IsLost reports whether a cluster did not answer when it was last asked.
func (s *Store) IsLost(name string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	from := s.sides[name]
	return from.isLost || (from.running != nil && !from.running.isOver() && time.Since(from.running.began) > slowAfter)
}

// Answers reports whether a cluster let the proxy itself read when it last tried.
func (s *Store) Answers(name string) bool { return s.failureOf(name) == nil && !s.IsLost(name) }

func (s *Store) failureOf(name string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.sides[name].failure
}

func (r *reading) isOver() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// ask returns a read that has not been sent yet. The caller holds the mutex.
func (s *Store) ask(from *side) *reading {
	if from.next == nil {
		from.next = &reading{done: make(chan struct{})}
		go s.read(from, from.running, from.next)
	}
	return from.next
}

func (s *Store) read(from *side, before, this *reading) {
	if before != nil && !before.isOver() {
		select {
		case <-before.done:
		case <-time.After(gatherFor):
		}
	}
	s.mutex.Lock()
	this.began = time.Now()
	from.running = this
	from.next = nil
	merges := from.merges
	s.mutex.Unlock()

	ctx, cancel := context.WithTimeout(AsService(context.Background()), readTimeout)
	defer cancel()
	stored, err := from.document.Read(ctx)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err == nil {
		s.merge(from, stored, from.merges == merges)
		if this.began.After(from.readAt) {
			from.readAt = this.began
		}
	}
	if err == nil || !from.readAt.After(this.began) {
		if err != nil && from.failure == nil && !s.isIdle(s.view) {
			slog.Warn("moves cannot be read", "cluster", from.name, "error", err.Error())
		}
		from.noteOutcome(err, ctx.Err() != nil)
	}
	from.isSlow = time.Since(this.began) > FreshFor
	this.err = err
	close(this.done)
	close(s.heard)
	s.heard = make(chan struct{})
}

func (from *side) noteOutcome(err error, timedOut bool) {
	_, answered := errors.AsType[*cluster.Error](err)
	from.isLost = errors.Is(err, cluster.ErrUnreachable) || (err != nil && !answered && timedOut)
	from.failure = err
}

// Watch reads every cluster again and again, until ctx ends.
func (s *Store) Watch(ctx context.Context) {
	var polls sync.WaitGroup
	for name := range s.sides {
		polls.Go(func() { s.poll(ctx, name) })
	}
	polls.Wait()
}

// isIdle reports whether there is one cluster and no move, as for most proxies. They ask seldom, unless they pass writes.
func (s *Store) isIdle(view *View) bool { return len(s.sides) == 1 && !view.Active() }

func (s *Store) poll(ctx context.Context, on string) {
	// Where the proxy has no identity, each try is a failed sign-in in someone's audit log.
	const afterRefusal, whileIdle, idleAfterRefusal = 5 * time.Second, 15 * time.Second, 5 * time.Minute
	for pause := time.Millisecond; cluster.Sleep(ctx, pause); pause = pollEvery {
		err := s.readSince(ctx, on, time.Now().Add(-pollEvery/2))
		if err == nil {
			s.bringUpToDate(ctx, on)
		}
		switch view, _ := s.Known(); {
		case s.isIdle(view) && cluster.IsRefused(err):
			s.awaitChange(ctx, view, idleAfterRefusal)
		case s.isIdle(view) && err == nil:
			s.awaitChange(ctx, view, whileIdle)
		case !view.Active() && (cluster.IsRefused(err) || s.isIdle(view)):
			s.awaitChange(ctx, view, afterRefusal)
		}
	}
}

// merge takes in what a side holds. Only the newest word from there can tell that a record is gone.
// The caller holds the mutex.
func (s *Store) merge(from *side, stored *records, isNewest bool) {
	if !isNewest {
		stored.keepNewer(from.known)
	}
	from.known = stored
	from.merges++

	all := map[string]Record{}
	for _, each := range s.sides {
		for id, r := range each.known.Moves {
			// A move between clusters that this proxy lacks, or calls by other names, is left out.
			if each.known.Names[id] == each.name && s.sides[r.From] != nil && s.sides[r.To] != nil {
				all[id] = slices.MaxFunc([]Record{s.view.Record(id), all[id], r}, byRevision)
			}
		}
	}
	moves := slices.SortedFunc(maps.Values(all), newestFirst)
	if !slices.EqualFunc(moves, s.view.Moves, func(a, b Record) bool { return a.ID == b.ID && a.Revision == b.Revision }) {
		s.view = &View{Moves: moves}
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

func newestFirst(a, b Record) int {
	return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID))
}

func byRevision(a, b Record) int { return cmp.Compare(a.Revision, b.Revision) }

// AsService returns a context whose requests carry the proxy's own identity.
func AsService(ctx context.Context) context.Context {
	return cluster.WithCaller(ctx, cluster.Service())
}
