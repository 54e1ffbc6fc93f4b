package pushdown

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// mostParts bounds the requests in flight, and so the pages in memory, of one scan.
const mostParts = 8

// SlicesShape names the reading of an index's shards at the same time.
const SlicesShape = "slices"

// stream reads a search that needs several pages.
func (h *hitScan) stream(ctx context.Context, rowBytes int) (plan.Rows, error) {
	if h.snapshot != nil {
		return h.streamIn(ctx, h.snapshot, rowBytes, func(context.Context) {}), nil
	}
	snapshot, err := h.cluster.OpenSnapshot(ctx, h.table.Pattern)
	if cluster.HasStatus(err, http.StatusForbidden) && !h.cluster.MayScroll(ctx) {
		return h.streamLive(ctx, rowBytes), nil
	}
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		// The caller lacks the right, or too many are open.
		source, release := h.scrolled(rowBytes)
		return prefetch(ctx, []pageSource{source}, false, release), nil
	}
	if err != nil {
		return nil, err
	}
	return h.streamIn(ctx, snapshot, rowBytes, snapshot.Close), nil
}

// streamLive pages through the indices as they change, for a caller who may only search.
func (h *hitScan) streamLive(ctx context.Context, rowBytes int) plan.Rows {
	diag.Warn(ctx, "[%s] was read in pages without a point in time, which this user may not open: "+
		"a document that was written meanwhile may be missed or counted twice", h.table.Pattern)
	order := slices.Clone(h.body["sort"].([]any))
	if order[0] == "_doc" {
		order[0] = bySeqNo("asc") // which merges and replicas leave alone
	}
	return prefetch(ctx, []pageSource{h.newPager(nil, dsl.Object{"sort": order}, rowBytes)}, false, func(context.Context) {})
}

func (h *hitScan) streamIn(ctx context.Context, snapshot *cluster.Snapshot, rowBytes int, release func(context.Context)) plan.Rows {
	var sources []pageSource
	for _, part := range h.parts(snapshot.Shards) {
		sources = append(sources, h.newPager(snapshot, part, rowBytes))
	}
	return prefetch(ctx, sources, !h.anyOrder, release)
}

// parts splits a search into what can be read at the same time. Rows in the
// table's order can be merged again if each part is one shard.
func (h *hitScan) parts(shards int) []dsl.Object {
	var parts []dsl.Object
	indices := h.table.Indices
	switch mergeable := !h.limited() && len(h.order) == 0 && shards <= mostParts; {
	case len(indices) == 1 && shards > 1 && !h.unsliced && (h.anyOrder || mergeable):
		count := min(shards, mostParts)
		for id := range count {
			parts = append(parts, dsl.Object{"slice": dsl.Object{"id": id, "max": count}})
		}
	case len(indices) > 1 && h.anyOrder:
		// Slices of several indices would not keep to whole shards, and be slow.
		size := (len(indices) + mostParts - 1) / mostParts
		for group := range slices.Chunk(indices[size:], size) {
			parts = append(parts, dsl.Object{"query": narrowed(h.query(), dsl.InIndices(group))})
		}
		parts = append(parts, dsl.Object{"query": narrowed(h.query(), dsl.Not(dsl.InIndices(indices[size:])))})
	default:
		parts = append(parts, dsl.Object{})
	}
	return parts
}

// narrowed keeps the scores of query.
func narrowed(query, filter dsl.Object) dsl.Object {
	return dsl.Object{"bool": dsl.Object{"must": query, "filter": filter}}
}

// prefetched runs each source in a goroutine that stays one page ahead.
type prefetched struct {
	// ctx ends with the first failure as its cause.
	ctx   context.Context
	close func()
	lanes []*lane
	batch []value.Row
}

// lane delivers the pages of one source, or of all if their order is free.
type lane struct {
	pages chan schema.Page // an empty one ends a source
	open  int              // sources that have not ended
	page  schema.Page      // what is left of the current one
}

