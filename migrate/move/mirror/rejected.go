package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/internal/dsl"
)

// A document that the copy rejects is left out of it and listed, and the copying goes on. The list is a part of the
// unit's progress, so no checkpoint is stored past a document that is neither in the copy nor on the list.

// mostRejected is how many a proxy lists before it stops copying. More mean that the mapping is wrong.
const mostRejected = 1000

// Rejection is a document that the other side does not take.
type Rejection struct {
	Index   string `json:"index"`
	ID      string `json:"id"`
	Routing string `json:"routing,omitempty"`
	Reason  string `json:"reason"`
}

// rejected is a Rejection of the document as it was under a sequence number.
type rejected struct {
	Rejection
	Shard  int   `json:"shard"`
	Number int64 `json:"number"`
}

func (r rejected) key() key { return key{r.ID, r.Routing} }

// place tells a document from all others of its index.
type place struct {
	shard int
	id    string
}

func (r rejected) place() place { return place{r.Shard, r.ID} }

func byIndexAndID(a, b rejected) int {
	return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Shard, b.Shard))
}

func keysIn(list []rejected) []key {
	keys := make([]key, len(list))
	for i, each := range list {
		keys[i] = each.key()
	}
	return keys
}

var errManyRejected = conflict("over %d documents are rejected; mend some, or start the move anew with other mappings", mostRejected)

// copyHits writes documents of one shard, and brings the list up to date for them.
func (p *part) copyHits(ctx context.Context, shard int, hits []gjson.Result) error {
	p.refusals = map[key]string{}
	if err := p.write(ctx, hits); err != nil || len(p.refusals)+len(p.rejected) == 0 {
		return err
	}
	// An earlier version must not stand in for the document.
	if len(p.refusals) > 0 {
		if err := p.remove(ctx, slices.Collect(maps.Keys(p.refusals))); err != nil {
			return err
		}
	}
	if len(p.rejected) == 0 {
		p.rejectedBy = p.definitionOfCopy()
	}
	var err error
	for _, hit := range hits {
		k := keyOf(hit)
		at := place{shard, k.ID}
		reason, isRefused := p.refusals[k]
		_, isListed := p.rejected[at]
		switch {
		case !isRefused:
			delete(p.rejected, at)
		case !isListed && p.runner.rejected.Add(1) > mostRejected:
			err = errManyRejected
		default:
			each := Rejection{Index: p.name, ID: k.ID, Routing: k.Routing, Reason: fmt.Sprintf("%.400s", reason)}
			p.rejected[at] = rejected{Rejection: each, Shard: shard, Number: changefeed.NumberOf(hit)}
		}
	}
	return err
}

func (p *part) listRejected() []rejected {
	return slices.SortedFunc(maps.Values(p.rejected), byIndexAndID)
}

func (p *part) definitionOfCopy() string { return fmt.Sprint(p.copied.settings, p.copied.mappings.Raw) }

// mustRetry reports whether the copy's definition has changed since it rejected some documents.
func (p *part) mustRetry() bool {
	const retryEvery = 5 * time.Second // the mapping of a drifting index changes all the time
	return len(p.rejected) > 0 && time.Since(p.retriedAt) > retryEvery && p.rejectedBy != p.definitionOfCopy()
}

// retry writes the rejected documents again.
func (p *part) retry(ctx context.Context, from changefeed.Index) error {
	definition := p.definitionOfCopy()
	for _, each := range p.listRejected() {
		err := from.Changes(ctx, each.Shard, each.Number-1, min(each.Number, p.state.Committed[each.Shard]),
			func(hits []gjson.Result, _ int64) error {
				return p.copyHits(ctx, each.Shard, slices.DeleteFunc(hits, func(hit gjson.Result) bool { return keyOf(hit).ID != each.ID }))
			})
		if err != nil {
			return err
		}
	}
	p.rejectedBy = definition
	p.retriedAt = time.Now()
	return nil
}

