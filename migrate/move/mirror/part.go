package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
)

// part copies one shard of an index, or all of them.
type part struct {
	*pair
	runner *runner
	// startedIn is the history that the numbers belong to.
	startedIn string
	feeds     []*feed
	// isNewest is set for the backing index that the copy of a data stream writes to.
	isNewest bool

	// marks are as in progress. expected is what the copy's highest numbers add up to if no
	// one else writes to it, unless isUnsure: then a failed write may have been carried out.
	marks    map[int]int64
	expected int64
	isUnsure bool
	// mustCompare is set while the copy may hold what this part did not write, and needsSweep
	// while it may hold documents that the ledgers do not list.
	mustCompare, needsSweep bool
	// pending are documents of the copy whose newest version has not been seen yet.
	pending map[key]bool
	isExact bool
}

func newPart(r *runner, of *pair, shards []int, from progress) *part {
	p := &part{pair: of, runner: r, startedIn: of.history(), marks: map[int]int64{}, pending: map[key]bool{}}
	if from.History != p.startedIn {
		from = progress{}
	}
	numberOf := func(numbers map[int]int64, shard int) int64 {
		if number, ok := numbers[shard]; ok {
			return number
		}
		return -1
	}
	for shard, head := range of.stateOfCopy.Heads {
		if !of.isSplit() || shard == shards[0] {
			p.marks[shard] = numberOf(from.Marks, shard)
			p.expected += p.marks[shard]
			p.mustCompare = p.mustCompare || (head != p.marks[shard] && !from.Untouched)
			p.needsSweep = p.needsSweep || head >= 0
		}
	}
	p.isUnsure = p.mustCompare
	isUnchanged := from.Exact && !p.mustCompare
	for _, shard := range shards {
		f := &feed{Shard: changefeed.Shard{Cluster: r.from, Index: of.name, Number: shard}, ledger: ledger{journal: r.journal}, seen: -1, done: numberOf(from.Done, shard)}
		p.feeds, isUnchanged = append(p.feeds, f), isUnchanged && f.done == of.state.Heads[shard]
	}
	p.isExact = isUnchanged // so an index that nobody writes to is never read again
	return p
}

// account compares the copy's numbers with the writes that were made. After any other, all is compared again.
func (p *part) account() {
	var total int64
	for shard := range p.marks {
		total += p.stateOfCopy.Heads[shard]
	}
	// After a write of unknown outcome, nobody can say whose the further writes are.
	isBypassed := total != p.expected
	if isBypassed && !p.isUnsure {
		p.runner.bypassingWrites.Add(max(total-p.expected, 0))
	}
	// A node that dies takes with it what it had not synced.
	if isBypassed || slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.done > p.state.Heads[f.Number] }) {
		p.mustCompare, p.needsSweep, p.isExact = true, true, false
		for _, f := range p.feeds {
			f.restart(-1)
		}
	}
	p.expected, p.isUnsure = total, false
	if !p.mustCompare {
		for shard := range p.marks {
			p.marks[shard] = p.stateOfCopy.Heads[shard]
		}
	}
}

func (p *part) isBehind() bool {
	return !p.isExact || len(p.pending) > 0 || slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.done < p.limit(f) || len(f.unsure) > 0 })
}

func (p *part) progress() progress {
	done, isExact := map[int]int64{}, p.isExact && len(p.pending) == 0
	for _, f := range p.feeds {
		done[f.Number], isExact = f.done, isExact && len(f.unsure) == 0
	}
	return progress{History: p.startedIn, Done: done, Exact: isExact, Marks: maps.Clone(p.marks)}
}

var errTimeIsUp = errors.New("the round is over")

// catchUp copies up to the limits, in a serving index that was refreshed since. It returns errTimeIsUp after the deadline.
func (p *part) catchUp(ctx context.Context, deadline time.Time) error {
	p.isExact = false
	for _, f := range p.feeds {
		if err := p.recheck(ctx, f); err != nil {
			return err
		}
		if err := p.read(ctx, f, f.done, changefeed.Reading{Source: false}, deadline); err != nil {
			return err
		}
		asked := changefeed.Reading{Source: true}
		if p.original.isTable() {
			asked.Flag = dsl.Terms(primarykey.Marker, true)
		}
		if err := p.read(ctx, f, p.limit(f), asked, deadline); err != nil {
			return err
		}
	}
	if err := p.settle(ctx, slices.Collect(maps.Keys(p.pending))); err != nil {
		return err
	}
	for _, f := range p.feeds {
		if f.hasGaps {
			if err := f.vanished(ctx, f.Shard, func(keys []key) error { return p.settle(ctx, keys) }); err != nil {
				return err
			}
			f.hasGaps = false
		}
	}
	if p.needsSweep {
		if err := p.sweep(ctx); err != nil {
			return err
		}
	}
	p.mustCompare, p.needsSweep, p.isExact = false, false, true
	return nil
}

// settle deletes from the copy those documents that the serving side does not have.
func (p *part) settle(ctx context.Context, keys []key) error {
	for some := range slices.Chunk(keys, p.window()) {
		ids := make([]string, len(some))
		for i, k := range some {
			ids[i] = k.ID
		}
		isSeen := map[string]bool{}
		for _, f := range p.feeds {
			reply, err := f.Search(ctx, dsl.Object{
				"query": dsl.Object{"ids": dsl.Object{"values": ids}}, "size": len(ids), "_source": false, "sort": []string{"_seq_no"}, "track_total_hits": false,
			})
			if err != nil {
				return err
			}
			for _, hit := range reply.Get("hits.hits").ForEach {
				isSeen[hit.Get("_id").Str] = hit.Get("sort.0").Int() <= f.seen
			}
		}
		gone := slices.DeleteFunc(slices.Clone(some), func(k key) bool { _, exists := isSeen[k.ID]; return exists })
		if err := p.remove(ctx, gone); err != nil {
			return err
		}
		for _, k := range some {
			if seen, exists := isSeen[k.ID]; exists && !seen {
				p.pending[k] = true
			} else {
				delete(p.pending, k)
			}
		}
	}
	return nil
}

func (p *part) window() int {
	const most = 2000
	if allowed := gjson.Parse(p.original.settings["index.max_result_window"]); allowed.Exists() {
		return int(min(allowed.Int(), most))
	}
	return most
}

// sweep settles every document that the copy had before this round.
func (p *part) sweep(ctx context.Context) error {
	if err := p.runner.to.Refresh(ctx, p.name); err != nil {
		return err
	}
	for shard := range p.marks {
		ofCopy := changefeed.Shard{Cluster: p.runner.to, Index: p.name, Number: shard}
		err := ofCopy.Changes(ctx, -1, p.stateOfCopy.Heads[shard], changefeed.Reading{Source: false}, func(hits []gjson.Result, _ int64) error {
			return p.settle(ctx, keysOf(hits))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
