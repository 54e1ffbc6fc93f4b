package changefeed

import (
	"context"
	"net/url"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"strconv"

	"github.com/tidwall/gjson"
)

// Shard is one primary shard of an index. Up to a number that catalog.States has given
// as committed, and after a refresh, it shows every live document.
type Shard struct {
	Cluster *cluster.Cluster
	Index   string
	Number  int
}

// Search sends a search to the shard alone.
func (s Shard) Search(ctx context.Context, body dsl.Object) (gjson.Result, error) {
	preference := "_shards:" + strconv.Itoa(s.Number)
	if !s.Cluster.IsElasticsearch() { // which has no such choice, and no replicas that copy segments
		preference += "|" + cluster.Primaries
	}
	reply, err := s.Cluster.Search(ctx, cluster.Search{Indices: s.Index, Query: url.Values{"preference": {preference}}, Body: body})
	return gjson.Parse(reply), err
}

// Changes hands over, in pages and in order, the live documents whose numbers are after from and at most to.
// A hit's sort value is its number, and a page covers the numbers up to through. asked is added to each search.
func (s Shard) Changes(ctx context.Context, from, to int64, asked dsl.Object, each func(hits []gjson.Result, through int64) error) error {
	const firstPage, pageBytes = 200, 8 << 20
	largest := 2000
	// A narrow range keeps the shard from sorting all that is left for each page.
	for size, width := firstPage, int64(firstPage); from < to; {
		through := min(from+width, to)
		query := dsl.Object{"filter": dsl.Range("_seq_no", dsl.Object{"gt": from, "lte": through})}
		body := dsl.Object{"query": dsl.Object{"bool": query}, "sort": []string{"_seq_no"}, "size": size, "version": true, "track_total_hits": false}
		for name, member := range asked {
			if name == "should" {
				query[name] = member
			} else {
				body[name] = member
			}
		}
		reply, err := s.Search(ctx, body)
		if smaller, ok := cluster.SmallerWindow(err, size); ok {
			size, largest = smaller, smaller
			continue
		} else if err != nil {
			return err
		}
		hits := reply.Get("hits.hits").Array()
		if len(hits) == size {
			through = hits[size-1].Get("sort.0").Int()
		}
		if err := each(hits, through); err != nil {
			return err
		}
		size = min(max(pageBytes*len(hits)/len(reply.Raw), size/2, 1), largest)
		width = min(4*(through-from), (through-from)*int64(size)/int64(len(hits)+1)) + int64(size)/2 + 1
		from = through
	}
	return nil
}
