package read

import (
	"context"
	"maps"
	"net/url"
	"sync/atomic"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

const (
	// probeSize is how many hits are asked for before it is known how many there are.
	probeSize = 1000
	// sampleSize takes its place where more are known to match. Those hits only tell how large the others are.
	sampleSize = 100
)

// filteredSource is the request for only some fields of each hit.
var filteredSource = pushdown.NewFeature("filteredSource", pushdown.Rule)

const respelled = "the cluster spells a number in a string field anew when it filters _source"

// hitReader reads the documents of a search: with one request if they fit a page,
// and otherwise page by page from a snapshot.
type hitReader struct {
	planner *planner
	search  source
	// snapshot, if set, is where to read. Whoever opened it closes it.
	snapshot *cluster.Snapshot
	// many is set if the rows are known to take a few pages, and all will be read.
	many bool
}

func (r *hitReader) String() string { return r.search.String() }

// hitScan is one run of a hitReader.
type hitScan struct {
	source
	snapshot *cluster.Snapshot
	many     bool
	decoder  *schema.Decoder
	body     dsl.Object // without a size
	params   url.Values
	// window is the most hits in one reply, and wanted those needed in all, or -1.
	window, wanted int
	unsliced       bool
	// narrow is set if an index allows too few hits in a reply to be sure of holding a tie.
	narrow bool
	// needsFullSource is set once a page shows that only whole documents have the true values.
	needsFullSource atomic.Bool
	// numbers is set for a scan that is read by ranges.
	numbers *numbering
}

// cheapestScan reads doc values where it may, and returns the guards which that needs.
func (r *hitReader) cheapestScan() (*hitScan, []pushdown.Guard) {
	if columns, guards, ok := r.planner.DocValueColumns(r.search.Search); ok {
		return r.scanWith(r.search.Table.NewDocValuesDecoder(columns)), guards
	}
	return r.newScan(), nil
}

func (r *hitReader) newScan() *hitScan { return r.scanWith(r.search.newDecoder()) }

func (r *hitReader) scanWith(decoder *schema.Decoder) *hitScan {
	s := r.search
	h := &hitScan{source: s, snapshot: r.snapshot, many: r.many, decoder: decoder, window: r.planner.PageSize, wanted: -1, unsliced: r.planner.Without[slicedScan]}
	h.needsFullSource.Store(r.planner.Without[filteredSource])
	if s.Limited() {
		h.wanted = s.Offset + s.Limit
	}
	order, _, _ := r.planner.SortClauses(s.Search, s.Order)
	if s.AnyOrder {
		order = order[len(s.Order):]
		order[0] = "_doc"
	}
	h.body = dsl.Object{"query": s.Query(), "sort": order, "track_total_hits": false}
	if !h.fitsOneRequest() {
		h.body["query"] = dsl.ForPages(s.Query())
	}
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
	case !h.fitsOneRequest() && h.Matches > probeSize:
		return h.bodyWith(dsl.Object{"size": min(sampleSize, h.window), "track_total_hits": h.window + 1})
	case !h.fitsOneRequest():
		return h.bodyWith(dsl.Object{"size": min(probeSize, h.window), "track_total_hits": h.window + 1})
	case h.Offset > 0:
		return h.bodyWith(dsl.Object{"from": h.Offset, "size": h.Limit})
	}
	return h.bodyWith(dsl.Object{"size": h.Limit})
}

// Explain implements plan.Reader.
func (r *hitReader) Explain(context.Context) (plan.Reading, error) {
	h, guards := r.cheapestScan()
	reading := plan.Reading{
		Source: h.Table.String(), Strategy: "scan", Fields: r.search.storedPaths(),
		Why:      "if the first request does not return all rows, they are read in order from a snapshot",
		Requests: append([]any{h.firstBody()}, h.guardRequests(guards)...),
	}
	if _, ok := r.newestEnd(h); ok {
		reading.Why = "the rows fit one request, which on a large index is first tried on the newest documents alone"
	} else if h.fitsOneRequest() {
		reading.Why = "the rows fit one request"
	} else if h.RunsScripts() {
		reading.Why = "unless the index leaves few documents, they are read range by range of _seq_no, so that the script sees each once"
	} else if h.AnyOrder {
		reading.Why = "if the first request does not return all rows, they are read in any order from slices of a snapshot"
	}
	return reading, nil
}

// Open implements plan.Reader.
func (r *hitReader) Open(ctx context.Context, _ plan.Runner) (plan.Rows, error) {
	s := r.search
	if s.Limit == 0 {
		return plan.RowsOf(nil), nil
	}
	h, guards := r.cheapestScan()
	return s.guarded(ctx, guards, func(ctx context.Context) (plan.Rows, error) {
		if rows := r.newest(ctx, h); rows != nil {
			noteStrategy(ctx, scanStrategy)
			return plan.RowsOf(rows), nil
		}
		if err := r.planRanges(ctx, h); err != nil {
			return nil, err
		}
		return h.open(ctx)
	})
}

func (h *hitScan) open(ctx context.Context) (plan.Rows, error) {
	noteStrategy(ctx, scanStrategy)
	if h.many || h.numbers != nil {
		return h.streamed(ctx, largestPage/probeSize)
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
	if page.Total > len(page.Rows) && page.Total <= h.window && page.Total*rowBytes <= 4*h.shared.pages.pageBytes() {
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
	return h.streamed(ctx, rowBytes)
}

// streamed reads the wanted rows page by page.
func (h *hitScan) streamed(ctx context.Context, rowBytes int) (plan.Rows, error) {
	rows, err := h.stream(ctx, rowBytes)
	if err != nil {
		return nil, err
	}
	return h.cut(rows), nil
}

// fetch sends one search, and also returns the size of its reply.
func (h *hitScan) fetch(ctx context.Context, in *cluster.Snapshot, body dsl.Object) (schema.Page, int, error) {
	_, filtered := body["_source"].([]string)
	if filtered && h.needsFullSource.Load() {
		body["_source"], filtered = true, false
	}
	reply, err := h.cluster.Search(ctx, h.request(in, body))
	if err != nil {
		return schema.Page{}, 0, err
	}
	page, err := h.decoder.Page(reply)
	if filtered && page.NeedsFullSource {
		h.needsFullSource.Store(true)
		return h.fetch(ctx, in, body)
	}
	return page, len(reply), err
}

func (h *hitScan) request(in *cluster.Snapshot, body dsl.Object) cluster.Search {
	request := cluster.Search{Of: h.Table, In: in, Body: body, Unchecked: true}
	// To trim a reply the node would parse each whole document, which it otherwise copies.
	if whole, _ := body["_source"].(bool); !whole {
		request.Query = h.params
	}
	return request
}

const narrowWindow = 100

func (h *hitScan) shrinkWindow(err error) bool {
	window, ok := cluster.SmallerWindow(err, h.window)
	h.window, h.narrow = window, h.narrow || (ok && window < narrowWindow)
	return ok
}
