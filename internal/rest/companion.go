package rest

import "context"

type companionKey struct{}

// Beside returns the context of a request that must go to the cluster that serves some index, whatever it names itself.
func Beside(ctx context.Context, index string) context.Context {
	return context.WithValue(ctx, companionKey{}, index)
}

// CompanionOf returns the index that was given to Beside, or "".
func CompanionOf(ctx context.Context) string {
	index, _ := ctx.Value(companionKey{}).(string)
	return index
}
