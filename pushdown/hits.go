package pushdown

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// hitReader pages through the documents of a search.
type hitReader struct {
	planner *planner
	search  *search
}

func (r *hitReader) String() string { return r.search.String() }

func (r *hitReader) paths() []string {
	paths := make([]string, len(r.search.stored))
	for i, column := range r.search.stored {
		paths[i] = r.search.paths[column]
	}
	return paths
}

func (r *hitReader) body(decoder *schema.Decoder) dsl.Object {
	body := dsl.Object{
		"query": r.search.query(), "size": r.planner.PageSize, "track_total_hits": false,
		"sort": []string{"_seq_no", "_index", "_shard_doc"}, "_source": false,
	}
	if paths := decoder.SourcePaths(); len(paths) > 0 {
		body["_source"] = paths
	}
	return body
}

// Explain implements plan.Reader.
func (r *hitReader) Explain(context.Context) (plan.Reading, error) {
	body := r.body(r.search.table.NewDecoder(r.paths()))
	return plan.Reading{Source: r.search.table.String(), Strategy: "scan", Fields: r.paths(), Requests: []any{body}}, nil
}

// Open implements plan.Reader.
func (r *hitReader) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	snapshot, err := r.search.cluster.OpenSnapshot(ctx, r.search.table.Pattern)
	if err != nil {
		return nil, err
	}
	decoder := r.search.table.NewDecoder(r.paths())
	return &hitPages{
		reader: r, decoder: decoder, request: cluster.Search{In: snapshot, Body: r.body(decoder)},
		release: func() { snapshot.Close(ctx) },
	}, nil
}

type hitPages struct {
	reader  *hitReader
	decoder *schema.Decoder
	request cluster.Search
	release func()
	ended   bool
}

func (h *hitPages) Next(ctx context.Context) ([]value.Row, error) {
	if h.ended {
		return nil, nil
	}
	reply, err := h.reader.search.cluster.Search(ctx, h.request)
	if err != nil {
		return nil, err
	}
	var rows []value.Row
	var last gjson.Result
	for _, last = range gjson.Get(reply, "hits.hits").ForEach {
		rows = append(rows, h.decoder.Hit(last))
	}
	h.ended = len(rows) < h.reader.planner.PageSize
	h.request.Body["search_after"] = json.RawMessage(last.Get("sort").Raw)
	return rows, nil
}

func (h *hitPages) Close() { h.release() }
