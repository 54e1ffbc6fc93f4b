package pushdown

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/translate/plan"
)

const (
	// probeSize is how many hits are asked for before it is known how many there are.
	probeSize = 1000
)

// hitReader reads the documents of a search: with one request if they fit a page,
// and otherwise page by page from a snapshot.
type hitReader struct {
	planner *planner
	search  *search
}

func (r *hitReader) String() string { return r.search.String() }

// hitScan is one run of a hitReader.
type hitScan struct {
	*search
	decoder *schema.Decoder
	body    dsl.Object // without a size
	params  url.Values
	// window is the most hits in one reply, and wanted those needed in all, or -1.
	window, wanted int
	unsliced       bool
	// narrow is set if an index allows too few hits in a reply to be sure of holding a tie.
	narrow bool
	// respelled is set once a page shows that only whole documents have the true values.
	respelled atomic.Bool
}

// storedPaths names the stored columns, for explain.
func (s *search) storedPaths() []string {
	paths := []string{}
	for _, column := range s.stored {
		if path := schema.Label(s.paths[column]); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// newDecoder reads the stored columns from hits.
func (s *search) newDecoder() *schema.Decoder {
	paths := make([]string, len(s.stored))
	for i, column := range s.stored {
		if paths[i] = s.paths[column]; s.asWritten[column] {
			paths[i] = schema.WrittenPath(paths[i])
		}
	}
	return s.table.NewDecoder(paths)
}

// cheapestScan reads doc values where it may, and returns the guards which that needs.
func (r *hitReader) cheapestScan() (*hitScan, []guard) {
	if columns, guards, ok := r.planner.columns(r.search); ok {
		return r.scanWith(r.search.table.NewDocValuesDecoder(columns)), guards
	}
	return r.newScan(), nil
}

func (r *hitReader) newScan() *hitScan { return r.scanWith(r.search.newDecoder()) }

func (r *hitReader) scanWith(decoder *schema.Decoder) *hitScan {
	s := r.search
	h := &hitScan{search: s, decoder: decoder, window: r.planner.PageSize, wanted: -1, unsliced: r.planner.Without[SlicesShape]}
	if s.limited() {
		h.wanted = s.offset + s.limit
	}
	order, _, _ := r.planner.sortClauses(s, s.order)
	if s.anyOrder {
		order = order[len(s.order):]
		order[0] = "_doc"
	}
	h.body = dsl.Object{"query": s.query(), "sort": order, "track_total_hits": false}
	maps.Copy(h.body, h.decoder.Request())
	kept := "_scroll_id,timed_out,_shards.failed,hits.total,hits.max_score,hits.hits.sort"
	for _, key := range h.decoder.HitKeys() {
		kept += ",hits.hits." + key
	}
	h.params = url.Values{"filter_path": {kept}}
	return h
}

// fitsOneRequest is true if the limit alone says so.
func (h *hitScan) fitsOneRequest() bool { return h.wanted >= 0 && h.wanted <= h.window }

func (h *hitScan) bodyWith(more dsl.Object) dsl.Object {
	body := maps.Clone(h.body)
	maps.Copy(body, more)
	return body
}

func (h *hitScan) firstBody() dsl.Object {
	switch {
	case !h.fitsOneRequest():
		return h.bodyWith(dsl.Object{"size": min(probeSize, h.window), "track_total_hits": h.window + 1})
	case h.offset > 0:
		return h.bodyWith(dsl.Object{"from": h.offset, "size": h.limit})
	}
	return h.bodyWith(dsl.Object{"size": h.limit})
}

// Explain implements plan.Reader.
func (r *hitReader) Explain(context.Context) (plan.Reading, error) {
	h, guards := r.cheapestScan()
	reading := plan.Reading{
		Source: h.table.String(), Strategy: "scan", Fields: r.search.storedPaths(),
		Why:      "if the first request does not return all rows, they are read in order from a snapshot",
		Requests: append([]any{h.firstBody()}, h.guardRequests(guards)...),
	}
	if _, ok := r.newestEnd(h); ok {
		reading.Why = "the rows fit one request, which on a large index is first tried on the newest documents alone"
	} else if h.fitsOneRequest() {
		reading.Why = "the rows fit one request"
	} else if h.anyOrder {
		reading.Why = "if the first request does not return all rows, they are read in any order from slices of a snapshot"
	}
	return reading, nil
}

// Open implements plan.Reader.
func (r *hitReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	s := r.search
	if s.limit == 0 {
		return plan.RowsOf(nil), nil
	}
	h, guards := r.cheapestScan()
	return r.planner.guarded(ctx, run, s, guards, s.logical, s.stored, func(ctx context.Context) (plan.Rows, error) {
		if rows := r.newest(ctx, h); rows != nil {
			cluster.NoteStrategy(ctx, scanStrategy)
			return plan.RowsOf(rows), nil
		}
		return h.open(ctx)
	})
}

func (h *hitScan) open(ctx context.Context) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, scanStrategy)
	if h.many {
		return h.stream(ctx, largestPage/probeSize)
	}
	page, bytes, err := h.fetch(ctx, h.snapshot, h.firstBody())
	switch {
	case h.shrinkWindow(err):
		return h.open(ctx)
	case err != nil:
		return nil, err
	case h.fitsOneRequest():
		return plan.RowsOf(page.Rows), nil
	}
	rowBytes := bytes/max(len(page.Rows), 1) + 1
	if page.Total > len(page.Rows) && page.Total <= h.window && page.Total*rowBytes <= 4*pageBytes() {
		page, _, err = h.fetch(ctx, h.snapshot, h.bodyWith(dsl.Object{"size": h.window, "track_total_hits": h.window + 1}))
		if h.shrinkWindow(err) {
			return h.open(ctx)
		} else if err != nil {
			return nil, err
		}
	}
	if page.Total <= len(page.Rows) && page.Total <= h.window {
		return h.cut(plan.RowsOf(page.Rows)), nil
	}
	rows, err := h.stream(ctx, rowBytes)
	if err != nil {
		return nil, err
	}
	return h.cut(rows), nil
}

