// Package move copies live indices to another cluster, keeps the copy current, and
// switches between the two.
//
// One side of a move serves, and the other is its copy. A Record says which, and every
// proxy routes by it. The proxies share out the shards through a work document, and each
// follows its own by their sequence numbers. Start reading at record.go, then runner.go,
// part.go and switch.go.
package move

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pplproxy/cluster"
)

const (
	stateIndex = ".pplproxy-moves"
	// formatVersion covers the records, the work documents and what is set aside.
	formatVersion = 1

	// A proxy routes by what it read at most trustedFor ago, so a switch waits that long before it holds writes.
	trustedFor  = time.Second
	pollEvery   = 400 * time.Millisecond
	pollTimeout = 2 * time.Second
	// hurry is the pause between looks during a switch.
	hurry = 10 * time.Millisecond
)

// Spec is what a user asks for.
type Spec struct {
	Index              string `json:"index"`
	From               string `json:"from"`
	To                 string `json:"to"`
	DocumentsPerSecond int    `json:"documents_per_second,omitempty"`
}

// The phases of a switch. In each, a proxy reads the record anew for every request.
const (
	preparing = "preparing"
	holding   = "holding"
	// releasing is a switch that was given up, until its write block is off.
	releasing = "releasing"
)

// Record is a move as all proxies see it. It is changed on To and mirrored on From, so
// that either cluster can be turned off. Of two copies the higher Revision counts.
type Record struct {
	Spec
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Started  time.Time `json:"started"`
	Revision int64     `json:"revision"`
	// Turn counts the switches and reverts.
	Turn  int    `json:"turn"`
	Phase string `json:"phase,omitempty"`
	// SwitchedBy is the proxy that drives the phases.
	SwitchedBy string `json:"switched_by,omitempty"`
	// Blocked are the indices on the cluster BlockedOn that a switch has closed to writes.
	Blocked   []string `json:"blocked,omitempty"`
	BlockedOn string   `json:"blocked_on,omitempty"`
	// Aliases are those of the indices at the last switch.
	Aliases []string `json:"aliases,omitempty"`
	// An ended move copies nothing, and is kept for its route.
	Ended bool `json:"ended,omitempty"`
}

// Serving names the cluster that takes the requests.
func (r Record) Serving() string { return []string{r.From, r.To}[r.Turn%2] }

func (r Record) copying() string { return []string{r.To, r.From}[r.Turn%2] }

// Patterns lists the parts of Index.
func (s Spec) Patterns() []string { return strings.Split(s.Index, ",") }

// Holds reports whether writes must wait.
func (r Record) Holds() bool { return r.Phase == holding || r.Phase == releasing }

type records struct {
	Moves map[string]Record `json:"moves"`
	// Names holds what each move called this cluster. Once the config calls it something else, the move is history.
	Names map[string]string `json:"names"`
}

// View is the records at one time, the newest move first. A change makes a new View.
type View struct{ Moves []Record }

// Active reports whether some move is copying.
func (v *View) Active() bool {
	return slices.ContainsFunc(v.Moves, func(r Record) bool { return !r.Ended })
}

func (v *View) isSwitching() bool {
	return slices.ContainsFunc(v.Moves, func(r Record) bool { return r.Phase != "" })
}

func (v *View) find(is func(Record) bool) (Record, bool) {
	if at := slices.IndexFunc(v.Moves, func(r Record) bool { return !r.Ended && is(r) }); at >= 0 {
		return v.Moves[at], true
	}
	return Record{}, false
}

// store keeps a View current.
type store struct {
	sides   map[string]*side
	view    atomic.Pointer[View]
	merging sync.Mutex
}

// side is one cluster's copy of the records.
type side struct {
	cluster.Document[records]
	name    string
	reading sync.Mutex
	// readAt is when the last read began.
	readAt atomic.Pointer[time.Time]
	// No request waits for a side that failed. It is lost if it did not even answer.
	failed, lost atomic.Bool
}

func newStore(clusters map[string]*cluster.Cluster) *store {
	s := &store{sides: map[string]*side{}}
	s.view.Store(&View{})
	for name, c := range clusters {
		s.sides[name] = &side{name: name, Document: cluster.Document[records]{
			Cluster: c, Index: stateIndex, ID: "moves", Version: formatVersion,
			New: func() *records { return &records{Moves: map[string]Record{}, Names: map[string]string{}} },
		}}
		s.sides[name].readAt.Store(&time.Time{})
	}
	return s
}

