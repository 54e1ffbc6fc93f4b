package move

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pplproxy/cluster"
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
	Spec
	State    string `json:"state"`
	Serving  string `json:"serving"`
	Progress struct {
		Copied int64 `json:"copied"`
		Total  int64 `json:"total"`
	} `json:"progress"`
	Lag struct {
		Seconds    float64 `json:"seconds"`
		Operations int64   `json:"operations"`
	} `json:"lag"`
	// Proxies is how many take part.
	Proxies int    `json:"proxies"`
	Reason  string `json:"reason,omitempty"`
}

// List returns the moves whose indices the caller may read, or the one that is named.
func (m *Manager) List(ctx context.Context, name string) ([]Status, error) {
	statuses := []Status{}
	for _, r := range m.Latest().Moves {
		if r.Ended || (name != "" && r.Name != name) {
			continue
		}
		if err := m.checkReading(ctx, r, r.Serving()); !cluster.IsDenied(err) {
			statuses = append(statuses, m.status(ctx, r))
		} else if name != "" {
			return nil, err
		}
	}
	if name != "" && len(statuses) == 0 {
		return nil, errNoMove(name)
	}
	return statuses, nil
}

func (m *Manager) status(ctx context.Context, r Record) Status {
	ctx, cancel := context.WithTimeout(asService(ctx), longestHold)
	defer cancel()
	s := Status{Name: r.Name, Spec: r.Spec, State: []string{Following, Switched}[r.Turn%2], Serving: r.Serving()}
	shared, pairs, strangers, err := m.survey(ctx, r)
	if err != nil {
		s.State, s.Reason = cmp.Or(map[int]string{0: Copying}[r.Turn], s.State), err.Error()
		return s
	}
	behind, lag, isFilled := standing(shared, r, pairs)
	s.Lag.Operations, s.Lag.Seconds, s.Proxies = behind, lag.Round(time.Millisecond).Seconds(), len(shared.Workers)
	for _, p := range pairs {
		s.Progress.Total += p.state.Documents
		s.Progress.Copied += copiedOf(shared, p)
	}
	problem, failed := shared.problem()
	if failed {
		s.State = Failed
	} else if !isFilled && r.Turn == 0 {
		s.State = Copying
	}
	reasons := []string{problem}
	if shared.Strays > 0 {
		reasons = append(reasons, fmt.Sprintf("%d writes bypassed the proxy and reached the copy, not the cluster that serves", shared.Strays))
	}
	if shared.Aside > 0 {
		reasons = append(reasons, fmt.Sprintf("%d documents that only the copy had are kept there in %s", shared.Aside, asideIndex))
	}
	if len(strangers) > 0 {
		reasons = append(reasons, fmt.Sprintf("%v are only on %s, and are not served", strangers, r.copying()))
	}
	s.Reason = strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
	return s
}

// survey changes nothing. Strangers are the indices of the copy's cluster that match the move and are no copies.
func (m *Manager) survey(ctx context.Context, r Record) (shared *work, pairs []*pair, strangers []string, err error) {
	seen := m.newMirror(r)
	if shared, err = seen.work.Read(ctx); err != nil {
		return nil, nil, nil, err
	}
	states, versions, err := seen.look(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	// A progress bar asks often, and the mappings may take megabytes.
	if last, ok := m.surveyed.Load(r.Name); ok && last.(*mirror).versions == versions && last.(*mirror).record.Spec == r.Spec {
		seen = last.(*mirror)
	} else if err := seen.read(ctx); err != nil && seen.originals == nil {
		return nil, nil, nil, err
	} else {
		seen.versions = versions
		m.surveyed.Store(r.Name, seen)
	}
	for _, name := range slices.Sorted(maps.Keys(seen.copies)) {
		if _, isCopy := shared.Copies[name]; seen.originals[name] == nil && !isCopy && seen.copies[name].stream == "" {
			strangers = append(strangers, name)
		}
	}
	return shared, seen.pairsAt(states), strangers, nil
}

// copiedOf estimates by sequence numbers, since the copy's own count waits for a refresh.
func copiedOf(shared *work, p *pair) int64 {
	var done, all float64
	for shard, head := range p.state.Heads {
		if _, at, ok := shared.reached(p, shard); ok {
			done += float64(min(at.Done[shard], head) + 1)
		}
		all += float64(head + 1)
	}
	return int64(float64(p.state.Documents) * (done / max(all, 1)))
}

// standing says how far the copy is behind, and whether every unit has been whole once.
func standing(shared *work, r Record, pairs []*pair) (operations int64, lag time.Duration, isFilled bool) {
	if shared.Turn < r.Turn {
		shared.turn(r.Turn)
	}
	isFilled = true
	for _, p := range pairs {
		for shard := range int(p.original.layout[0]) {
			unit, at, ok := shared.reached(p, shard)
			left := int64(0)
			if shard < len(p.state.Heads) {
				left = p.state.Heads[shard] + 1
			}
			if ok {
				left -= min(at.Done[shard]+1, left)
			}
			if left > 0 || !ok || !at.Exact {
				operations, lag = operations+left, max(lag, time.Since(cmp.Or(unit.AsOf, r.Started)))
			}
			isFilled = isFilled && !unit.AsOf.IsZero()
		}
	}
	return operations, lag, isFilled
}
