package changefeed

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// Shard is one primary shard of an index. Up to a number that catalog.States has given
// as committed, and after a refresh, it shows every live document.
type Shard struct {
	Cluster *cluster.Cluster
	Index   string
	Number  int
	// verbatim is as in Reading.
	verbatim bool
}

// ErrNoShard says that a shard does not exist, or has no primary for now.
var ErrNoShard = errors.New("a shard is not available")

// Search sends a search to the shard alone, past the index's default search pipeline.
func (s Shard) Search(ctx context.Context, body dsl.Object) (gjson.Result, error) {
	anyCopy := fmt.Sprint("_shards:", s.Number)
	query := url.Values{"preference": {anyCopy}}
	if !s.Cluster.IsElasticsearch() {
		query.Set("preference", anyCopy+"|"+cluster.Primaries)
		query.Set("search_pipeline", "_none")
	}
	// What an older cluster lacks is not remembered, since it may be upgraded at any time.
	for {
		var asSent string
		reply, err := s.Cluster.Search(ctx, cluster.Search{Indices: s.Index, Query: query, Body: body, AsSent: &asSent})
		switch fault := cluster.Classify(err); {
		case fault.Has(cluster.NoSearchPipelines) && query.Has("search_pipeline"):
			query.Del("search_pipeline")
		case fault.Has(cluster.NoPrimaryPreference) && query.Get("preference") != anyCopy:
			query.Set("preference", anyCopy)
		case err == nil && gjson.Get(reply, "_shards.successful").Int() == 0:
			// A primary that is not assigned is left out, and no failure is told.
			return gjson.Result{}, fmt.Errorf("%w: number %d of [%s]", ErrNoShard, s.Number, s.Index)
		case err == nil && s.verbatim && asSent != "":
			return gjson.Parse(withVerbatimSources(reply, asSent)), nil
		default:
			return gjson.Parse(reply), err
		}
	}
}

// Reading says what to get of each changed document, beside its id, routing and version.
type Reading struct {
	// Source is the _source member of a search.
	Source any
	// Flag, if set, is a query. The hits that it matches have matched_queries.
	Flag dsl.Object
	// Verbatim keeps the comments of the documents, for SourceOf.
	Verbatim bool
}

func (r Reading) body(within dsl.Object) dsl.Object {
	query := dsl.Object{"filter": within}
	if r.Flag != nil {
		query["should"] = dsl.Object{"bool": dsl.Object{"filter": r.Flag, "_name": "flag"}}
	}
	return dsl.Object{"query": dsl.Object{"bool": query}, "_source": r.Source, "version": true}
}

// NumberOf returns the sequence number of a hit from Changes.
func NumberOf(hit gjson.Result) int64 { return hit.Get("sort.0").Int() }

// PageFunc takes a page, which has all the documents that were left up to the number through.
type PageFunc = func(hits []gjson.Result, through int64) error

const (
	mostHits  = 2000
	pageBytes = 8 << 20
	// blindHits is the most in a page of documents whose sizes the cluster cannot tell.
	blindHits = 32
)

// sizesOf asks for about how long each document is. The node then holds one at a time,
// whereas it holds all the documents of a page at once, and no request can limit their bytes.
func sizesOf(within dsl.Object) dsl.Object {
	script := dsl.Object{"script": dsl.Object{"source": "def s = params._source; return s == null ? 0 : s.toString().length();"}}
	return dsl.Object{"query": within, "stored_fields": "_none_", "script_fields": dsl.Object{"size": script}}
}

// Changes hands over, in pages and in order, the live documents whose numbers are after from and at most to.
// A page has about pageBytes at most, or one document.
func (s Shard) Changes(ctx context.Context, from, to int64, r Reading, each PageFunc) error {
	s.verbatim = r.Verbatim
	if r.Source == false {
		return s.pages(ctx, from, to, mostHits, r.body, each)
	}
	var pageErr error
	err := s.pages(ctx, from, to, mostHits, sizesOf, func(sizes []gjson.Result, through int64) error {
		for from < through && pageErr == nil {
			count, end := fitting(sizes), through
			if count < len(sizes) {
				end = NumberOf(sizes[count]) - 1
			}
			if count == 0 {
				pageErr = each(nil, end)
			} else {
				pageErr = s.page(ctx, from, end, count, r, each)
			}
			sizes = sizes[count:]
			from = end
		}
		return pageErr
	})
	if pageErr == nil && cluster.Classify(err).Has(cluster.NoScripts|cluster.ScriptFailed) {
		return s.blindPages(ctx, from, to, r, each)
	}
	return err
}

