package cluster

import (
	"context"
	"net/http"
)

// Caller is who a request is made for.
type Caller struct {
	// Header holds everything that tells the cluster who is asking.
	Header http.Header
}

var identityHeaders = []string{"Authorization", "Cookie", "Opendistro_security_impersonate_as", "Securitytenant"}

// CallerFrom takes the identity from an incoming request.
func CallerFrom(r *http.Request) Caller {
	caller := Caller{Header: http.Header{}}
	for _, name := range identityHeaders {
		if values := r.Header.Values(name); len(values) > 0 {
			caller.Header[name] = values
		}
	}
	return caller
}

type callerKey struct{}

// WithCaller returns a context whose requests run as caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the context's caller, who is anonymous if none was set.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
