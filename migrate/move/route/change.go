package route

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
)

// keptEnded is how many ended moves a cluster keeps, beside those whose routes are in force.
const keptEnded = 16

// records is the document that each cluster has.
type records struct {
	Moves map[string]Record `json:"moves"`
	// Names holds what each move called this cluster. Once the config calls it something else, the move is history.
	Names map[string]string `json:"names"`
	// Ends counts the moves that have ended here, and Endings holds each one's place in that count.
	Ends    int64            `json:"ends,omitempty"`
	Endings map[string]int64 `json:"endings,omitempty"`
	// Forgotten is the highest place of a move that is no longer listed.
	Forgotten int64 `json:"forgotten,omitempty"`
}

func newRecords() *records {
	return &records{Moves: map[string]Record{}, Names: map[string]string{}, Endings: map[string]int64{}}
}

func (d *records) put(r Record, on string) {
	if r.Ended && !d.Moves[r.ID].Ended {
		d.Ends++
		d.Endings[r.ID] = d.Ends
	}
	d.Moves[r.ID] = r
	d.Names[r.ID] = on
}

func (d *records) keepNewer(other *records) {
	for id, r := range other.Moves {
		if r.Revision > d.Moves[id].Revision {
			d.Moves[id] = r
			d.Names[id] = other.Names[id]
		}
	}
	d.Ends = max(d.Ends, other.Ends)
	d.Forgotten = max(d.Forgotten, other.Forgotten)
}

// ErrOvertaken is for a change to a record that is no longer the newest.
var ErrOvertaken = errors.New("another request or proxy changed the move meanwhile")

// Claim stores a new move on both of its clusters, unless one of them has a move of that name or with those indices.
// If it fails, the move may have been stored all the same.
func (s *Store) Claim(ctx context.Context, r Record) error {
	for _, on := range r.Clusters() {
		err := s.write(ctx, on, func(stored *records) error {
			if name, isStored := stored.Names[r.ID]; isStored && name != on {
				return diag.New(diag.Semantic, "%s and %s are two names for one cluster; to reshape in place, give one name twice", r.From, r.To)
			} else if isStored {
				return ErrOvertaken
			}
			view, _ := s.Known()
			for id, other := range stored.Moves {
				isLive := !other.Ended && !view.Record(id).Ended && stored.Names[id] == on
				if isLive && (other.Name == r.Name || other.Overlaps(r.Spec)) {
					return Taken(other)
				}
			}
			stored.put(r, on)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Taken is the refusal of a move that clashes with another.
func Taken(by Record) error {
	if by.Phase == Starting {
		return diag.New(diag.Conflict,
			"the move [%s], which has that name or those indices, is being started; delete it if that never ends", by.Name)
	}
	return diag.New(diag.Conflict, "the move [%s] has that name or those indices already; delete it first", by.Name)
}

// Replace stores the successor of a record on the cluster that serves, unless it has one already.
// After an error other than ErrOvertaken, it may have been stored, or may be later.
func (s *Store) Replace(ctx context.Context, old, changed Record) (Record, error) {
	changed.Revision = old.Revision + 1
	err := s.write(ctx, old.Serving(), func(stored *records) error {
		if s.isOvertaken(stored, old) {
			return ErrOvertaken
		}
		stored.put(changed, old.Serving())
		return nil
	})
	if err != nil {
		return old, err
	}
	return changed, nil
}

// Publish gives a cluster a record that was decided on the other.
func (s *Store) Publish(ctx context.Context, r Record, on string) error {
	return s.write(ctx, on, func(stored *records) error {
		name, isStored := stored.Names[r.ID]
		if (!isStored || name == on) && stored.Moves[r.ID].Revision < r.Revision && !s.isOvertaken(stored, r) {
			stored.put(r, on)
		}
		return nil
	})
}

// isOvertaken reports whether a cluster has a later revision of a record, or has had one and forgotten the move.
func (s *Store) isOvertaken(stored *records, r Record) bool {
	present, isListed := stored.Moves[r.ID]
	if isListed || stored.Forgotten == 0 {
		return present.Revision > r.Revision
	}
	view, _ := s.Known()
	return view.Record(r.ID).Revision != r.Revision
}

// bringUpToDate publishes the records of which a cluster has an older revision.
func (s *Store) bringUpToDate(ctx context.Context, on string) {
	s.mutex.Lock()
	view, known := s.view, s.sides[on].known
	s.mutex.Unlock()
	for _, r := range view.Moves {
		// A hold is over before the other side could be told, and Preparing has told it enough.
		if stored, isListed := known.Moves[r.ID]; !isListed || known.Names[r.ID] != on || stored.Revision >= r.Revision || r.Holds() {
			continue
		}
		bounded, cancel := context.WithTimeout(ctx, slowAfter)
		if err := s.Publish(bounded, r, on); err != nil && ctx.Err() == nil {
			slog.Warn("a move's record could not be brought up to date", "move", r.Name, "cluster", on, "error", err.Error())
		}
		cancel()
	}
}

func (s *Store) write(ctx context.Context, on string, edit func(*records) error) error {
	to := s.sides[on]
	stored, err := to.document.Update(AsService(ctx), func(stored *records) error {
		s.learn(to, stored)
		if err := edit(stored); err != nil {
			return err
		}
		s.forgetOld(stored, on)
		return nil
	})
	if err == nil {
		s.learn(to, stored)
	}
	return err
}

// learn takes in what a write has met or left. The records stay the caller's.
func (s *Store) learn(from *side, stored *records) {
	copied := newRecords()
	copied.keepNewer(stored)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.merge(from, copied, false)
}

// forgetOld drops the moves that ended long ago and give no route. One stays for as long as its
// other cluster may list it as running, since it would else come back to life from there.
func (s *Store) forgetOld(stored *records, on string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for at, r := range s.view.Moves {
		if !stored.Moves[r.ID].Ended || stored.Endings[r.ID] > stored.Ends-keptEnded || givesRoute(r, s.view.Moves[:at]) {
			continue
		}
		other := s.sides[r.From]
		if r.From == on {
			other = s.sides[r.To]
		}
		if there, isListed := other.known.Moves[r.ID]; other.readAt.IsZero() || other.failure != nil || (isListed && !there.Ended) {
			continue
		}
		stored.Forgotten = max(stored.Forgotten, stored.Endings[r.ID])
		delete(stored.Moves, r.ID)
		delete(stored.Names, r.ID)
		delete(stored.Endings, r.ID)
	}
}

// givesRoute reports whether some name takes an ended move's route, and not that of a newer one.
func givesRoute(r Record, newer []Record) bool {
	var taken []string
	for _, other := range newer {
		if other.Ended && other.IsAway() {
			taken = slices.Concat(taken, other.Patterns(), other.Aliases)
		}
	}
	isLeft := func(name string) bool { return !indexname.MatchesAny(taken, name) }
	return r.IsAway() && slices.ContainsFunc(slices.Concat(r.Patterns(), r.Aliases), isLeft)
}
