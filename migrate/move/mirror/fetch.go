package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/rest"
)

// key is what a get needs to find a document.
type key struct {
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

func keyOf(hit gjson.Result) key { return key{hit.Get("_id").Str, hit.Get("_routing").Str} }

func keysOf(hits []gjson.Result) []key {
	keys := make([]key, len(hits))
	for i, hit := range hits {
		keys[i] = keyOf(hit)
	}
	return keys
}

func sortedKeys(keys map[key]bool) []key {
	return slices.SortedFunc(maps.Keys(keys), func(a, b key) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Routing, b.Routing)) })
}

// sample returns about so many of an index's documents, and none only if it is empty.
func sample(ctx context.Context, c *cluster.Cluster, index string, shards, size int) (keys []key, err error) {
	for number := range shards {
		share := size/shards + 1
		reply, err := changefeed.Shard{Cluster: c, Index: index, Number: number}.Search(ctx, dsl.Object{
			"size": share, "_source": false, "track_total_hits": false,
			"query": dsl.Object{"function_score": dsl.Object{"random_score": dsl.Object{}}},
		})
		if smaller, ok := cluster.SmallerWindow(err, share); ok {
			return sample(ctx, c, index, shards, (smaller-1)*shards)
		} else if err != nil {
			return nil, err
		}
		keys = append(keys, keysOf(reply.Get("hits.hits").Array())...)
	}
	return keys, nil
}

// fetch gets documents as they are now. With sources, the caller must know that they fit a page.
func fetch(ctx context.Context, c *cluster.Cluster, index string, keys []key, withSources bool) ([]gjson.Result, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	request := cluster.Request{Method: http.MethodPost, Path: cluster.Path(index, "_mget"), Body: dsl.Object{"docs": keys}}
	if !withSources {
		request.Query = url.Values{"stored_fields": {"_routing"}} // which _source=false would leave out
	}
	reply, err := c.Do(ctx, request)
	if failure := gjson.Get(reply, "docs.#(error).error"); err == nil && failure.Exists() {
		err = fmt.Errorf("read [%s]: %s", index, failure.Get("reason").Str)
	}
	return gjson.Get(reply, "docs").Array(), err
}

// fetchInPages is fetch for documents of unknown size. It starts with one, and takes more while they prove small.
func fetchInPages(ctx context.Context, c *cluster.Cluster, index string, keys []key, each func([]key, []gjson.Result) error) error {
	const pageBytes, most = 4 << 20, 16
	for size := 1; len(keys) > 0; {
		page := keys[:min(size, len(keys))]
		keys = keys[len(page):]
		documents, err := fetch(ctx, c, index, page, true)
		if err != nil {
			return err
		}
		if err := each(page, documents); err != nil {
			return err
		}
		longest := 1
		for _, document := range documents {
			longest = max(longest, len(document.Raw))
		}
		size = max(min(2*size, pageBytes/longest, most), 1)
	}
	return nil
}

func sameSource(a, b gjson.Result) bool {
	left, right := a.Get("_source").Raw, b.Get("_source").Raw
	return left == right || reflect.DeepEqual(rest.DecodeObject([]byte(left)), rest.DecodeObject([]byte(right)))
}
