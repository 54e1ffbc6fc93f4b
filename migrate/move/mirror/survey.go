package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// Survey is what a move's status shows of the copy.
type Survey struct {
	Standing
	Copied, Total int64
	// Rate is in documents a second.
	Rate     float64
	Proxies  int
	Rejected []Rejection
	// Notes tell of what only the copy's cluster has.
	Notes []string
}

// Survey changes nothing. It takes the definitions from an earlier mirror of the same turn, if there is one and they still hold.
func (m *Mirror) Survey(ctx context.Context, earlier *Mirror) (Survey, error) {
	shared, err := m.work.Read(ctx)
	if err != nil {
		return Survey{}, err
	}
	if m.states, m.versions, err = m.look(ctx); err != nil {
		return Survey{}, err
	}
	// A progress bar asks often, and the mappings may take megabytes.
	if earlier != nil && earlier.versions == m.versions && m.isThisTurn(earlier.record) {
		m.originals = earlier.originals
		m.copies = earlier.copies
		m.clones = earlier.clones
	} else if err := m.read(ctx); err != nil {
		return Survey{}, err
	}
	pairs := m.pairsAt(m.states)
	s := Survey{Standing: m.standingOf(shared, pairs), Proxies: len(shared.Beats), Notes: m.notes(shared)}
	for _, rate := range shared.Rates {
		s.Rate += rate
	}
	var all []rejected
	for _, p := range pairs {
		all = append(all, s.rejected[p.name]...)
		s.Total += p.state.Documents
		s.Copied += copiedOf(shared, p)
	}
	for _, each := range all {
		s.Rejected = append(s.Rejected, each.Rejection)
	}
	if len(all) > 0 {
		s.Problem = cmp.Or(s.Problem, m.rejectionProblem(all))
		s.HasFailed = s.HasFailed || s.IsFilled
	}
	return s, nil
}

func (m *Mirror) notes(shared *work) (notes []string) {
	if shared.BypassingWrites > 0 {
		notes = append(notes, fmt.Sprintf("%d writes bypassed the proxy and reached the copy, not the cluster that serves",
			shared.BypassingWrites))
	}
	if shared.Aside > 0 {
		notes = append(notes, fmt.Sprintf("%d documents that only the copy had are kept there in %s", shared.Aside, asideIndex))
	}
	if shared.LeftOut > 0 {
		notes = append(notes, fmt.Sprintf("%d rejected documents were set aside in %s", shared.LeftOut, asideIndex))
	}
	notes = append(notes, m.lackingSettings()...)
	var strangers []string
	for _, name := range slices.Sorted(maps.Keys(m.copies)) {
		if _, isCopy := shared.Copies[name]; m.originals[name] == nil && !isCopy && m.copies[name].stream == "" && !m.record.InPlace() {
			strangers = append(strangers, name)
		}
	}
	if len(strangers) > 0 {
		notes = append(notes, fmt.Sprintf("%v are only on %s, and are not served", strangers, m.record.Copying()))
	}
	return notes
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
