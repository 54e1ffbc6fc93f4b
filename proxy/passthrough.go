package proxy

import (
	"fmt"
	"net/http"
	"net/http/httputil"

	"pplproxy/internal/cluster"
)

// Passthrough streams requests to a cluster and its responses back, unchanged.
func Passthrough(to http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: to,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host, r.Out.URL.RawQuery = "", r.In.URL.RawQuery
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			WriteError(w, fmt.Errorf("%w: %w", cluster.ErrUnreachable, err))
		},
	}
}