// fetch sends one search, and also returns the size of its reply.
func (h *hitScan) fetch(ctx context.Context, in *cluster.Snapshot, body dsl.Object) (schema.Page, int, error) {
	_, filtered := body["_source"].([]string)
	if filtered && h.respelled.Load() {
		body["_source"], filtered = true, false
	}
	reply, err := h.cluster.Search(ctx, h.request(in, body))
	if err != nil {
		return schema.Page{}, 0, err
	}
	page, err := h.decoder.Page(reply)
	if filtered && page.Respelled {
		h.respelled.Store(true)
		return h.fetch(ctx, in, body)
	}
	return page, len(reply), err
}

func (h *hitScan) request(in *cluster.Snapshot, body dsl.Object) cluster.Search {
	request := cluster.Search{Indices: h.table.Pattern, In: in, Body: body, Unchecked: true}
	// To trim a reply the node would parse each whole document, which it otherwise copies.
	if whole, _ := body["_source"].(bool); !whole {
		request.Query = h.params
	}
	return request
}

const narrowWindow = 100

func (h *hitScan) shrinkWindow(err error) bool {
	window, ok := smallerWindow(err, h.window)
	h.window, h.narrow = window, h.narrow || (ok && window < narrowWindow)
	return ok
}

var windowRefusal = regexp.MustCompile(`(?:window|size) is too large.*?equal to: \[(\d+)\]`)

// smallerWindow returns an index's max_result_window, if err says that it is below window.
func smallerWindow(err error, window int) (int, bool) {
	if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		if found := windowRefusal.FindStringSubmatch(refusal.Body); found != nil {
			if allowed, _ := strconv.Atoi(found[1]); allowed > 0 && allowed < window {
				return allowed, true
			}
		}
	}
	return window, false
}
