package cluster

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

type placementKey struct{}

// WithRouting returns a context whose searches read only the shard of a routing value.
func WithRouting(ctx context.Context, routing string) context.Context {
	return withPlacement(ctx, "routing", routing)
}

// WithCopies returns a context whose searches all read the copies that label chooses, or any if it is empty.
func WithCopies(ctx context.Context, label string) context.Context {
	if label == "" {
		return ctx
	}
	return withPlacement(ctx, "preference", label)
}

// Unplaced returns a context whose searches read all shards, and any copy of each.
func Unplaced(ctx context.Context) context.Context {
	return context.WithValue(ctx, placementKey{}, url.Values{})
}

// Primaries and Replicas are the labels that also hold for a search of chosen shards.
const Primaries, Replicas = "_primary", "_replica_first"

func withPlacement(ctx context.Context, name, value string) context.Context {
	placement := url.Values{}
	outer, _ := ctx.Value(placementKey{}).(url.Values)
	maps.Copy(placement, outer)
	placement.Set(name, value)
	return context.WithValue(ctx, placementKey{}, placement)
}

// placedQuery adds the context's placement to a request that chooses shard copies.
// A search in a point in time does not: its copies were chosen when that opened.
func (request Request) placedQuery(ctx context.Context) url.Values {
	placement, _ := ctx.Value(placementKey{}).(url.Values)
	_, api, _ := strings.Cut(strings.TrimPrefix(request.Path, "/"), "/")
	choosesCopies := api == "_search" || api == "_count" || api == "_search/point_in_time" || api == "_pit"
	if len(placement) == 0 || !choosesCopies || request.Method == http.MethodDelete {
		return request.Query
	}
	query := maps.Clone(placement)
	maps.Copy(query, request.Query)
	copies := placement.Get("preference")
	if strings.HasPrefix(copies, "_shards:") { // a request's own choice of shards goes first
		_, copies, _ = strings.Cut(copies, "|")
	}
	if shards := request.Query.Get("preference"); strings.HasPrefix(shards, "_shards:") && copies != "" {
		query.Set("preference", shards+"|"+copies)
	}
	return query
}
