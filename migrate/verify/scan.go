package verify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

const (
	mostSlices  = 4
	pageBytes   = 4 << 20
	largestPage = 5000
	sampleSize  = 20
)

// count also learns the number of shards. It refreshes first, so that a write
// which is not yet searchable cannot hide; a user who may only read goes without.
func (x *index) count(ctx context.Context) (int64, error) {
	_, _ = x.cluster.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(x.name, "_refresh")})
	reply, err := x.cluster.Search(ctx, cluster.Search{Indices: x.name, Body: dsl.Object{"size": 0, "track_total_hits": true}})
	x.shards = int(gjson.Get(reply, "_shards.total").Int())
	return gjson.Get(reply, "hits.total.value").Int(), err
}

// scan reads by scroll, which every version has in the same form.
func (x *index) scan(ctx context.Context, into chan<- record, read *atomic.Int64) error {
	if x == nil {
		return nil
	}
	sample, err := x.cluster.Search(ctx, cluster.Search{Indices: x.name, Body: dsl.Object{"size": sampleSize, "track_total_hits": false}})
	if err != nil {
		return err
	}
	size := min(max(pageBytes*sampleSize/len(sample), 1), largestPage)
	group, ctx := errgroup.WithContext(ctx)
	slices := min(max(x.shards, 1), mostSlices)
	for id := range slices {
		body := dsl.Object{"size": size, "sort": []string{"_doc"}}
		if slices > 1 {
			body["slice"] = dsl.Object{"id": id, "max": slices}
		}
		group.Go(func() error {
			for {
				err := x.scanSlice(ctx, body, into, read)
				// The first request is refused if the index has a smaller window.
				if !cluster.Classify(err).Has(cluster.TooManyHits) || body["size"] == 1 {
					return err
				}
				body["size"] = body["size"].(int) / 2
			}
		})
	}
	return group.Wait()
}

func (x *index) scanSlice(ctx context.Context, body dsl.Object, into chan<- record, read *atomic.Int64) error {
	scroll := x.cluster.NewScroll(cluster.Search{Indices: x.name, Body: body, Query: url.Values{}})
	defer scroll.Close(ctx)
	var page []record
	for left := int64(-1); left != 0; {
		reply, err := scroll.Next(ctx)
		if err != nil {
			return err
		}
		if left < 0 {
			left = gjson.Get(reply, "hits.total.value").Int()
		}
		page = page[:0]
		for _, hit := range gjson.Get(reply, "hits.hits").ForEach {
			page = append(page, recordOf(hit))
		}
		if (len(page) == 0 && left > 0) || int64(len(page)) > left {
			return fmt.Errorf("the cluster sent %d documents where %d were left", len(page), left)
		}
		left -= int64(len(page))
		read.Add(int64(len(page)))
		for _, r := range page {
			select {
			case into <- r:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// recordOf counts the routing as content: with another, a get by id finds nothing.
func recordOf(hit gjson.Result) (r record) {
	for key, member := range hit.ForEach {
		switch key.Str {
		case "_id":
			r.id = strings.Clone(member.Str)
		case "_source", "_routing":
			r.digest += mix(digestOfText(key.Str), digestOf(member.Raw))
		}
	}
	return r
}
