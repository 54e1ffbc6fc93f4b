package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/internal/bulk"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
)

// asideIndex keeps the documents that a switch went on without, and those of the copy that the move replaced but may not have written.
const asideIndex = ".pplproxy-move-aside"

// apply writes to the copy, counts what it wrote, and notes what was refused.
func (p *part) apply(ctx context.Context, actions []action) (conflicts []action, err error) {
	done, err := perform(ctx, p.runner.to, p.runner.gate, actions)
	p.expected += done.applied
	p.isUnsure = p.isUnsure || err != nil
	for _, each := range done.refused {
		p.refusals[each.key()] = each.failure.Reason
		if each.mayTakeNumber() {
			p.gaps++
		}
	}
	return done.conflicts, err
}

// applyAll is apply for actions on a condition that only another writer can break.
func (p *part) applyAll(ctx context.Context, actions []action) error {
	if conflicts, err := p.apply(ctx, actions); err != nil || len(conflicts) == 0 {
		return err
	}
	return fmt.Errorf("something else is writing to the copy of [%s]", p.name)
}

// write copies hits of the serving side.
func (p *part) write(ctx context.Context, hits []gjson.Result) (err error) {
	if p.mustCompare() {
		if hits, err = p.differing(ctx, hits); err != nil {
			return err
		}
	}
	actions := make([]action, len(hits))
	for i, hit := range hits {
		actions[i] = p.actionOf(hit)
	}
	switch {
	case p.original.stream != "":
		return p.writeToStream(ctx, actions)
	case p.copied.isAppendOnly():
		return p.appendOnly(ctx, actions)
	}
	return p.impose(ctx, actions)
}

func (p *part) actionOf(hit gjson.Result) action {
	a := action{Head: bulk.Head{Name: "index", Index: p.copied.name}, source: changefeed.SourceOf(hit)}
	for name, member := range hit.ForEach {
		switch name.Str {
		case "_id":
			a.ID = member.Str
		case "_routing":
			a.Routing = member.Str
		case "_version":
			a = a.atLeast(member.Int())
		case "matched_queries":
			a.source = `{"` + primarykey.Marker + `":true,` + hit.Get("_source").Raw[1:]
		}
	}
	return a
}

// impose applies actions, with their versions where the copy takes those.
// A document that is deleted and written again may start over at a lower one.
func (p *part) impose(ctx context.Context, actions []action) error {
	conflicts, err := p.apply(ctx, actions)
	if err != nil {
		return err
	}
	for i := range conflicts {
		conflicts[i].VersionType = ""
	}
	_, err = p.apply(ctx, conflicts)
	return err
}

// create returns the actions whose documents exist.
func (p *part) create(ctx context.Context, in string, actions []action) ([]action, error) {
	for i := range actions {
		actions[i].Head = bulk.Head{Name: "create", Index: in, ID: actions[i].ID, Routing: actions[i].Routing}
	}
	return p.apply(ctx, actions)
}

// appendOnly writes to an index that takes an id only with a create. A document there never
// changes, so one that exists was copied before, unless a comparison has just found it to differ.
func (p *part) appendOnly(ctx context.Context, actions []action) error {
	existing, err := p.create(ctx, p.copied.name, actions)
	if err == nil && len(existing) > 0 && (p.mustCompare() || !p.original.isAppendOnly()) {
		return p.cannotChange(existing[0].ID)
	}
	return err
}

func (p *part) cannotChange(id string) error {
	return conflict("the document [%s] of [%s] must change on %s, where the index is append-only; delete the index there",
		id, p.name, p.runner.record.Copying())
}

// writeToStream goes by a data stream's rules: a new document only through the stream, and a changed one only on a condition.
func (p *part) writeToStream(ctx context.Context, actions []action) (err error) {
	if p.isNewest {
		if actions, err = p.create(ctx, p.original.stream, actions); err != nil {
			return err
		}
	}
	keys := make([]key, len(actions))
	for i, a := range actions {
		keys[i] = a.key()
	}
	present, err := fetch(ctx, p.runner.to, p.copied.name, keys, false)
	if err != nil {
		return err
	}
	var changes []action
	for i, found := range present {
		if found.Get("found").Bool() {
			a := actions[i].ifStill(found)
			a.Name = "index"
			a.Index = p.copied.name
			changes = append(changes, a)
		} else if slices.ContainsFunc(p.shards, func(shard int) bool { return p.rejected[place{shard, keys[i].ID}].ID != "" }) {
			p.refusals[keys[i]] = "it was rejected, and a data stream takes no new document in an earlier generation"
		} else {
			return conflict("[%s] reached [%s] after the copy had rolled over; delete the move and the copy, and start again", keys[i].ID, p.name)
		}
	}
	if p.copied.isAppendOnly() {
		return nil
	}
	return p.applyAll(ctx, changes)
}

