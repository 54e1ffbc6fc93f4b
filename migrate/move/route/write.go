package route

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

const (
	// longestWait bounds a hold that no proxy ends.
	longestWait = 30 * time.Second
	// lookEvery is the pause between a waiting write's reads of the record.
	lookEvery = 20 * time.Millisecond
)

// Kind says what a write changes.
type Kind int

const (
	// Documents is a write whose effects are documents, all there when it is answered.
	Documents Kind = iota
	// Other is any other: it starts a task, or changes definitions.
	Other
)

// Write is one attempt at a write.
type Write struct {
	// View is what the whole attempt must be routed by.
	View  *View
	store *Store
	// ends is, by cluster, how many moves the view knows to have ended there.
	ends map[string]int64
	// isRead has the clusters whose records were read a moment ago.
	isRead map[string]bool
	// waitedFor has the moves that the attempt has waited out.
	waitedFor map[string]bool
}

// BeginWrite waits until some index expressions may be written to. It fails if a switch holds them for
// too long, or if they are being moved and the record cannot be read. Done must follow.
func (s *Store) BeginWrite(ctx context.Context, expressions ...string) (*Write, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestWait, errHeld)
	defer cancel()
	s.Current()
	isRead, waitedFor := map[string]bool{}, map[string]bool{}
	for {
		w := s.newWrite(isRead, waitedFor)
		r, mustWait := w.View.Find(func(r Record) bool { return w.mustWait(r) && slices.ContainsFunc(expressions, r.Concerns) })
		if !mustWait {
			for _, expression := range expressions {
				w.Moving(expression)
			}
			return w, nil
		}
		switch {
		case r.Holds():
			s.awaitChange(ctx, w.View, lookEvery)
			waitedFor[r.ID] = true
		case r.Delay > 0 && !waitedFor[r.ID]:
			s.awaitChange(ctx, w.View, r.Delay)
			waitedFor[r.ID] = true
		}
		if err := s.readPatiently(ctx, r.Serving()); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, diag.New(diag.Unavailable,
				"the write was not sent: [%s] is being moved, and the move's record on %s cannot be read: %v", r.Index, r.Serving(), err)
		}
		isRead[r.Serving()] = true
	}
}

var errHeld = diag.New(diag.Unavailable, "the write was not sent: writes are held for a switch between clusters that has not ended")

func (s *Store) newWrite(isRead, waitedFor map[string]bool) *Write {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	w := &Write{View: s.view, store: s, ends: map[string]int64{}, isRead: maps.Clone(isRead), waitedFor: waitedFor}
	for name, each := range s.sides {
		w.ends[name] = each.known.Ends
		w.isRead[name] = isRead[name] || (each.failure == nil && time.Since(each.readAt) <= FreshFor)
	}
	return w
}

func (s *Store) awaitChange(ctx context.Context, from *View, longest time.Duration) {
	if view, changed := s.Known(); view == from {
		select {
		case <-changed:
		case <-time.After(longest):
		case <-ctx.Done():
		}
	}
}

// readPatiently is Read, tried again while a shard may be starting.
func (s *Store) readPatiently(ctx context.Context, on string) error {
	for began := time.Now(); ; {
		_, err := s.Read(ctx, on)
		if err == nil || cluster.IsRefused(err) || time.Since(began) > slowAfter || !cluster.Sleep(ctx, 10*lookEvery) {
			return err
		}
	}
}

func (w *Write) mustWait(r Record) bool {
	return r.Holds() || !w.isRead[r.Serving()] || (r.Delay > 0 && !w.waitedFor[r.ID])
}

// Held reports whether an index must be left out of this attempt, and be named to the BeginWrite of the next.
func (w *Write) Held(expression string) bool {
	_, isHeld := w.View.Find(func(r Record) bool { return w.mustWait(r) && r.Concerns(expression) })
	return isHeld
}

// Moving reports whether an index is being moved, so that a write to it may have to be sent again.
func (w *Write) Moving(expression string) bool {
	_, isMoving := w.View.Find(func(r Record) bool { return r.Concerns(expression) })
	if isMoving {
		w.store.mutex.Lock()
		defer w.store.mutex.Unlock()
		w.store.writes[w] = true
	}
	return isMoving
}

// Done ends the attempt.
func (w *Write) Done() {
	w.store.mutex.Lock()
	defer w.store.mutex.Unlock()
	delete(w.store.writes, w)
}

// HasLateWrites reports whether this proxy has writes under way that it routed before a move's last switch.
func (s *Store) HasLateWrites(r Record) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for w := range s.writes {
		if then := w.View.Record(r.ID); then.ID != "" && then.Turn < r.Turn {
			return true
		}
	}
	return false
}

// Receipt says what one cluster's answer to a write is worth. It is for one goroutine.
type Receipt struct {
	ctx   context.Context
	write *Write
	on    string
	// now is what the cluster held after it had answered, unless the read failed.
	now *View
	err error
	// verdicts has the outcome of each move's look at its old side.
	verdicts map[string]error
}

