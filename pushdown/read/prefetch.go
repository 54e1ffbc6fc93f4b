package read

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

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

func (m *pageMemory) prefetch(ctx context.Context, sources []pageSource, merge bool, release func(context.Context)) plan.Rows {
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
			if err := m.pump(ctx, source, l.pages); err != nil {
				cancel(err)
			}
		})
	}
	return p
}

func (m *pageMemory) pump(ctx context.Context, source pageSource, pages chan<- schema.Page) (err error) {
	defer diag.Recover(&err)
	m.sources.Add(1)
	defer m.sources.Add(-1)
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
		p.batch = append(p.batch, p.lanes[i].take(1)...)
		if len(p.lanes[i].page.Rows) == 0 {
			break
		}
		heads[i] = p.lanes[i].seqNo()
	}
	return p.batch
}

func (l *lane) seqNo() int64 { return seqNoOf(l.page.Sorts[0]) }

// seqNoOf reads the first of a hit's sort values.
func seqNoOf(sorts string) int64 {
	first, _, _ := strings.Cut(strings.Trim(sorts, "[]"), ",")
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
