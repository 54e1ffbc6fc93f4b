package migrate

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
	"pplproxy/migrate/capture"
)

// shadowOf returns a shadow route if all of routes have the same second cluster.
func shadowOf(taken routes) *Route {
	if len(taken) == 0 || slices.ContainsFunc(taken, func(route *Route) bool { return route.Shadow != taken[0].Shadow }) {
		return nil
	}
	return taken[0]
}

// read describes the request, without its body.
func (x *exchange) read() capture.Read {
	return capture.Read{Method: x.r.Method, Path: x.r.URL.EscapedPath(), Params: x.r.URL.RawQuery}
}

// pass streams the request to a cluster, and shadows it if it is a sampled read.
func (x *exchange) pass(s *share) {
	route := shadowOf(s.routes)
	if !isSampled(route) || !x.read().IsHarmless() {
		x.passTo(s.cluster)
		return
	}
	body, whole := x.peekBody(largestShadowed)
	copied := &copyingWriter{ResponseWriter: x.w}
	x.Passthrough[s.cluster].ServeHTTP(copied, x.r)
	if !whole {
		x.shadows.count(route, dropped)
		return
	}
	x.shadow(route, body, capture.ParamsOf(x.r.URL.Query()), copied)
}

// shadow skips what the primary failed or refused to answer, so that the second
// cluster never works for a caller whom the first turned away.
func (x *exchange) shadow(route *Route, body []byte, params string, answer *copyingWriter) {
	isJSON := strings.Contains(x.w.Header().Get("Content-Type"), "json") && (len(body) == 0 || x.sendsJSON())
	if !isJSON || (answer.status != http.StatusOK && answer.status != http.StatusNotFound) {
		return
	}
	if answer.tooLarge {
		x.shadows.count(route, dropped)
		return
	}
	read, encoding := x.read(), x.w.Header().Get("Content-Encoding")
	read.Params, read.Body = params, string(body)
	status, reply, second := answer.status, answer.copied, x.cluster(route.Shadow)
	x.shadows.offer(shadowRead{
		Read: read, route: route, caller: cluster.CallerOf(x.r.Context()),
		repeat: func(ctx context.Context) capture.Reply { return read.Send(ctx, second) },
		primary: func() capture.Reply {
			plain, err := rest.Decompress(encoding, bytes.NewReader(reply))
			if err == nil {
				reply, err = io.ReadAll(io.LimitReader(plain, rest.LongestBody))
			}
			if err != nil {
				return capture.Reply{Body: err.Error()}
			}
			return capture.Reply{Status: status, Body: string(reply)}
		},
	})
}

// copyingWriter keeps a copy of a response, up to a size.
type copyingWriter struct {
	http.ResponseWriter
	status   int
	copied   []byte
	tooLarge bool
}

func (c *copyingWriter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *copyingWriter) WriteHeader(status int) {
	c.status = status
	c.ResponseWriter.WriteHeader(status)
}

func (c *copyingWriter) Write(data []byte) (int, error) {
	if c.tooLarge = c.tooLarge || len(c.copied)+len(data) > largestShadowed; !c.tooLarge {
		c.copied = append(c.copied, data...)
	}
	return c.ResponseWriter.Write(data)
}
