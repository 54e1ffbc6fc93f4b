// Package compare decides whether two replies to one read agree. It knows which
// order a request promises, which rows may tie, and that floats round.
package compare

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/migrate/capture"
)

// Outcome is the result of a comparison. A greater one is worse.
type Outcome int

// The outcomes.
const (
	Same Outcome = iota
	// Rejected means that both sides refuse the request itself.
	Rejected
	// Inconclusive means that the replies differ only where the request leaves a choice.
	Inconclusive
	// Failed means that a side could not answer.
	Failed
	Different
)

func (o Outcome) String() string {
	return [...]string{"same", "rejected", "inconclusive", "failed", "different"}[o]
}

// DefaultTolerance allows for sums that were added up in another order.
const DefaultTolerance = 1e-9

// Verdict is an outcome with its evidence.
type Verdict struct {
	Outcome Outcome
	Why     string
	Columns []string
	// From and To are the first rows that the other side lacks, as JSON cells.
	From, To [][]string
}

// Replies compares. tolerance is the relative error allowed between floats.
func Replies(read capture.Read, from, to capture.Reply, tolerance float64) Verdict {
	switch {
	case isFailure(from) || isFailure(to):
		return Verdict{Outcome: Failed, Why: describeBoth(from, to)}
	case from.Status != to.Status:
		return Verdict{Outcome: Different, Why: describeBoth(from, to)}
	case from.Status != http.StatusOK && gjson.Get(from.Body, "error").Exists() && gjson.Get(to.Body, "error").Exists():
		return Verdict{Outcome: Rejected, Why: describeBoth(from, to)}
	case read.PPL != "" || read.SQL != "":
		return answers(read, gjson.Parse(from.Body), gjson.Parse(to.Body), tolerance)
	}
	return documents(gjson.Parse(from.Body), gjson.Parse(to.Body), tolerance)
}

func isFailure(r capture.Reply) bool {
	return (r.Status != http.StatusOK && r.Status != http.StatusBadRequest && r.Status != http.StatusNotFound) || !gjson.Valid(r.Body)
}

func describeBoth(from, to capture.Reply) string {
	if describe(from) == describe(to) {
		return "both: " + describe(from)
	}
	return "from: " + describe(from) + "; to: " + describe(to)
}

func describe(r capture.Reply) string {
	failure := gjson.Get(r.Body, "error")
	switch {
	case r.Status == 0:
		return "no reply: " + r.Body
	case !gjson.Valid(r.Body):
		return fmt.Sprintf("HTTP %d, not JSON: %.200s", r.Status, r.Body)
	}
	reason := cmp.Or(failure.Get("details").Str, failure.Get("root_cause.0.reason").Str, failure.Get("reason").Str, failure.Str)
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %.300s", r.Status, reason))
}

func worse(a, b Verdict) Verdict {
	if b.Outcome > a.Outcome {
		return b
	}
	return a
}
