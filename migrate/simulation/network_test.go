package simulation

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// link is the network between one proxy and one cluster.
type link struct {
	proxy *proxy
	to    *model
	// Until then it carries nothing, or with onlyRecords no read or write of the records. The world's mutex guards both.
	stalledUntil time.Time
	onlyRecords  bool
}

var errBroken = errors.New("connection reset")

// RoundTrip carries the proxy's own requests.
func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := l.carry(r, false)
	if err != nil {
		return nil, err
	}
	body := io.NopCloser(strings.NewReader(answer.body))
	return &http.Response{StatusCode: answer.status, ContentLength: int64(len(answer.body)), Body: body}, nil
}

// ServeHTTP carries those of its clients.
func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := l.carry(r, true)
	if err != nil {
		answer = failure(http.StatusBadGateway, "unreachable", err.Error()).reply()
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func (l *link) carry(sent *http.Request, isClients bool) (reply, error) {
	r := request{method: sent.Method, path: sent.URL.Path, isClients: isClients}
	if sent.URL.RawQuery != "" {
		r.query = sent.URL.Query()
	}
	if sent.Body != nil && sent.Body != http.NoBody {
		body, err := io.ReadAll(sent.Body)
		if err != nil {
			return reply{}, err
		}
		r.body = string(body)
	}
	ctx, w := sent.Context(), l.proxy.world
	if ctx.Err() != nil || l.proxy.life.Err() != nil {
		return reply{}, errBroken
	}
	fate := w.fateOf(l, r)
	if fate.isPlain {
		return l.deliver(ctx, r, fate)
	}
	// A packet goes on when its sender has given up or died.
	type result struct {
		reply
		err error
	}
	done := make(chan result, 1)
	w.running.Go(func() {
		answer, err := l.deliver(w.life, r, fate)
		done <- result{answer, err}
	})
	defer l.proxy.awaitResume()
	if fate.isGivenUp {
		return reply{}, errBroken
	}
	select {
	case got := <-done:
		return got.reply, got.err
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

// fate is what becomes of one request.
type fate struct {
	isPlain bool
	// there and back are its times on the way. before and after, if set, happen on either side of its arrival.
	there, back   time.Duration
	before, after func()
	// losesRequest and losesReply end it with an error.
	losesRequest, losesReply bool
	// isGivenUp ends it with an error at once, while it is still on its way.
	isGivenUp bool
	// isSlowInNode has a write pass the check for blocks, and be carried out much later.
	isSlowInNode bool
}

func (l *link) deliver(ctx context.Context, r request, f fate) (reply, error) {
	w := l.proxy.world
	if f.before != nil {
		f.before()
	}
	time.Sleep(f.there)
	w.mutex.Lock()
	isDown := time.Now().Before(l.to.downUntil)
	var answer reply
	if f.isSlowInNode && !isDown {
		r.wasAdmitted = l.to.admit()
	}
	if strings.HasSuffix(r.path, "/_block/write") && !isDown && !f.losesRequest {
		answer = w.serve(l, r)
		l.to.awaitAdmitted()
	} else if !isDown && !f.losesRequest {
		answer = w.serve(l, r)
	}
	w.mutex.Unlock()
	if f.after != nil {
		f.after()
	}
	if f.back > 0 {
		time.Sleep(f.back)
	}
	l.proxy.awaitResume()
	if isDown || f.losesRequest || f.losesReply || ctx.Err() != nil || l.proxy.life.Err() != nil {
		return reply{}, errBroken
	}
	return answer, nil
}