// differing returns the hits that the copy lacks, after setting aside what is newer there.
func (p *part) differing(ctx context.Context, hits []gjson.Result) (differing []gjson.Result, err error) {
	present, err := fetch(ctx, p.runner.to, p.copied.name, keysOf(hits), true)
	if err != nil {
		return nil, err
	}
	keepsVersions := p.original.stream == "" && !p.copied.isAppendOnly()
	var newer []gjson.Result
	for i, found := range present {
		isAlike, isOlder := sameSource(found, hits[i]), found.Get("_version").Int() < hits[i].Get("_version").Int()
		if !isAlike && !isOlder && p.isUnaccounted(found) {
			newer = append(newer, found)
		}
		// A table's rows have a marker that _source does not show.
		if !isAlike || (isOlder && keepsVersions) || p.original.isTable() {
			differing = append(differing, hits[i])
		}
	}
	return differing, p.setAside(ctx, newer)
}

// remove deletes documents from the copy. No pipeline stops a delete, so each names the very version that
// the copy had while it was still the copy. However late it arrives, it deletes nothing newer.
func (p *part) remove(ctx context.Context, keys []key) error {
	present, err := fetch(ctx, p.runner.to, p.copied.name, keys, false)
	if err != nil {
		return err
	}
	if err := p.runner.confirm(ctx); err != nil {
		return err
	}
	var actions []action
	var strangers []key
	isDeleted := map[string]bool{}
	for i, found := range present {
		// In a copy with other shards, the id may by now be that of a document with another routing.
		if !found.Get("found").Bool() || (!p.isSplit() && keyOf(found) != keys[i]) || (p.isSplit() && isDeleted[keys[i].ID]) {
			continue
		}
		isDeleted[keys[i].ID] = true
		a := action{Head: bulk.Head{Name: "delete", Index: p.copied.name, ID: keys[i].ID, Routing: keys[i].Routing}}
		if p.original.engine() == "version" { // any other delete would raise the version that the next row must beat
			actions = append(actions, a.atLeast(found.Get("_version").Int()))
		} else {
			actions = append(actions, a.ifStill(found))
		}
		if p.mustCompare() && p.isUnaccounted(found) {
			strangers = append(strangers, keys[i])
		}
	}
	if len(actions) > 0 && p.copied.isAppendOnly() {
		return p.cannotChange(actions[0].ID)
	}
	err = fetchInPages(ctx, p.runner.to, p.copied.name, strangers, func(_ []key, documents []gjson.Result) error {
		return p.setAside(ctx, documents)
	})
	if err != nil {
		return err
	}
	return p.applyAll(ctx, actions)
}

// isUnaccounted reports whether a document of the copy was written after the last account.
func (p *part) isUnaccounted(found gjson.Result) bool {
	return found.Get("found").Bool() && found.Get("_seq_no").Int() > slices.Min(slices.Collect(maps.Values(p.marks)))
}

func (p *part) setAside(ctx context.Context, documents []gjson.Result) error {
	var actions []action
	for _, found := range documents {
		if found.Get("found").Bool() {
			actions = append(actions, p.runner.asideAction(p.name, found, dsl.Object{}))
		}
	}
	stored, err := p.runner.putAside(ctx, actions)
	p.runner.aside.Add(stored)
	return err
}

// asideAction keeps a document, with some further members.
func (m *Mirror) asideAction(index string, found gjson.Result, kept dsl.Object) action {
	maps.Copy(kept, dsl.Object{
		"version": asideVersion, "move": m.record.Name, "index": index,
		"id": found.Get("_id").Str, "routing": found.Get("_routing").Str, "source": json.RawMessage(found.Get("_source").Raw),
	})
	source, _ := json.Marshal(kept) // of valid JSON
	return action{Head: bulk.Head{Name: "index", Index: asideIndex}, source: string(source)}
}

func (m *Mirror) putAside(ctx context.Context, actions []action) (stored int64, err error) {
	if len(actions) == 0 {
		return 0, nil
	}
	if err := m.to.EnsureHiddenIndex(ctx, asideIndex); err != nil {
		return 0, err
	}
	done, err := perform(ctx, m.to, noGate, actions)
	return done.applied, cmp.Or(err, done.refusal())
}
