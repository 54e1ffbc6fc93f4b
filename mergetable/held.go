package mergetable

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
)

// heldRowBytes is how much of an aggregate table's rows is merged at a time.
const heldRowBytes = 4 << 20

// held is the rows of aggregate tables that wait, so that those of one key go as one update.
type held struct {
	columns         map[string]*column // the root for each index
	keys            map[rowKey]*keyState
	merged, singles []*group
}

func newHeld() held { return held{columns: map[string]*column{}, keys: map[rowKey]*keyState{}} }

type rowKey struct{ index, id string }

// keyState merges a key's rows until one comes that cannot be merged. From then on
// its rows go singly, and only after the merged ones have been settled.
type keyState struct {
	merged group
	closed bool
}

// group is rows of one key that go as one action.
type group struct {
	items []*item
	delta delta // nil for a delete
	// guessed says that the row goes as a plain create, in the hope that its key is new.
	guessed bool
}

// addToAggregate takes the current row, or a delete.
func (b *batch) addToAggregate(it *item) {
	if !it.deletes {
		it.row = b.row[0].raw
	}
	key := rowKey{it.table.index, it.id}
	it.ordinal = b.ordinals[key]
	b.ordinals[key]++
	if b.digest != nil {
		_, _ = io.WriteString(b.digest, it.row+"\n")
		row := sha256.Sum256([]byte(it.row))
		b.repeats[row]++
		it.mark = shortDigest(fmt.Append(row[:], b.repeats[row]))
	}
	if it.table.version != nil {
		b.ranked[key.index] = append(b.ranked[key.index], it)
	} else {
		b.hold(it)
	}
	if b.heldBytes += len(it.row) + len(it.id); b.heldBytes >= heldRowBytes {
		b.flush()
	}
}

// hold queues the current row or a delete, keeping the order of each key.
func (b *batch) hold(it *item) {
	var d delta
	var plain bool
	if !it.deletes {
		var err error
		if d, plain, err = b.deltaOf(it); err != nil {
			it.fail(err)
			return
		}
	}
	key := rowKey{it.table.index, it.id}
	state := b.held.keys[key]
	if state == nil {
		state = &keyState{}
		b.held.keys[key] = state
	}
	switch state.closed = state.closed || !plain; {
	case state.closed:
		b.held.singles = append(b.held.singles, &group{items: []*item{it}, delta: slices.Clone(d)})
	case len(state.merged.items) == 0:
		state.merged = group{items: []*item{it}, delta: slices.Clone(d)}
		b.held.merged = append(b.held.merged, &state.merged)
	default:
		state.merged.items, state.merged.delta = append(state.merged.items, it), state.merged.delta.absorb(d)
	}
}

func shortDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// deltaOf returns the current row's delta, which is valid until the next call.
func (b *batch) deltaOf(it *item) (_ delta, plain bool, err error) {
	t := it.table
	if b.held.columns[t.index] == nil {
		b.held.columns[t.index] = t.rootColumn()
	}
	b.delta, plain, err = b.held.columns[t.index].deltaOf(b.row, b.delta)
	for i := range b.delta {
		b.delta[i].version, b.delta[i].newest = it.version, it.version
	}
	return b.delta, plain, err
}

// flush ends the current request and settles all items so far.
func (b *batch) flush() {
	var token string
	if b.digest != nil {
		token = base64.RawURLEncoding.EncodeToString(b.digest.Sum(nil)[:12])
	}
	b.sendHeld(token)
	for _, items := range b.ranked {
		b.mergeRanked(items, token)
	}
	for _, it := range b.items[b.flushed:] {
		if it.table != nil && it.table.Engine == aggregate {
			it.row = ""
		}
	}
	clear(b.ranked)
	clear(b.ordinals)
	b.flushed, b.heldBytes = len(b.items), 0
}

func (b *batch) sendHeld(token string) {
	for _, g := range b.held.merged {
		// Only the script can note a token, by the cluster's clock.
		g.guessed = token == "" && len(g.items) == 1 && g.items[0].table.version == nil && b.x.catalog.expectsNewKeys(g.items[0].table.index)
	}
	b.sendGroups(b.held.merged, token)
	b.x.catalog.noteKeys(b.held.merged)
	b.sendGroups(append(b.secondTries(), b.held.singles...), token)
	b.held = newHeld()
}

// secondTries returns updates for what the cluster surely did not apply: a guess that
// failed, and each row of a refused update, so that only the bad one fails.
func (b *batch) secondTries() (again []*group) {
	for _, g := range b.held.merged {
		switch status := g.items[0].status; {
		case g.guessed && (status == http.StatusConflict || status == http.StatusForbidden):
			again = append(again, &group{items: g.items, delta: g.delta})
		case len(g.items) > 1 && status == http.StatusBadRequest && !g.items[0].isPending:
			for _, it := range g.items {
				b.row, _ = scan(it.row, b.row) // it was read before
				d, _, _ := b.deltaOf(it)
				again = append(again, &group{items: []*item{it}, delta: slices.Clone(d)})
			}
		}
	}
	return again
}

func (b *batch) sendGroups(groups []*group, token string) {
	for _, g := range groups {
		b.send(g.appendLines(b.lines[:0], token, b.x.r.Header.Get("Idempotency-Key")), g.items...)
	}
	b.finishRequest()
}

// appendLines takes the token that stands for a request with an idempotency key, and that key.
func (g *group) appendLines(out []byte, token, key string) []byte {
	first := g.items[0]
	switch {
	case first.deletes:
		return first.head("delete").Append(out)
	case g.guessed:
		return g.delta.appendFirstRow(first.head("create").Append(out))
	}
	out = g.delta.appendJSON(append(first.appendScript(out, mergeScript), `{"delta":`...))
	if token != "" {
		out = fmt.Appendf(out, `,"once":["%s",%d,%d,"%s","`, token, first.ordinal, g.items[len(g.items)-1].ordinal, shortDigest([]byte(key)))
		for _, it := range g.items {
			out = append(append(out, it.mark...), ' ')
		}
		out = append(out, `"]`...)
	}
	if first.versioned {
		latest := slices.MaxFunc(g.items, func(a, b *item) int { return cmp.Compare(a.version, b.version) })
		out = strconv.AppendInt(append(out, `,"version":`...), latest.version, 10)
		out = fmt.Appendf(out, `,"epoch":%s,"creates":%t`, quote(first.epoch), first.creates)
	}
	return append(out, "}}}\n"...)
}
