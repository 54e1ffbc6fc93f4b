package cluster

import (
	"maps"
	"net/url"
	"strconv"
	"time"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Primaries and Replicas are the preferences that also hold for a search of chosen shards.
const Primaries, Replicas = "_primary", "_replica_first"

// placement returns the parameters that choose a view's shards and copies. A search in a
// point in time takes none: its copies were chosen when that opened.
func placement(v schema.View) url.Values {
	query := url.Values{}
	preference := v.Copies
	if v.OfShards > 0 {
		preference = "_shards:" + strconv.Itoa(v.Shard)
		if v.Copies != "" {
			preference += "|" + v.Copies
		}
	}
	if preference != "" {
		query.Set("preference", preference)
	}
	if v.Routing != "" {
		query.Set("routing", v.Routing)
	}
	return query
}

// mayPreferPrimaries is false where the copies are chosen already, are all alike, or cannot be chosen.
func (c *Cluster) mayPreferPrimaries(search Search) bool {
	const upgradesAreNoticedIn = 10 * time.Minute
	if !search.PrefersPrimaries || c.IsElasticsearch() || time.Since(time.Unix(0, c.refusedPrimariesAt.Load())) < upgradesAreNoticedIn {
		return false
	}
	t := search.Of
	return t == nil || (t.View.Snapshot == "" && t.View.Copies == "" && !t.Everywhere(func(i schema.Index) bool { return i.CopiesSegments }))
}

func primariesFirst(request Request) Request {
	preference := "_primary_first"
	if shards := request.Query.Get("preference"); shards != "" {
		preference = shards + "|" + preference
	}
	request.Query = maps.Clone(request.Query)
	request.Query.Set("preference", preference)
	return request
}

// aim makes a request read what a search's table and snapshot stand for.
func (search Search) aim(request *Request) {
	body, view := dsl.Object{}, schema.View{}
	maps.Copy(body, search.Body)
	if t := search.Of; t != nil {
		view = t.View
		if t.Extent == schema.Filtered {
			body["query"] = within(t.Indices, body["query"])
			// The other indices must be skipped, since they may lack a field or give it another type.
			request.Query.Set("pre_filter_shard_size", "1")
		}
	}
	if search.In != nil {
		view.Snapshot = search.In.id
	}
	request.Body = body
	if view.Snapshot == "" {
		for name, values := range placement(view) {
			if !request.Query.Has(name) {
				request.Query[name] = values
			}
		}
		return
	}
	request.Path = Path("_search")
	body["pit"] = dsl.Object{"id": view.Snapshot, "keep_alive": snapshotKeepAlive}
	// A point in time that was opened on one shard number has no others.
	if view.OfShards > 1 && search.Of.View.Snapshot != "" {
		body["slice"] = dsl.Object{"id": view.Shard, "max": view.OfShards}
	}
}

// within keeps the scores of query, which may be nil.
func within(indices []string, query any) dsl.Object {
	if query == nil {
		query = dsl.MatchAll()
	}
	return dsl.Object{"bool": dsl.Object{"must": query, "filter": dsl.InIndices(indices)}}
}
