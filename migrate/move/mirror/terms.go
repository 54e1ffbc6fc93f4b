package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
)

// A client's if_seq_no and if_primary_term from one side must never match a document on the other. A document
// keeps the term under which it was written, so the copy is written only under terms that the original has never had.

// sharesTerms reports whether a copy's primary terms may be ones under which the original was written.
func (m *Mirror) sharesTerms(original, copied *index, floors map[string]int64) bool {
	return slices.Min(copied.terms) <= slices.Max(original.terms)+m.spareTerms() && slices.Max(copied.terms) >= floors[original.uuid]
}

// spareTerms is how many terms a copy leaves out. In place, the original's clone takes the next one.
func (m *Mirror) spareTerms() int64 {
	if m.record.InPlace() {
		return 1
	}
	return 0
}

// raiseTerms closes and opens copies, which gives them higher terms, until they share none.
// A cluster does not close the index that a data stream writes to.
func (m *Mirror) raiseTerms(ctx context.Context, floors map[string]int64) error {
	ctx = route.AsService(ctx)
	for {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(m.originals)) {
			if copied := m.copies[name]; copied != nil && copied.stream == "" && m.sharesTerms(m.originals[name], copied, floors) {
				names = append(names, name)
			}
		}
		if len(names) == 0 {
			return nil
		} else if m.isSealed {
			return fmt.Errorf("the copy of [%s] needs a higher primary term", names[0])
		}
		before := m.copies[names[0]]
		if err := m.reopen(ctx, names, nil); err != nil {
			return fmt.Errorf("raise the primary term of the copy of [%s]: %w", names[0], err)
		}
		if err := m.readCopies(ctx); err != nil {
			return err
		}
		if after := m.copies[names[0]]; after != nil && slices.Equal(after.terms, before.terms) {
			return fmt.Errorf("the copy of [%s] keeps its primary term; are its shards assigned?", names[0])
		}
	}
}

// reopen closes copies through an alias that a switch removes, so that a late request never closes an index that serves.
// While they are closed it puts the settings, if there are any.
func (m *Mirror) reopen(ctx context.Context, names []string, settings dsl.Object) error {
	for _, name := range names {
		if m.copies[name].blocks.refusesWrites() {
			if err := m.liftBlocks(ctx, name); err != nil {
				return err
			}
		}
	}
	names = realNames(m.copies, names)
	return throughGate(ctx, m.to, m.record, names, func() error { return m.confirm(ctx) }, func(gate string) error {
		err := send(ctx, m.to, http.MethodPost, nil, gate, "_close")
		if err == nil && settings != nil {
			err = send(ctx, m.to, http.MethodPut, settings, gate, "_settings")
		}
		for _, list := range indexname.Lists(names) {
			err = errors.Join(err, send(ctx, m.to, http.MethodPost, nil, list, "_open"))
		}
		return err
	})
}

// openClosed opens the copies that a proxy closed before it died.
func (m *Mirror) openClosed(ctx context.Context) error {
	var names []string
	for name, x := range m.copies {
		if x.closed && m.originals[name] != nil {
			names = append(names, x.name)
		}
	}
	for _, list := range indexname.Lists(names) {
		if err := send(ctx, m.to, http.MethodPost, nil, list, "_open"); err != nil {
			return err
		}
	}
	return nil
}
