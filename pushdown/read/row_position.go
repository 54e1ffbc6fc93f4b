package read

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// scanWithRowPosition reads a search's rows in any order. If wanted, place gives each row's
// position in the table's order.
func (p *planner) scanWithRowPosition(of *pushdown.Search, snapshot *cluster.Snapshot, wanted bool) (rows plan.Node, place []plan.Expr) {
	s := *of
	s.Order, s.AnyOrder = nil, !wanted
	fetch := &plan.Fetch{Output: s.Stored, Reader: &positionedHits{hitReader{planner: p, search: p.source(&s), snapshot: snapshot}}}
	if wanted {
		columns := []*plan.Column{plan.NewColumn("_seq_no", value.Long), plan.NewColumn("_index", value.String), plan.NewColumn("slice", value.Long)}
		fetch.Output, place = slices.Concat(s.Stored, columns), plan.Exprs(columns)
	}
	if len(s.Computed) > 0 {
		return &plan.Extend{Input: fetch, Computed: s.Computed}, place
	}
	return fetch, place
}

// positionedHits reads the parts of a snapshot at the same time. Unless the order is
// free, it appends each row's _seq_no, index and slice.
type positionedHits struct {
	hitReader
}

// Explain implements plan.Reader.
func (r *positionedHits) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{
		Source: r.search.Table.String(), Strategy: "scan", Why: "the map reads slices of a snapshot at the same time",
		Fields: r.search.storedPaths(), Requests: append([]any{r.newScan().body}, r.search.guardRequests(nil)...),
	}, nil
}

// Open implements plan.Reader.
func (r *positionedHits) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	const guessedRowBytes = 1024
	h, shards, indices := r.newScan(), r.snapshot.Shards, r.search.Table.Indices
	free := *r.search.Search
	free.AnyOrder = true
	parts, sliced := (&hitScan{source: r.planner.source(&free)}).parts(shards), len(indices) == 1 && shards > 1
	if sliced { // one per shard, so that its number settles ties
		parts = nil
		for id := range shards {
			parts = append(parts, dsl.Object{"slice": dsl.Object{"id": id, "max": shards}})
		}
	}
	if len(indices) == 1 && !h.AnyOrder {
		// Neighbouring documents are decompressed together, so their own order is far cheaper.
		h.body["sort"] = []any{"_doc", pushdown.BySeqNo("asc")}
	}
	lanes := make([][]pageSource, min(len(parts), mostParts))
	for i, part := range parts {
		source := h.newPager(r.snapshot, part, guessedRowBytes)
		if !h.AnyOrder {
			source = withRowPosition(source, indices, i)
		}
		lanes[i%len(lanes)] = append(lanes[i%len(lanes)], source)
	}
	var sources []pageSource
	for _, lane := range lanes {
		sources = append(sources, inTurn(lane))
	}
	rows := r.search.shared.pages.prefetch(ctx, sources, false, func(context.Context) {})
	// A refusal must show now, while the plan can still change.
	first, err := rows.Next(ctx)
	if err != nil {
		rows.Close()
		return nil, err
	}
	return plan.Resume(first, rows), nil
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

func withRowPosition(source pageSource, indices []string, part int) pageSource {
	return func(ctx context.Context) (schema.Page, error) {
		page, err := source(ctx)
		if err != nil || len(page.Rows) == 0 {
			return page, err
		}
		width := len(page.Rows[0]) + 3
		cells := make(value.Row, 0, width*len(page.Rows))
		for i, row := range page.Rows {
			// An index's name has no comma. Elasticsearch adds a sort value of its own.
			number, rest, _ := strings.Cut(strings.Trim(page.Sorts[i], "[]"), ",")
			index, _, _ := strings.Cut(rest, ",")
			if len(indices) == 1 { // the values are _doc and _seq_no
				number, index = index, indices[0]
			} else {
				index = gjson.Parse(index).Str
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
