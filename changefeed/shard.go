package changefeed

import (
	"context"
	"fmt"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"slices"

	"github.com/tidwall/gjson"
)

// Shard is one primary shard of an index. Up to a number that catalog.States has given
// as committed, and after a refresh, it shows every live document.
type Shard struct {
	Cluster *cluster.Cluster
	Index   string
	Number  int
	// In, if set, is a snapshot of the index to read.
	In *cluster.Snapshot
}

// Search sends a search to the shard alone.
func (s Shard) Search(ctx context.Context, body dsl.Object) (gjson.Result, error) {
	if s.In == nil {
		ctx = on(ctx, s.Cluster, s.Number)
	} else if s.In.Shards > 1 {
		body["slice"] = dsl.Object{"id": s.Number, "max": s.In.Shards}
	}
	reply, err := s.Cluster.Search(ctx, cluster.Search{Indices: s.Index, In: s.In, Body: body})
	return gjson.Parse(reply), err
}

// Reading says what to get of each changed document, beside its id, routing and version.
type Reading struct {
	// Source is the _source member of a search.
	Source any
	// Flag, if set, is a query. The hits that it matches have matched_queries.
	Flag dsl.Object
}

// NumberOf returns the sequence number of a hit from Changes.
func NumberOf(hit gjson.Result) int64 { return hit.Get("sort.0").Int() }

// Changes hands over, in pages and in order, the live documents whose numbers are after from and at most to.
// A page has all that are left up to the number through.
func (s Shard) Changes(ctx context.Context, from, to int64, r Reading, each func(hits []gjson.Result, through int64) error) error {
	const firstPage, pageBytes = 200, 8 << 20
	largest := 2000
	// A narrow range keeps the shard from sorting all that is left for each page.
	for size, width := firstPage, int64(firstPage); from < to; {
		through := min(from+width, to)
		query := dsl.Object{"filter": dsl.Range("_seq_no", dsl.Object{"gt": from, "lte": through})}
		if r.Flag != nil {
			query["should"] = dsl.Object{"bool": dsl.Object{"filter": r.Flag, "_name": "flag"}}
		}
		reply, err := s.Search(ctx, dsl.Object{
			"query": dsl.Object{"bool": query}, "sort": []string{"_seq_no"}, "size": size, "_source": r.Source, "version": true, "track_total_hits": false,
		})
		if smaller, ok := cluster.SmallerWindow(err, size); ok {
			size, largest = smaller, smaller
			continue
		} else if err != nil {
			return err
		}
		hits := reply.Get("hits.hits").Array()
		fitting := pageBytes * len(hits) / len(reply.Raw)
		if len(hits) == size {
			// A shrunk shard repeats numbers, so a full page may lack some documents with its last.
			last := NumberOf(hits[size-1])
			hits, through = hits[:slices.IndexFunc(hits, func(hit gjson.Result) bool { return NumberOf(hit) == last })], last-1
		}
		if through == from {
			if size == largest {
				return fmt.Errorf("a shard of [%s] has more documents with one sequence number than a search may return", s.Index)
			}
			size = min(2*size, largest)
			continue
		}
		if err := each(hits, through); err != nil {
			return err
		}
		size = min(max(fitting, size/2, 2), largest)
		width = min(4*(through-from), (through-from)*int64(size)/int64(len(hits)+1)) + int64(size)/2 + 1
		from = through
	}
	return nil
}
