package read

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// pageSource yields the pages of one part of a search, and an empty one at its end.
type pageSource func(context.Context) (schema.Page, error)

// pager reads one part of a snapshot with search_after.
type pager struct {
	*hitScan
	in   *cluster.Snapshot
	part dsl.Object // the members of the body that select the part and the page

	size, most int
	read       int
	ended      bool
	trial      sourceTrial
	retrial    int // the rows after which a short trial is repeated with full pages
}

func (h *hitScan) newPager(snapshot *cluster.Snapshot, part dsl.Object, rowBytes int) pageSource {
	p := &pager{hitScan: h, in: snapshot, part: part, most: h.window, retrial: 20 * firstTrial}
	// What reads rows in order may need only a few, so its pages start small.
	p.size = p.fitting(rowBytes)
	if !h.AnyOrder && !h.Limited() {
		p.size = min(p.size, probeSize)
	}
	_, filtered := h.body["_source"].([]string)
	p.trial = (sourceTrial{rows: firstTrial})
	if !filtered || h.Limited() || h.many {
		p.trial.decided, p.retrial = true, math.MaxInt
	}
	return p.next
}

func (p *pager) fitting(rowBytes int) int {
	return max(min(p.most, p.shared.pages.pageBytes()/rowBytes), 1)
}

func (p *pager) next(ctx context.Context) (schema.Page, error) {
	for least := 2; !p.ended; {
		if p.read >= p.retrial {
			p.trial, p.retrial = sourceTrial{rows: p.size}, math.MaxInt
		}
		size := p.trial.pageSize(p.size)
		if p.Limited() {
			size = min(size, p.wanted-p.read)
		}
		size = max(size, least)
		body := p.bodyWith(p.part)
		body["size"] = size
		if p.trial.whole {
			body["_source"] = true
		}
		started := time.Now()
		page, bytes, err := p.fetch(ctx, p.in, body)
		if most, ok := cluster.SmallerWindow(err, min(size, p.most)); ok {
			p.most, p.size = most, most
			continue
		}
		if p.ended = len(page.Rows) < size || (p.Limited() && p.read+size >= p.wanted); p.ended || err != nil {
			return page, err
		}
		rowBytes := p.trial.record(size, bytes/size+1, time.Since(started))
		p.size = min(p.fitting(rowBytes), 4*p.size)
		if p.many {
			p.size = p.fitting(rowBytes)
		}
		if page = withoutLastTie(page); len(page.Rows) > 0 {
			p.read, p.part["search_after"] = p.read+len(page.Rows), json.RawMessage(page.Sorts[len(page.Sorts)-1])
			return page, nil
		}
		least = 2 * size
	}
	return schema.Page{}, nil
}

// withoutLastTie leaves to the next page the hits that sort like the last one.
// search_after would skip the rest of them, and no sort key is unique in every version:
// shards share values of _doc and _seq_no, and a shrunk shard repeats the latter.
func withoutLastTie(page schema.Page) schema.Page {
	n := len(page.Sorts) - 1
	for n > 0 && page.Sorts[n-1] == page.Sorts[n] {
		n--
	}
	return schema.Page{Rows: page.Rows[:n], Sorts: page.Sorts[:n]}
}

// sourceTrial finds out whether a long scan is faster with _source sent whole.
// Filtering it costs the node more than sending it does over a fast network.
type sourceTrial struct {
	rows           int // of its pages, at most
	whole, decided bool
	// These are from the last filtered page.
	filteredCost               time.Duration // per row
	filteredRows, filteredSize int
	sampled                    bool
}

const (
	firstTrial    = 2000 // rows in one page; fewer tell nothing
	trialSample   = 32   // rows that tell how large whole documents are
	largestSource = 4 << 10
)

func (t *sourceTrial) pageSize(usual int) int {
	switch {
	case t.decided:
		return usual
	case !t.whole:
		return min(usual, t.rows)
	case !t.sampled:
		return trialSample
	}
	return min(usual, t.filteredRows)
}

// record takes note of a full page, and returns the bytes per row to expect of the next.
func (t *sourceTrial) record(rows, rowBytes int, took time.Duration) int {
	cost := took / time.Duration(rows)
	switch {
	case t.decided:
		return rowBytes
	case !t.whole:
		t.filteredCost, t.filteredRows, t.filteredSize, t.whole = cost, rows, rowBytes, rows >= firstTrial
	case !t.sampled:
		t.sampled, t.whole, t.decided = true, rowBytes <= largestSource, rowBytes > largestSource
	default:
		t.whole, t.decided = cost < t.filteredCost, true
	}
	if t.whole {
		return rowBytes
	}
	return t.filteredSize
}

// scrolled reads the whole search with a scroll.
func (h *hitScan) scrolled(rowBytes int) (pageSource, func(context.Context)) {
	_, filtered := h.body["_source"].([]string)
	whole := filtered && h.needsFullSource.Load()
	newScroll := func() *cluster.Scroll {
		body := h.bodyWith(dsl.Object{"size": max(min(h.window, h.shared.pages.pageBytes()/rowBytes), 1)})
		delete(body, "track_total_hits")
		if whole {
			body["_source"] = true
		}
		return h.cluster.NewScroll(h.request(nil, body))
	}
	scroll := newScroll()
	return func(ctx context.Context) (schema.Page, error) {
		reply, err := scroll.Next(ctx)
		for h.shrinkWindow(err) {
			scroll = newScroll()
			reply, err = scroll.Next(ctx)
		}
		if err != nil {
			return schema.Page{}, err
		}
		page, err := h.decoder.Page(reply)
		if page.NeedsFullSource && filtered && !whole { // a scroll cannot turn back
			return schema.Page{}, unusable(respelled, filteredSource)
		}
		return page, err
	}, func(ctx context.Context) { scroll.Close(ctx) }
}
