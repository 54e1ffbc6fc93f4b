package move

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pplproxy/cluster"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

// The states of a move.
const (
	Copying   = "copying"
	Following = "following"
	Switched  = "switched"
	Failed    = "failed"
)

// Status is a move as users see it.
type Status struct {
	Name string `json:"name"`
	route.Spec
	State    string `json:"state"`
	Serving  string `json:"serving"`
	Progress struct {
		Copied int64 `json:"copied"`
		Total  int64 `json:"total"`
		// Rate is that of the last seconds. SecondsLeft is missing while there is no rate to tell it by.
		Rate        int64  `json:"documents_per_second"`
		SecondsLeft *int64 `json:"seconds_left,omitempty"`
	} `json:"progress"`
	Lag struct {
		Seconds    float64 `json:"seconds"`
		Operations int64   `json:"operations"`
	} `json:"lag"`
	// Proxies is how many take part.
	Proxies int    `json:"proxies"`
	Reason  string `json:"reason,omitempty"`
	// Rejected are the documents that the copy does not take.
	Rejected []mirror.Rejection `json:"rejected,omitempty"`
}

// List returns the moves whose indices the caller may read, or the one that is named.
func (m *Manager) List(ctx context.Context, name string) ([]Status, error) {
	statuses := []Status{}
	for _, r := range m.Latest().Moves {
		if r.Ended || (name != "" && r.Name != name) {
			continue
		}
		if err := m.checkReading(ctx, r, r.Serving()); !cluster.IsDenied(err) {
			statuses = append(statuses, m.statusForReader(ctx, r))
		} else if name != "" {
			return nil, err
		}
	}
	if name != "" && len(statuses) == 0 {
		return nil, errNoMove(name)
	}
	return statuses, nil
}

// statusForReader shows rejected documents only to one who may manage the move, since rules may hide them from another.
func (m *Manager) statusForReader(ctx context.Context, r route.Record) Status {
	s := m.status(ctx, r)
	if len(s.Rejected) > 0 && m.checkRights(ctx, r, r.Serving()) != nil {
		s.Reason = fmt.Sprintf("%d documents are rejected, which are listed for those who may change the indices' settings", len(s.Rejected))
		s.Rejected = nil
	}
	return s
}

func (m *Manager) status(ctx context.Context, r route.Record) Status {
	ctx, cancel := context.WithTimeout(route.AsService(ctx), longestHold)
	defer cancel()
	s := Status{Name: r.Name, Spec: r.Spec, State: Copying, Serving: r.Serving()}
	if r.Turn > 0 {
		s.State = []string{Following, Switched}[r.Turn%2]
	}
	if r.Phase == route.Starting {
		s.Reason = "the definitions are being copied; if the proxy that does so has died, delete the move and start it again"
		return s
	}
	if r.IsRenaming() {
		s.Reason = "the indices are being given their names, and writes wait for that"
		return s
	}
	stored, _ := m.surveyed.Load(r.Name)
	earlier, _ := stored.(*mirror.Mirror)
	seen := mirror.New(m.Store, r)
	survey, err := seen.Survey(ctx, earlier)
	if err != nil {
		s.Reason = err.Error()
		return s
	}
	m.surveyed.Store(r.Name, seen)
	s.Progress.Copied = survey.Copied
	s.Progress.Total = survey.Total
	s.Progress.Rate = int64(math.Round(survey.Rate))
	if left := survey.Total - survey.Copied; left == 0 {
		s.Progress.SecondsLeft = &left
	} else if survey.Rate > 0 {
		s.Progress.SecondsLeft = new(int64(math.Ceil(float64(left) / survey.Rate)))
	}
	s.Rejected = survey.Rejected
	s.Lag.Operations = survey.Operations
	s.Lag.Seconds = survey.Lag.Round(time.Millisecond).Seconds()
	s.Proxies = survey.Proxies
	if survey.HasFailed {
		s.State = Failed
	} else if survey.IsFilled && r.Turn == 0 {
		s.State = Following
	}
	if survey.Problem != "" {
		survey.Notes = slices.Insert(survey.Notes, 0, survey.Problem)
	}
	s.Reason = strings.Join(survey.Notes, "; ")
	return s
}
