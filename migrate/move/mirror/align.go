package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/migrate/move/route"
)

// align makes the copy's definitions like those that were read.
func (m *Mirror) align(ctx context.Context, switching bool) error {
	known, err := m.work.Read(route.AsService(ctx))
	if err != nil {
		return err
	}
	if err := m.openClosed(ctx); err != nil {
		return err
	}
	if err := m.dropGone(ctx, known.Copies); err != nil {
		return err
	}
	// Templates come after plain indices, which would take on what a newer template adds.
	created, err := m.createIndices(ctx)
	if err == nil && (!switching || created) && !m.record.InPlace() {
		err = m.shareUsed(ctx)
	}
	if err != nil {
		return err
	}
	streams, err := m.create(ctx, true)
	if err == nil && (created || streams) {
		err = m.readCopies(ctx)
	}
	if err == nil {
		known, err = m.adopt(ctx, known)
	}
	if err == nil {
		err = m.raiseTerms(ctx, known.Floors)
	}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if err == nil && m.copies[name] != nil {
			err = m.refused("the index ["+name+"]", m.update(ctx, name))
		}
	}
	return err
}

// refused names what the other cluster does not accept.
func (m *Mirror) refused(what string, err error) error {
	if cluster.HasStatus(err, http.StatusBadRequest) || (cluster.HasStatus(err, http.StatusInternalServerError) && m.isFirst) {
		return conflict("%s does not accept %s: %s", m.record.Copying(), what, reasonOf(err))
	}
	return err
}

// reasonOf returns the innermost cause of a refusal, since the outer ones often say only that something is invalid.
func reasonOf(err error) string {
	refusal, isRefusal := errors.AsType[*cluster.Error](err)
	if !isRefusal {
		return err.Error()
	}
	reason := refusal.Reason
	for cause := gjson.Get(refusal.Body, "error.caused_by"); cause.Exists(); cause = cause.Get("caused_by") {
		reason = cmp.Or(cause.Get("reason").Str, reason)
	}
	return reason
}

// uuids returns those of an index on From and on To.
func (m *Mirror) uuids(name string) (uuids [2]string) {
	for i, x := range []*index{m.originals[name], m.copies[name]} {
		if x != nil {
			uuids[(i+m.record.Turn)%2] = x.uuid
		}
	}
	return uuids
}

// dropGone deletes the copies of indices that were deleted or made anew.
func (m *Mirror) dropGone(ctx context.Context, known map[string][2]string) error {
	ofOriginal, ofCopy := m.record.Turn%2, (m.record.Turn+1)%2
	names := slices.Sorted(maps.Keys(m.copies))
	for i, name := range names {
		x, now := m.copies[name], m.uuids(name)
		if x == nil || known[name][ofCopy] != now[ofCopy] || known[name][ofOriginal] == now[ofOriginal] {
			continue
		}
		// A cluster that has lost the move's record has lost its data, and the copy is all that is left.
		if stored, err := get(ctx, m.from, cluster.Path(route.StateIndex, "_doc", "moves")); err != nil {
			return err
		} else if !stored.Get("_source.moves." + m.record.ID).Exists() {
			return conflict("%s has lost [%s] and the record of this move, so the copy is left as it is", m.record.Serving(), name)
		}
		path := []string{x.name}
		if clone := m.clones[name]; clone != nil {
			path[0] += "," + clone.name
		}
		if isNewest := i+1 == len(names) || m.copies[names[i+1]].stream != x.stream; x.stream != "" && isNewest {
			if now[ofOriginal] == "" && m.hasStream(m.originals, x.stream) {
				continue // until the copy has rolled over
			}
			path = []string{"_data_stream", x.stream}
		}
		if err := send(ctx, m.to, http.MethodDelete, nil, path...); err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return err
		}
		delete(m.copies, name)
		delete(m.clones, name)
	}
	return nil
}

func (m *Mirror) hasStream(indices map[string]*index, stream string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(indices)), func(x *index) bool { return x.stream == stream })
}

