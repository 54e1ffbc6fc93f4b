package rest

import "context"

type indexRouteKey struct{}

// WithIndexRoute returns the context of a request that must go to the cluster that serves some index, whatever it names itself.
func WithIndexRoute(ctx context.Context, index string) context.Context {
	return context.WithValue(ctx, indexRouteKey{}, index)
}

// IndexRouteOf returns the index that was given to WithIndexRoute, or "".
func IndexRouteOf(ctx context.Context) string {
	index, _ := ctx.Value(indexRouteKey{}).(string)
	return index
}
