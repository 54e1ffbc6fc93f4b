package cluster

import (
	"net/http"
	"sync/atomic"
)

// shortHeaders is a size in bytes that every node takes.
const shortHeaders = 2 << 10

// longHeaderGuard keeps dead connections out of the pool. A node that finds a request's
// headers too long answers 400, leaves the connection open, and never reads from it
// again. Its limit is a setting, so a request with longer headers than any that it has
// taken is the last on its connection.
type longHeaderGuard struct {
	http.RoundTripper
	longestTaken atomic.Int64
}

func (g *longHeaderGuard) RoundTrip(r *http.Request) (*http.Response, error) {
	size, taken := headerSize(r), g.longestTaken.Load()
	if size <= max(taken, shortHeaders) {
		return g.RoundTripper.RoundTrip(r)
	}
	last := *r
	last.Close = true
	response, err := g.RoundTripper.RoundTrip(&last)
	if err == nil && response.StatusCode != http.StatusBadRequest {
		g.longestTaken.CompareAndSwap(taken, size)
	}
	return response, err
}

// headerSize counts as a node does. It is short by no more than the "Connection: close"
// of the request that set the record.
func headerSize(r *http.Request) int64 {
	size := len(r.URL.Host)
	if r.Body != nil && r.Body != http.NoBody {
		size += len("Content-Length: 0")
	}
	for name, values := range r.Header {
		for _, text := range values {
			size += len(name) + len(": ") + len(text)
		}
	}
	return int64(size)
}
