package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"pplproxy/cluster"
)

// longestReported is how much of a caller's text goes into a log line or a span.
const longestReported = 4 << 10

// outcome is how one PPL request went.
type outcome struct {
	cluster.Usage
	status int
	took   time.Duration
	cache  string
}

// watched returns r with a context that measures and traces its query.
func (x *exchange) watched(r *http.Request) *http.Request {
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, x.span = x.server.Tracer.Start(ctx, "ppl", trace.WithSpanKind(trace.SpanKindServer))
	ctx, x.meter = cluster.WithMeter(ctx)
	return r.WithContext(ctx)
}

// report counts, logs and traces a request that has ended. Of its headers only
// X-Opaque-Id is shown, and nothing of its URL, where a token may be.
func (x *exchange) report(status int, failure error) {
	if x.isJob { // which reports when it ends
		return
	}
	o := outcome{Usage: x.meter.Usage(), status: status, took: time.Since(x.started), cache: cacheResult(x.w.Header())}
	x.count(status)
	x.server.metrics.countQuery(o)
	x.log(o, failure)
	if !x.span.IsRecording() {
		return
	}
	x.span.SetAttributes(
		attribute.String("db.query.text", shortened(x.Text)), attribute.Int("http.response.status_code", status),
		attribute.String("pplproxy.strategy", strings.Join(o.Strategies, ",")), attribute.String("pplproxy.cache", o.cache),
	)
	if status >= http.StatusInternalServerError {
		x.span.SetStatus(codes.Error, shortened(failure.Error()))
	}
	x.span.End()
}

func (x *exchange) log(o outcome, failure error) {
	level, message := slog.LevelDebug, "query"
	if o.status >= http.StatusInternalServerError {
		level, message = slog.LevelError, "query failed"
	} else if slow := x.server.SlowQuery; slow > 0 && o.took > slow {
		level, message = slog.LevelWarn, "slow query"
	}
	if !slog.Default().Enabled(context.Background(), level) {
		return
	}
	attributes := []any{
		"query", shortened(x.Text), "status", o.status, "took_ms", o.took.Milliseconds(), "cluster_ms", o.Time.Milliseconds(),
		"cluster_requests", o.Requests, "cluster_bytes", o.ReplyBytes, "strategy", strings.Join(o.Strategies, ","), "cache", o.cache,
		"client", x.r.RemoteAddr,
	}
	if id := x.r.Header.Get("X-Opaque-Id"); id != "" {
		attributes = append(attributes, "opaque_id", shortened(id))
	}
	if span := x.span.SpanContext(); span.HasTraceID() {
		attributes = append(attributes, "trace_id", span.TraceID().String())
	}
	if failure != nil {
		attributes = append(attributes, "error", shortened(failure.Error()))
	}
	slog.Log(context.Background(), level, message, attributes...)
}

func shortened(text string) string {
	if len(text) <= longestReported {
		return text
	}
	return strings.ToValidUTF8(text[:longestReported], "") + "…"
}

// cacheResult reduces Cache-Status to hit, miss, bypass and the like.
func cacheResult(header http.Header) string {
	result, _, _ := strings.Cut(strings.TrimPrefix(header.Get("Cache-Status"), "pplproxy; "), ";")
	return strings.TrimPrefix(result, "fwd=")
}
