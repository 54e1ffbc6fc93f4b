package read

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

// A page that follows search_after runs the search's scripts over all documents again. So a
// search with scripts is read range by range of _seq_no, which also keeps the table's order.

var rangesStrategy = pushdown.NewFeature("ranges", pushdown.Strategy)

const (
	// rangeGrowth bounds how much less dense than the last range the next is taken to be.
	rangeGrowth = 8
	// fewestRanges bounds the work that is lost when a range holds more than a page.
	fewestRanges   = 8
	mostRangeLanes = 4
)

// cannotPageScripts leaves a filter to the coordinator, where each page would run its script again.
func cannotPageScripts() error {
	return unusable("each page would run the script over all documents again", pushdown.Script)
}

// planRanges prepares a scan to be read by ranges, if it has scripts and may take more than one request.
func (r *hitReader) planRanges(ctx context.Context, h *hitScan) error {
	isOwnOrder := len(h.Order) == 0 || h.AnyOrder
	isNarrowed := h.snapshot != nil && !h.many // to a dedup's few candidates
	isAllowed := r.planner.Allows(rangesStrategy) && r.planner.Allows(pushdown.SequenceNumbers)
	if !h.RunsScripts() || h.fitsOneRequest() || !isOwnOrder || isNarrowed || !isAllowed {
		return nil
	}
	candidates := dsl.ForPages(h.Candidates())
	numbers, err := r.planner.measureNumbers(ctx, h.Table, candidates)
	if err != nil || numbers.docs <= int64(min(probeSize, h.window)) {
		return err
	}
	if numbers.docs > int64(h.window) {
		numbers, err = r.planner.refineNumbers(ctx, h.Table, candidates, numbers)
	}
	h.numbers = &numbers
	return err
}

// rangeLanes splits a scan whose order is free into what can be read at the same time.
func (h *hitScan) rangeLanes(in *cluster.Snapshot) (lanes []pageSource) {
	count := int64(1)
	if h.AnyOrder && !h.unsliced {
		count = max(min(h.numbers.docs/int64(fewestRanges*h.window), h.numbers.shards, mostRangeLanes), 1)
	}
	var from int64
	for i := range count {
		to := int64(math.MaxInt64)
		if i < count-1 {
			to = h.numbers.numberAfter(float64(h.numbers.docs * (i + 1) / count))
		}
		lanes = append(lanes, h.newRangePager(in, from, to))
		from = to
	}
	return lanes
}

// rangePager reads the documents of some numbers, in ranges that should each fill most of a page.
type rangePager struct {
	pager
	// from is the lowest number that may have unread hits, and end the lowest that is not the pager's.
	from, end int64
	// density is the share of the candidates that is expected to match.
	density float64
}

func (h *hitScan) newRangePager(in *cluster.Snapshot, from, end int64) pageSource {
	p := &rangePager{pager: pager{hitScan: h, in: in, most: h.window}, from: from, end: end, density: 1}
	p.part = dsl.Object{"sort": h.sortBySeqNo()}
	p.size = min(probeSize, p.most)
	_, filtered := h.body["_source"].([]string)
	p.trial = sourceTrial{rows: firstTrial + firstTrial/4, decided: !filtered}
	return p.next
}

// sortBySeqNo is the scan's sort with the table's order in place of the stored one.
func (h *hitScan) sortBySeqNo() []any {
	order := slices.Clone(h.body["sort"].([]any))
	if order[0] == "_doc" {
		order[0] = pushdown.BySeqNo("asc")
	}
	return order
}

func (p *rangePager) next(ctx context.Context) (schema.Page, error) {
	for least := 2; p.from < p.end; {
		expected := max(min(p.trial.pageSize(p.size), p.size*2/3), 1)
		size := max(min(2*expected, p.size), least)
		to := p.rangeEnd(expected)
		body := p.bodyWith(p.part)
		body["size"] = size
		body["query"] = narrowed(p.body["query"].(dsl.Object), numbersIn(p.from, to))
		if p.trial.whole {
			body["_source"] = true
		}
		started := time.Now()
		page, bytes, err := p.fetch(ctx, p.in, body)
		most, isTooLarge := cluster.SmallerWindow(err, size)
		switch {
		case isTooLarge && most < max(narrowWindow, least): // a page may not hold a tie
			return page, unusable("the index allows too few hits in a reply", rangesStrategy)
		case isTooLarge:
			p.most = most
			p.size = min(p.size, most)
			continue
		case err != nil:
			return page, err
		}
		p.resize(len(page.Rows), expected, bytes, time.Since(started))
		if len(page.Rows) < size {
			delete(p.part, "search_after")
		} else if page = withoutLastTie(page); len(page.Rows) > 0 {
			last := page.Sorts[len(page.Sorts)-1]
			p.part["search_after"] = json.RawMessage(last)
			to = seqNoOf(last)
		} else {
			least = 2 * size
			continue
		}
		p.advance(to, len(page.Rows))
		if len(page.Rows) > 0 {
			return page, nil
		}
	}
	return schema.Page{}, nil
}

// rangeEnd returns where a range with about so many hits ends.
func (p *rangePager) rangeEnd(hits int) int64 {
	longest := float64(max(p.numbers.docs/fewestRanges, int64(p.window)))
	to := p.numbers.numberAfter(p.numbers.docsBelow(p.from) + min(float64(hits)/p.density, longest))
	return min(max(to, p.from+1), p.end)
}

func (p *rangePager) advance(to int64, hits int) {
	docs := max(p.numbers.docsBelow(to)-p.numbers.docsBelow(p.from), 1)
	p.density = min(max(float64(hits+1)/docs, p.density/rangeGrowth), 1)
	p.from = to
}

// resize learns from a page how many hits the next may have.
func (p *rangePager) resize(hits, expected, bytes int, took time.Duration) {
	if hits == 0 {
		return
	}
	rowBytes := bytes/hits + 1
	if hits >= expected/2 {
		rowBytes = p.trial.record(hits, rowBytes, took)
	}
	p.size = min(p.fitting(rowBytes), 4*p.size)
}
