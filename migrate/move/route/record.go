// Package route says which cluster serves a move's indices, and whether a write that a cluster took counts.
//
// A Record is changed only on the cluster that serves, by compare-and-set, so its revisions form one
// line. A switch first stores the phase Sealed, then makes sure that the copy has all that the serving
// side has, and only then turns the route. So a write counts if a read of the record that began after
// the write's answer shows the same turn, unsealed. No clock has a part in that argument.
//
// Start reading at record.go, then write.go.
package route

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/indexname"
)

// GatePrefix starts the names of the pipelines and hidden aliases through which a move changes its copy.
const GatePrefix = ".pplproxy-copy-"

// Spec is what a user asks for.
type Spec struct {
	Index              string `json:"index"`
	From               string `json:"from"`
	To                 string `json:"to"`
	DocumentsPerSecond int    `json:"documents_per_second,omitempty"`
	// Settings and Mappings are laid over those of each index, for its copy on To.
	Settings json.RawMessage `json:"settings,omitempty"`
	Mappings json.RawMessage `json:"mappings,omitempty"`
	// Ignore has patterns for the names of the definitions that are neither copied nor checked.
	Ignore string `json:"ignore,omitempty"`
}

// Equal reports whether two ask for the same, however they are spaced.
func (s Spec) Equal(other Spec) bool {
	ours, _ := json.Marshal(s) // they were read from JSON
	theirs, _ := json.Marshal(other)
	return bytes.Equal(ours, theirs)
}

// Patterns lists the parts of Index.
func (s Spec) Patterns() []string { return strings.Split(s.Index, ",") }

// Covers reports whether a name matches the move's patterns.
func (s Spec) Covers(name string) bool { return indexname.MatchesAny(s.Patterns(), name) }

// Overlaps reports whether some index matches the patterns of both moves.
func (s Spec) Overlaps(other Spec) bool { return Record{Spec: s}.Concerns(other.Index) }

// Phase is where a move stands between two switches.
type Phase string

// The phases, in the order in which a move passes them.
const (
	// Starting claims the name and the indices while their definitions are copied.
	Starting Phase = "starting"
	// Steady is a move in which no switch is under way.
	Steady Phase = ""
	// Preparing has the copy come close, and every proxy read the record for each request.
	Preparing Phase = "preparing"
	// Holding has writes wait, and the copy take the last of them.
	Holding Phase = "holding"
	// Sealed is the last look at both sides. No write is acknowledged until it is over.
	Sealed Phase = "sealed"
	// Switched follows the turn. The old side stays blocked, for the writes that are still on their way to it.
	// In place, writes wait until the copies have the names.
	Switched Phase = "switched"
	// Releasing is a switch that was given up, until its write block is off.
	Releasing Phase = "releasing"
)

// Record is a move as all proxies see it. It is kept on both clusters, so that the one
// which does not serve can be turned off. Of two copies the higher Revision counts.
type Record struct {
	Spec
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Started  time.Time `json:"started"`
	Revision int64     `json:"revision"`
	// Turn counts the switches and reverts.
	Turn  int   `json:"turn"`
	Phase Phase `json:"phase,omitempty"`
	// Driver names the switch that is under way.
	Driver string `json:"switched_by,omitempty"`
	// Delay is how long each write waits while Preparing, so that the copy gains on the writers.
	Delay time.Duration `json:"delay,omitempty"`
	// Seal is, while Switched, the Fingerprint of the old side at the last look.
	Seal string `json:"seal,omitempty"`
	// Aliases are those of the indices at the start, or at the last switch.
	Aliases []string `json:"aliases,omitempty"`
	// Blocked are the indices on the cluster BlockedOn that a switch of format version 1 left closed to writes.
	Blocked   []string `json:"blocked,omitempty"`
	BlockedOn string   `json:"blocked_on,omitempty"`
	// An ended move copies nothing, and is kept for its route.
	Ended bool `json:"ended,omitempty"`
}

// Serving names the cluster that takes the requests.
func (r Record) Serving() string { return []string{r.From, r.To}[r.Turn%2] }

// Copying names the cluster that has the copy.
func (r Record) Copying() string { return []string{r.To, r.From}[r.Turn%2] }

// Holds reports whether writes must wait.
func (r Record) Holds() bool {
	return r.Phase == Holding || r.Phase == Sealed || r.Phase == Releasing || r.IsRenaming()
}

// MayTurn reports whether a switch is under way that can still turn the route.
func (r Record) MayTurn() bool {
	return r.Phase == Preparing || r.Phase == Holding || r.Phase == Sealed
}

// Concerns reports whether an index expression may stand for one of the move's indices.
func (r Record) Concerns(expression string) bool {
	for term := range strings.SplitSeq(expression, ",") {
		if r.InPlace() {
			term, _ = indexname.CutMark(term, r.Tag())
		}
		overlaps := func(name string) bool {
			streams := indexname.StreamsOf(term)
			return indexname.Overlap(name, indexname.AsPattern(term)) || (streams != "" && indexname.Overlap(name, streams))
		}
		if term == "" || slices.ContainsFunc(r.Patterns(), overlaps) || slices.ContainsFunc(r.Aliases, overlaps) {
			return true
		}
	}
	return false
}

// View is the records at one time, the newest move first. A change makes a new View.
type View struct{ Moves []Record }

// Active reports whether some move is copying.
func (v *View) Active() bool {
	_, found := v.Find(func(Record) bool { return true })
	return found
}

// Find returns the first move that passes a test and has not ended.
func (v *View) Find(is func(Record) bool) (Record, bool) {
	if at := slices.IndexFunc(v.Moves, func(r Record) bool { return !r.Ended && is(r) }); at >= 0 {
		return v.Moves[at], true
	}
	return Record{}, false
}

// Record returns a move by its id, also if it has ended. It is the zero Record if the view lacks it.
func (v *View) Record(id string) Record {
	if at := slices.IndexFunc(v.Moves, func(r Record) bool { return r.ID == id }); at >= 0 {
		return v.Moves[at]
	}
	return Record{}
}