func prefetch(ctx context.Context, sources []pageSource, merge bool, release func(context.Context)) plan.Rows {
	ctx, cancel := context.WithCancelCause(ctx)
	var readers sync.WaitGroup
	p := &prefetched{ctx: ctx, close: func() {
		cancel(nil)
		readers.Wait()
		release(ctx)
	}}
	for i, source := range sources {
		if merge || i == 0 {
			p.lanes = append(p.lanes, &lane{pages: make(chan schema.Page)})
		}
		l := p.lanes[len(p.lanes)-1]
		l.open++
		readers.Go(func() {
			if err := pump(ctx, source, l.pages); err != nil {
				cancel(err)
			}
		})
	}
	return p
}

func pump(ctx context.Context, source pageSource, pages chan<- schema.Page) (err error) {
	defer diag.Recover(&err)
	pageMemory.sources.Add(1)
	defer pageMemory.sources.Add(-1)
	for {
		page, err := source(ctx)
		if err != nil {
			return err
		}
		select {
		case pages <- page:
		case <-ctx.Done():
			return nil
		}
		if len(page.Rows) == 0 {
			return nil
		}
	}
}

func (p *prefetched) Next(ctx context.Context) ([]value.Row, error) {
	for _, l := range p.lanes {
		for len(l.page.Rows) == 0 && l.open > 0 {
			select {
			case l.page = <-l.pages:
			case <-p.ctx.Done():
				return nil, context.Cause(p.ctx)
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
			if len(l.page.Rows) == 0 {
				l.open--
			}
		}
	}
	p.lanes = slices.DeleteFunc(p.lanes, func(l *lane) bool { return len(l.page.Rows) == 0 })
	switch len(p.lanes) {
	case 0:
		return nil, nil
	case 1:
		return p.lanes[0].take(plan.BatchSize), nil
	}
	return p.merged(), nil
}

// merged takes rows by lowest _seq_no, then shard, until some lane needs a new page.
func (p *prefetched) merged() []value.Row {
	heads := make([]int64, len(p.lanes))
	for i, l := range p.lanes {
		heads[i] = l.seqNo()
	}
	for p.batch = p.batch[:0]; len(p.batch) < plan.BatchSize; {
		i := slices.Index(heads, slices.Min(heads))
		if p.batch = append(p.batch, p.lanes[i].take(1)...); len(p.lanes[i].page.Rows) == 0 {
			break
		}
		heads[i] = p.lanes[i].seqNo()
	}
	return p.batch
}

func (l *lane) seqNo() int64 {
	first, _, _ := strings.Cut(strings.Trim(l.page.Sorts[0], "[]"), ",")
	n, _ := strconv.ParseInt(strings.TrimSpace(first), 10, 64)
	return n
}

func (l *lane) take(most int) []value.Row {
	n := min(most, len(l.page.Rows))
	rows := l.page.Rows[:n:n]
	l.page.Rows, l.page.Sorts = l.page.Rows[n:], l.page.Sorts[n:]
	return rows
}

func (p *prefetched) Close() { p.close() }

// cut applies the search's offset and limit to rows that start at its first hit.
func (h *hitScan) cut(rows plan.Rows) plan.Rows {
	if !h.limited() {
		return rows
	}
	return &cutRows{Rows: rows, from: h.offset, to: h.wanted}
}

// cutRows keeps the rows between two positions, which count down as rows pass.
type cutRows struct {
	plan.Rows
	from, to int
}

func (c *cutRows) Next(ctx context.Context) ([]value.Row, error) {
	for c.to > 0 {
		batch, err := c.Rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return nil, err
		}
		kept := batch[min(c.from, len(batch)):min(c.to, len(batch))]
		if c.from, c.to = max(c.from-len(batch), 0), c.to-len(batch); len(kept) > 0 {
			return kept, nil
		}
	}
	return nil, nil
}