// fitting returns how many of some documents make a page. Those with one number stay together.
func fitting(sizes []gjson.Result) int {
	var bytes int64
	for i, hit := range sizes {
		bytes += hit.Get("fields.size.0").Int()
		if i > 0 && bytes > pageBytes && NumberOf(hit) != NumberOf(sizes[i-1]) {
			return i
		}
	}
	return len(sizes)
}

// page reads a range that was seen to hold so many documents.
func (s Shard) page(ctx context.Context, from, to int64, count int, r Reading, each PageFunc) error {
	for size := count + 1; from < to; {
		hits, through, err := s.first(ctx, from, to, &size, r.body)
		if err != nil {
			return err
		}
		if err := each(hits, through); err != nil {
			return err
		}
		from = through
	}
	return nil
}

// blindPages starts with the smallest page, and doubles it while the documents prove small.
func (s Shard) blindPages(ctx context.Context, from, to int64, r Reading, each PageFunc) error {
	for size, width := 2, int64(2); from < to; {
		hits, through, err := s.first(ctx, from, min(from+width, to), &size, r.body)
		if err != nil {
			return err
		}
		if err := each(hits, through); err != nil {
			return err
		}
		bytes := 1
		for _, hit := range hits {
			bytes += len(hit.Raw)
		}
		width = nextWidth(through-from, len(hits), size)
		size = max(min(2*size, pageBytes*len(hits)/bytes, blindHits), 2)
		from = through
	}
	return nil
}

// pages reads a range in pages of at most size hits.
func (s Shard) pages(ctx context.Context, from, to int64, size int, body func(dsl.Object) dsl.Object, each PageFunc) error {
	for width := int64(size) - 1; from < to; {
		hits, through, err := s.first(ctx, from, min(from+width, to), &size, body)
		if err != nil {
			return err
		}
		if err := each(hits, through); err != nil {
			return err
		}
		width = nextWidth(through-from, len(hits), size)
		from = through
	}
	return nil
}

// nextWidth is how many numbers should about fill a page. A narrow range keeps the shard from sorting all that is left.
func nextWidth(last int64, hits, size int) int64 {
	return max(min(4*last, last*int64(size)/int64(hits+1)), int64(size)-1, 1)
}

// first returns the first page of a range, which always advances. It changes size where the shard needs another.
func (s Shard) first(ctx context.Context, from, to int64, size *int, body func(dsl.Object) dsl.Object) ([]gjson.Result, int64, error) {
	for largest := mostHits + 1; ; {
		request := body(dsl.Range("_seq_no", dsl.Object{"gt": from, "lte": to}))
		request["sort"] = bySeqNo("asc")
		request["size"] = *size
		request["track_total_hits"] = false
		reply, err := s.Search(ctx, request)
		if smaller, ok := cluster.SmallerWindow(err, *size); ok {
			largest = smaller
			*size = smaller
			continue
		} else if err != nil {
			return nil, 0, err
		}
		hits := reply.Get("hits.hits").Array()
		if len(hits) < *size {
			return hits, to, nil
		}
		// A shrunk shard repeats numbers, so a full page may lack some documents with its last.
		last := NumberOf(hits[len(hits)-1])
		if last-1 > from {
			return hits[:slices.IndexFunc(hits, func(hit gjson.Result) bool { return NumberOf(hit) == last })], last - 1, nil
		}
		if *size >= largest {
			return nil, 0, fmt.Errorf("a shard of [%s] has more documents with one sequence number than a search may return", s.Index)
		}
		*size = min(2**size, largest)
	}
}