// createIndices adds the missing plain indices.
func (m *Mirror) createIndices(ctx context.Context) (created bool, err error) {
	var missing []string
	for name := range m.originals {
		if m.copies[name] == nil {
			missing = append(missing, m.nameOfCopy(name))
		}
	}
	if len(missing) == 0 || !m.record.InPlace() {
		return m.create(ctx, false)
	}
	err = m.withoutTemplates(ctx, missing, func() (err error) {
		created, err = m.create(ctx, false)
		return err
	})
	return created, err
}

// create adds the missing plain indices, or the missing data streams.
func (m *Mirror) create(ctx context.Context, streams bool) (created bool, err error) {
	begun := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		x := m.originals[name]
		path := []string{m.nameOfCopy(name)}
		var err error
		switch {
		case m.copies[name] != nil || (x.stream != "") != streams || begun[x.stream] || (streams && m.hasStream(m.copies, x.stream)):
			continue
		case streams:
			path = []string{"_data_stream", x.stream}
			begun[x.stream] = true
			err = m.withTemplateOf(ctx, name, func() error { return send(ctx, m.to, http.MethodPut, nil, path...) })
		default:
			err = m.createIndex(ctx, name)
		}
		refusal, ok := errors.AsType[*cluster.Error](err)
		if err == nil {
			m.undo = append(m.undo, path)
		} else if !ok || refusal.Type != "resource_already_exists_exception" {
			return created, m.refused("the index ["+name+"]", err)
		}
		created = true
	}
	return created, nil
}

// adopt notes new pairs, once their copies are known to hold nothing else.
func (m *Mirror) adopt(ctx context.Context, known *work) (*work, error) {
	added, floors := map[string][2]string{}, map[string]int64{}
	for name, original := range m.originals {
		if uuids := m.uuids(name); m.copies[name] != nil && known.Copies[name] != uuids {
			isEmpty, err := m.checkIsCopy(ctx, name)
			if err != nil {
				return nil, err
			}
			added[name] = uuids
			if isEmpty {
				floors[m.copies[name].uuid] = slices.Max(original.terms) + 1 + m.spareTerms()
			}
		}
	}
	if len(added) == 0 {
		return known, nil
	}
	return m.work.Update(route.AsService(ctx), func(w *work) error {
		for name, uuids := range w.Copies {
			if m.uuids(name) == [2]string{} && known.Copies[name] == uuids {
				delete(w.Copies, name)
				delete(w.Floors, uuids[0])
				delete(w.Floors, uuids[1])
			}
		}
		maps.Copy(w.Copies, added)
		maps.Copy(w.Floors, floors)
		return nil
	})
}

// checkIsCopy compares a sample. An older copy differs in what was changed since, and other data in nearly all.
func (m *Mirror) checkIsCopy(ctx context.Context, name string) (isEmpty bool, err error) {
	const sampleSize, leastShare, fewest = 200, 4, 20
	original, copied := m.originals[name], m.copies[name]
	if err := m.to.Refresh(ctx, copied.name); err != nil {
		return false, err
	}
	keys, err := sample(ctx, m.to, copied.name, int(copied.layout[0]), sampleSize)
	if err != nil || len(keys) == 0 || m.record.InPlace() { // there, its name says that it is one
		return len(keys) == 0, err
	}
	alike := 0
	err = fetchInPages(ctx, m.to, copied.name, keys, func(page []key, theirs []gjson.Result) error {
		return fetchInPages(ctx, m.from, original.name, page, func(_ []key, ours []gjson.Result) error {
			for i := range ours {
				if sameSource(ours[i], theirs[i]) {
					alike++
				}
			}
			theirs = theirs[len(ours):]
			return nil
		})
	})
	if err != nil {
		return false, err
	}
	// A write that was late for a switch may have made the index on the old side. Its few documents are set aside.
	if isOfLateWrites := m.record.Turn > 0 && len(keys) < fewest; alike*leastShare < len(keys) && !isOfLateWrites {
		return false, conflict("[%s] exists on %s and is not a copy: %d of %d sampled documents are alike; delete or rename it there",
			name, m.record.Copying(), alike, len(keys))
	}
	return false, nil
}
