package pushdown

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// needsOrder reports whether the map must get its rows in the search's own order.
// Otherwise they can come in parallel, each with its place in the table's order.
func (r *sequenceReader) needsOrder() bool {
	return r.search.limited() || (len(r.search.order) > 0 && r.node.MaxSamples > 0)
}

func (r *sequenceReader) orderedScan(ctx context.Context) (plan.Node, error) {
	return r.planner.replan(ctx, r.logical, r.node.Columns(), sequencesRule)
}

func (r *sequenceReader) parallelScan(snapshot *cluster.Snapshot) plan.Node {
	s, n := *r.search, *r.node
	s.order, s.anyOrder = nil, n.MaxSamples == 0
	fetch := &plan.Fetch{Output: s.stored, Reader: &placedHits{hitReader{r.planner, &s}, snapshot}}
	if !s.anyOrder {
		place := []*plan.Column{plan.NewColumn("_seq_no", value.Long), plan.NewColumn("_index", value.String), plan.NewColumn("slice", value.Long)}
		fetch.Output, n.Place = slices.Concat(s.stored, place), plan.Exprs(place)
	}
	if n.Input = fetch; len(s.computed) > 0 {
		n.Input = &plan.Extend{Input: fetch, Computed: s.computed}
	}
	return &n
}

func (r *sequenceReader) scan(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	if !r.needsOrder() {
		snapshot, err := r.search.cluster.OpenSnapshot(ctx, r.search.table.Pattern)
		if err == nil {
			return owningSnapshot(ctx, snapshot, func() (plan.Rows, error) { return run(ctx, r.parallelScan(snapshot)) })
		}
		if _, refused := errors.AsType[*cluster.Error](err); !refused {
			return nil, err
		}
	}
	ordered, err := r.orderedScan(ctx)
	if err != nil {
		return nil, err
	}
	return run(ctx, ordered)
}

// owningSnapshot closes a snapshot with the rows that open reads from it.
func owningSnapshot(ctx context.Context, snapshot *cluster.Snapshot, open func() (plan.Rows, error)) (plan.Rows, error) {
	rows, err := open()
	if err != nil {
		snapshot.Close(ctx)
		return nil, err
	}
	return &releasing{Rows: rows, release: func() { snapshot.Close(ctx) }}, nil
}

// placedHits reads the parts of a snapshot at the same time. Unless the order is
// free, it appends each row's _seq_no, index and slice.
type placedHits struct {
	hitReader
	snapshot *cluster.Snapshot
}

// Explain implements plan.Reader.
func (r *placedHits) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{
		Source: r.search.table.String(), Strategy: "scan", Why: "the map reads slices of a snapshot at the same time",
		Fields: r.search.storedPaths(), Requests: append([]any{r.newScan().body}, r.search.guardRequests(nil)...),
	}, nil
}

// Open implements plan.Reader.
func (r *placedHits) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	const guessedRowBytes = 1024
	h, shards, indices := r.newScan(), r.snapshot.Shards, r.search.table.Indices
	free := *r.search
	free.anyOrder = true
	parts, sliced := (&hitScan{search: &free}).parts(shards), len(indices) == 1 && shards > 1
	if sliced { // one per shard, so that its number settles ties
		parts = nil
		for id := range shards {
			parts = append(parts, dsl.Object{"slice": dsl.Object{"id": id, "max": shards}})
		}
	}
	lanes := make([][]pageSource, min(len(parts), mostParts))
	for i, part := range parts {
		source := h.newPager(r.snapshot, part, !sliced && shards > len(indices), guessedRowBytes)
		if !h.anyOrder {
			source = placed(source, indices, i)
		}
		lanes[i%len(lanes)] = append(lanes[i%len(lanes)], source)
	}
	var sources []pageSource
	for _, lane := range lanes {
		sources = append(sources, inTurn(lane))
	}
	rows := prefetch(ctx, sources, false, func(context.Context) {})
	// A refusal must show now, while the plan can still change.
	first, err := rows.Next(ctx)
	if err != nil {
		rows.Close()
		return nil, err
	}
	return &peeked{Rows: rows, first: first}, nil
}

type peeked struct {
	plan.Rows
	first []value.Row
}

func (p *peeked) Next(ctx context.Context) ([]value.Row, error) {
	if first := p.first; len(first) > 0 {
		p.first = nil
		return first, nil
	}
	return p.Rows.Next(ctx)
}

func inTurn(sources []pageSource) pageSource {
	return func(ctx context.Context) (schema.Page, error) {
		for ; len(sources) > 0; sources = sources[1:] {
			if page, err := sources[0](ctx); err != nil || len(page.Rows) > 0 {
				return page, err
			}
		}
		return schema.Page{}, nil
	}
}

func placed(source pageSource, indices []string, part int) pageSource {
	return func(ctx context.Context) (schema.Page, error) {
		page, err := source(ctx)
		if err != nil || len(page.Rows) == 0 {
			return page, err
		}
		width := len(page.Rows[0]) + 3
		cells := make(value.Row, 0, width*len(page.Rows))
		for i, row := range page.Rows {
			number, index, several := strings.Cut(strings.Trim(page.Sorts[i], "[]"), ",")
			if several {
				index = gjson.Parse(index).Str
			} else if len(indices) > 0 {
				index = indices[0]
			}
			seqNo, err := strconv.ParseInt(number, 10, 64)
			if err != nil {
				return page, err
			}
			cells = append(append(cells, row...), value.OfLong(seqNo), value.OfString(index), value.OfLong(int64(part)))
			page.Rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
		}
		return page, nil
	}
}
