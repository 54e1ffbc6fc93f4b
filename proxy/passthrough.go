package proxy

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"pplproxy/cluster"
)

// Passthrough streams requests to a cluster and its responses back, unchanged.
func Passthrough(to http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport:  to,
		BufferPool: &copyBuffers{},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host, r.Out.URL.RawQuery = "", r.In.URL.RawQuery
			keepForwarding(r)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			WriteError(w, fmt.Errorf("%w: %w", cluster.ErrUnreachable, err))
		},
	}
}

// keepForwarding restores the headers of an earlier proxy, which ReverseProxy drops.
// A chain of addresses gains the sender's, so that the cluster believes the chain
// only if it trusts that sender.
func keepForwarding(r *httputil.ProxyRequest) {
	for _, name := range []string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	if chain := forwardedFor(r.In); chain != "" {
		r.Out.Header.Set("X-Forwarded-For", chain)
	}
}

// forwardedFor returns r's chain of addresses with its sender added, if it has one.
func forwardedFor(r *http.Request) string {
	sender, _, err := net.SplitHostPort(r.RemoteAddr)
	if err != nil || r.Header.Get("X-Forwarded-For") == "" {
		return ""
	}
	return strings.Join(r.Header.Values("X-Forwarded-For"), ", ") + ", " + sender
}

const copyBufferSize = 64 << 10

type copyBuffers struct{ pool sync.Pool }

func (c *copyBuffers) Get() []byte {
	if buffer, ok := c.pool.Get().(*[copyBufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBufferSize)
}

func (c *copyBuffers) Put(buffer []byte) { c.pool.Put((*[copyBufferSize]byte)(buffer)) }