// Current returns a View that a request may be routed by.
func (s *store) Current() *View {
	now := time.Now()
	s.readSince(now.Add(-trustedFor))
	if s.view.Load().isSwitching() {
		s.readSince(now)
	}
	return s.view.Load()
}

// Latest returns a View that is no older than the call.
func (s *store) Latest() *View {
	s.readSince(time.Now())
	return s.view.Load()
}

// IsLost reports whether a cluster did not answer when it was last asked.
func (s *store) IsLost(name string) bool { return s.sides[name].lost.Load() }

// Answers reports whether a cluster let the proxy itself read when it last tried.
func (s *store) Answers(name string) bool { return !s.sides[name].failed.Load() }

func (s *store) readSince(since time.Time) {
	var reads sync.WaitGroup
	for _, from := range s.sides {
		if !from.failed.Load() && from.readAt.Load().Before(since) {
			reads.Go(func() { s.read(from, since, false) })
		}
	}
	reads.Wait()
}

func (s *store) read(from *side, since time.Time, evenIfFailed bool) {
	from.reading.Lock()
	defer from.reading.Unlock()
	if !from.readAt.Load().Before(since) || (from.failed.Load() && !evenIfFailed) {
		return
	}
	ctx, cancel := context.WithTimeout(asService(context.Background()), pollTimeout)
	defer cancel()
	began := time.Now()
	stored, err := from.Read(ctx)
	_, answered := errors.AsType[*cluster.Error](err)
	from.lost.Store(errors.Is(err, cluster.ErrUnreachable) || (err != nil && !answered && ctx.Err() != nil))
	failedBefore := from.failed.Swap(err != nil)
	if err == nil {
		s.merge(from.name, stored)
		from.readAt.Store(&began)
	} else if !failedBefore {
		slog.Warn("moves cannot be read", "cluster", cmp.Or(from.Cluster.Name(), "upstream"), "error", err.Error())
	}
}

func (s *store) poll(ctx context.Context, from *side) {
	// Where the proxy has no identity, each try is a failed sign-in in someone's audit log.
	const afterRefusal = 5 * time.Second
	for pause := pollEvery; cluster.Sleep(ctx, pause); {
		s.read(from, time.Now().Add(-pollEvery/2), true)
		pause = pollEvery
		if from.failed.Load() && !from.lost.Load() && !s.view.Load().Active() {
			pause = afterRefusal
		}
	}
}

// merge leaves out the moves between clusters that this proxy does not have.
func (s *store) merge(from string, stored *records) {
	s.merging.Lock()
	defer s.merging.Unlock()
	all, changed := map[string]Record{}, false
	for _, r := range s.view.Load().Moves {
		all[r.ID] = r
	}
	for id, r := range stored.Moves {
		if r.Revision > all[id].Revision && stored.Names[id] == from && s.sides[r.From] != nil && s.sides[r.To] != nil {
			all[id], changed = r, true
		}
	}
	if changed {
		s.view.Store(&View{slices.SortedFunc(maps.Values(all), func(a, b Record) int { return b.Started.Compare(a.Started) })})
	}
}

var errOvertaken = errors.New("another request or proxy changed the move meanwhile")

// change replaces a record on both clusters, unless another proxy has changed it since.
func (s *store) change(ctx context.Context, old Record, edit func(*Record)) (Record, error) {
	changed := old
	edit(&changed)
	changed.Revision++
	err := s.write(ctx, old.To, func(stored *records) error {
		if stored.Moves[old.ID].Revision > old.Revision {
			return errOvertaken
		}
		stored.Moves[old.ID], stored.Names[old.ID] = changed, old.To
		return nil
	})
	if err != nil {
		return old, err
	}
	return changed, s.mirror(ctx, old.From, changed)
}

func (s *store) mirror(ctx context.Context, on string, r Record) error {
	return s.write(ctx, on, func(stored *records) error {
		if stored.Moves[r.ID].Revision < r.Revision {
			stored.Moves[r.ID], stored.Names[r.ID] = r, on
		}
		return nil
	})
}

func (s *store) write(ctx context.Context, on string, edit func(*records) error) error {
	stored, err := s.sides[on].Update(asService(ctx), edit)
	if err == nil {
		s.merge(on, stored)
	}
	return err
}

func asService(ctx context.Context) context.Context {
	return cluster.WithCaller(ctx, cluster.Service())
}