// Confirm reads the record on a cluster that has answered a write.
func (w *Write) Confirm(ctx context.Context, on string) *Receipt {
	s := w.store
	receipt := &Receipt{ctx: ctx, write: w, on: on, verdicts: map[string]error{}}
	// A proxy that has no identity there is not refused anew for each write.
	if receipt.err = s.failureOf(on); !cluster.IsRefused(receipt.err) || w.View.Active() {
		receipt.err = s.readPatiently(ctx, on)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	receipt.now = s.view
	if receipt.err == nil && s.sides[on].known.Forgotten > w.ends[on] {
		receipt.err = fmt.Errorf("over %d moves have ended since it was sent", keptEnded)
	}
	return receipt
}

// Check returns nil if the answer stands for an index expression: the cluster that serves has the
// write's effect, and will keep it through any switch. Otherwise nobody can tell, so the write must not be sent again.
func (c *Receipt) Check(expression string, kind Kind) error {
	_, isMoving := c.now.Find(func(r Record) bool { return r.Concerns(expression) })
	if c.err != nil && (isMoving || !cluster.IsRefused(c.err)) {
		return c.unknown(fmt.Errorf("the record of moves cannot be read: %w", c.err))
	}
	for _, r := range c.now.Moves {
		if !c.concerns(r, expression) {
			continue
		}
		if err := c.checkMove(r, kind); err != nil {
			return c.unknown(err)
		}
	}
	return nil
}

// MayRepeat reports whether a write that met a write block, or no index, may have met a switch.
func (c *Receipt) MayRepeat(expression string) bool {
	return slices.ContainsFunc(c.now.Moves, func(r Record) bool {
		return c.concerns(r, expression) && (r.Holds() || r.Revision != c.write.View.Record(r.ID).Revision)
	})
}

func (c *Receipt) concerns(r Record, expression string) bool {
	return (r.From == c.on || r.To == c.on) && (r.Concerns(expression) || c.write.View.Record(r.ID).hasAlias(expression))
}

func (r Record) hasAlias(name string) bool { return slices.Contains(r.Aliases, name) }

func (c *Receipt) unknown(cause error) error {
	return diag.New(diag.Unavailable, "the write may or may not have been applied: %s took it, but %v", c.on, cause).
		Hint("send it again if that is harmless, or look whether it is there")
}

func (c *Receipt) checkMove(r Record, kind Kind) error {
	if r.InPlace() && kind == Documents {
		return nil
	}
	routedIn := c.write.View.Record(r.ID).Turn
	if r.Turn == routedIn && (r.Phase != Sealed || r.Serving() != c.on) {
		return nil
	}
	r, err := c.afterSeal(r)
	switch {
	case err != nil || r.Turn == routedIn:
		return err
	case r.Turn > routedIn+1 || r.Copying() != c.on || r.Seal == "" || kind != Documents:
		return fmt.Errorf("[%s] was switched to another cluster meanwhile", r.Index)
	}
	if _, isChecked := c.verdicts[r.ID]; !isChecked {
		c.verdicts[r.ID] = c.checkSeal(r)
	}
	return c.verdicts[r.ID]
}

// afterSeal returns the record once the last look of a switch is over. If the switch was given up, the
// next one will look anew, and see the write.
func (c *Receipt) afterSeal(sealed Record) (Record, error) {
	s := c.write.store
	ctx, cancel := context.WithTimeout(c.ctx, longestWait)
	defer cancel()
	for {
		view, _ := s.Known()
		r := view.Record(sealed.ID)
		if r.ID != "" && (sealed.Phase != Sealed || r.Revision > sealed.Revision) {
			return r, nil
		}
		s.awaitChange(ctx, view, lookEvery)
		if err := s.readPatiently(ctx, sealed.Serving()); err != nil || r.ID == "" {
			return r, fmt.Errorf("a switch of [%s] was under way, and its outcome is not known", sealed.Index)
		}
	}
}

// checkSeal shows that nothing has reached the old side since the last look, which therefore saw the write.
func (c *Receipt) checkSeal(r Record) error {
	ctx, cancel := context.WithTimeout(AsService(c.ctx), readTimeout)
	defer cancel()
	states, err := catalog.States(ctx, c.write.store.Cluster(c.on), r.Index)
	if err != nil {
		return fmt.Errorf("[%s] was switched to another cluster meanwhile, and the old one cannot be read: %w", r.Index, err)
	}
	if Fingerprint(states) != r.Seal {
		return fmt.Errorf("[%s] was switched to another cluster meanwhile", r.Index)
	}
	return nil
}

// Fingerprint sums up where some indices stand. Any write to a document changes it.
func Fingerprint(states map[string]catalog.IndexState) string {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(states)) {
		text = fmt.Appendln(text, name, states[name].History, states[name].Heads)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