// forgetChanged makes room on a full list. A document that has changed since is read again, further on.
func (p *part) forgetChanged(ctx context.Context) error {
	list := p.listRejected()
	present, err := fetch(ctx, p.runner.from, p.original.name, keysIn(list), false)
	if err != nil {
		return err
	}
	for i, found := range present {
		if !list[i].isStill(found) {
			delete(p.rejected, list[i].place())
			p.runner.rejected.Add(-1)
		}
	}
	return nil
}

func (r rejected) isStill(found gjson.Result) bool {
	return found.Get("found").Bool() && found.Get("_seq_no").Int() == r.Number
}

// rejectedOf lists what the units of a pair have reported.
func (w *work) rejectedOf(p *pair) (list []rejected) {
	for shard := range int(p.original.layout[0]) {
		if _, at, ok := w.reached(p, shard); ok && (shard == 0 || p.isSplit()) {
			list = append(list, at.Rejected...)
		}
	}
	slices.SortFunc(list, byIndexAndID)
	return list
}

// rejectionProblem says why rejected documents stop a switch.
func (m *Mirror) rejectionProblem(list []rejected) string {
	side := m.record.Copying()
	if m.record.InPlace() {
		side = "the copy"
	}
	return fmt.Sprintf("%s rejects %d documents, which the move's status lists, such as [%s] of [%s]: %s; "+
		"mend or delete them, or pass set_aside=true to go on without them", side, len(list), list[0].ID, list[0].Index, list[0].Reason)
}

// judgeRejected has rejected documents stop a switch, unless it is to set them aside, which it then does.
// One that has been mended a moment ago only makes it wait.
func (m *Mirror) judgeRejected(ctx context.Context, s *Standing, pairs []*pair) error {
	var open []rejected
	for _, p := range pairs {
		list := slices.DeleteFunc(slices.Clone(s.rejected[p.name]), func(r rejected) bool { return m.keptAside[p.history()][r] })
		if m.SetsAside {
			var err error
			if list, err = m.keepAside(ctx, p, list); err != nil {
				return err
			}
		} else if !s.HasFailed {
			present, err := fetch(ctx, m.from, p.original.name, keysIn(list), false)
			if err != nil {
				return err
			}
			for i, found := range present {
				s.HasFailed = s.HasFailed || list[i].isStill(found)
			}
		}
		open = append(open, list...)
	}
	if len(open) > 0 && m.SetsAside {
		s.Difference = cmp.Or(s.Difference, fmt.Sprintf("the rejected document [%s] has just changed", open[0].ID))
	} else if len(open) > 0 {
		s.Problem = cmp.Or(s.Problem, m.rejectionProblem(open))
		s.Difference = cmp.Or(s.Difference, s.Problem)
	}
	return nil
}

// keepAside stores rejected documents, and returns those that have changed since.
func (m *Mirror) keepAside(ctx context.Context, p *pair, list []rejected) (changed []rejected, err error) {
	if len(list) > 0 && m.keptAside[p.history()] == nil {
		m.keptAside[p.history()] = map[rejected]bool{}
	}
	var kept []rejected
	err = fetchInPages(ctx, m.from, p.original.name, keysIn(list), func(_ []key, documents []gjson.Result) error {
		var actions []action
		for i, found := range documents {
			if !list[i].isStill(found) {
				changed = append(changed, list[i])
				continue
			}
			a := m.asideAction(p.name, found, dsl.Object{"reason": list[i].Reason})
			a.ID = digestOfText(a.source) // so that another switch keeps it once
			actions = append(actions, a)
			kept = append(kept, list[i])
		}
		list = list[len(documents):]
		_, err := m.putAside(ctx, actions)
		return err
	})
	if err != nil {
		return nil, errors.Join(errors.New("the rejected documents could not be set aside"), err)
	}
	for _, each := range kept {
		m.keptAside[p.history()][each] = true
	}
	return changed, nil
}
