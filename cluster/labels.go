package cluster

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"pplproxy/internal/rest"
)

// labelHeaders say what a request belongs to, and have no bearing on who may see what.
var labelHeaders = []string{"X-Opaque-Id", "Traceparent", "Tracestate"}

type labelsKey struct{}

// WithLabels returns a context whose requests carry r's X-Opaque-Id and trace headers.
func WithLabels(ctx context.Context, r *http.Request) context.Context {
	return context.WithValue(ctx, labelsKey{}, headersOf(r, labelHeaders))
}

func labelsOf(ctx context.Context) http.Header {
	labels, _ := ctx.Value(labelsKey{}).(http.Header)
	return labels
}

// startSpan traces r if its query is being traced, and returns what ends the span.
func (c *Cluster) startSpan(r *http.Request) func(replyBytes int, err error) {
	parent := trace.SpanFromContext(r.Context())
	if !parent.IsRecording() {
		return func(int, error) {}
	}
	name := r.Method + " " + rest.TargetOf(r).API
	ctx, span := parent.TracerProvider().Tracer("pplproxy").Start(r.Context(), name, trace.WithSpanKind(trace.SpanKindClient))
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(r.Header))
	return func(replyBytes int, err error) {
		span.SetAttributes(
			attribute.String("url.path", r.URL.Path), attribute.String("pplproxy.cluster", c.name),
			attribute.Int("http.response.body.size", replyBytes),
		)
		if err != nil {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
