package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"pplproxy/internal/rest"
)

const (
	mostAttempts = 5
	firstBackOff = 50 * time.Millisecond
	// largestReplayed is the longest body of a passed-through read that is kept for a retry.
	largestReplayed = 256 << 10
)

// isTransient leaves out the refusals that are about the request's own size.
func isTransient(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return errors.Is(err, ErrUnreachable)
	}
	busy := refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusBadGateway || refusal.Status == http.StatusServiceUnavailable
	fault := Classify(err)
	return (busy || (refusal.Status == http.StatusInternalServerError && fault.Has(LostNode))) && !fault.Has(OverLimit|OutOfMemory|Cancelled|TooManyContexts|ScriptFailed)
}

// backOff waits after a failed attempt, counted from 1, and reports whether to make another.
func backOff(ctx context.Context, attempt int) bool {
	if attempt >= mostAttempts {
		return false
	}
	pause := firstBackOff << (attempt - 1)
	return Sleep(ctx, pause/2+rand.N(pause))
}

// Sleep pauses between requests, and reports whether the pause ended before the context did.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// RoundTrip sends a request as it is, but for the cluster's credential rule, and
// streams the response. Only the path and query of its URL count. A read is sent
// again if its connection is lost before the response starts.
func (c *Cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	hasBody := r.Body != nil && r.Body != http.NoBody
	if !rest.TargetOf(r).Repeatable() || (hasBody && (r.ContentLength <= 0 || r.ContentLength > largestReplayed)) {
		return c.deliver(r)
	}
	var body []byte
	if hasBody {
		var err error
		body, err = io.ReadAll(r.Body)
		_ = r.Body.Close()
		if err != nil {
			return nil, err
		}
	}
	for attempt, again := 1, *r; ; attempt++ {
		if hasBody {
			again.Body = io.NopCloser(bytes.NewReader(body))
		}
		if response, err := c.deliver(&again); err == nil || !backOff(r.Context(), attempt) {
			return response, err
		}
	}
}

// deliver sends a request at most once. It moves on to another node only while no
// connection was made.
func (c *Cluster) deliver(r *http.Request) (*http.Response, error) {
	for tried := 1; ; tried++ {
		var connected atomic.Bool
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
		attempt := stashAgent(r.Clone(httptrace.WithClientTrace(r.Context(), trace)))
		body := &keptBody{ReadCloser: r.Body, connected: &connected}
		if r.Body != nil && r.Body != http.NoBody {
			attempt.Body = body
		}
		n := c.pick()
		response, err := c.authorize(attempt, n).RoundTrip(attempt)
		if err == nil || connected.Load() {
			return response, err
		}
		if r.Context().Err() == nil && len(c.nodes) > 1 {
			n.note(err)
		}
		if tried == len(c.nodes) || r.Context().Err() != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
		if len(body.early) > 0 {
			r = r.WithContext(r.Context())
			r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body.early), r.Body))
		}
	}
}

// keptBody stays open for the next node if this one cannot be reached.
type keptBody struct {
	io.ReadCloser
	connected *atomic.Bool
	// early is what was read with no connection, as a signer does.
	early []byte
}

func (b *keptBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if !b.connected.Load() {
		b.early = append(b.early, into[:n]...)
	}
	return n, err
}

func (b *keptBody) Close() error {
	if b.connected.Load() {
		return b.ReadCloser.Close()
	}
	return nil
}
