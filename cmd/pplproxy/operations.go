package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

func wireOperations(ctx context.Context, a *app) error {
	a.server.SlowQuery = a.config.Operations.Log.SlowQuery
	c := a.config.Operations.Traces
	if c.Endpoint == "" {
		return nil
	}
	exporter, err := newExporter(ctx, c.Endpoint, c.Headers)
	if err != nil {
		return fmt.Errorf("traces: %w", err)
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "pplproxy"), attribute.String("service.version", root.Version)),
		resource.WithFromEnv(),
	)
	if err != nil {
		return fmt.Errorf("traces: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("spans were lost", "error", err.Error()) }))
	provider := trace.NewTracerProvider(
		trace.WithBatcher(exporter), trace.WithResource(service), trace.WithSampler(trace.ParentBased(trace.TraceIDRatioBased(c.SampleRatio))),
	)
	a.server.Tracer, a.atExit = provider.Tracer("pplproxy"), append(a.atExit, provider.Shutdown)
	return nil
}

// newExporter takes a collector's URL, and headers written as Name=value.
func newExporter(ctx context.Context, endpoint string, headers []string) (trace.SpanExporter, error) {
	const path = "/v1/traces"
	if parsed, err := url.Parse(endpoint); err != nil || !strings.HasPrefix(parsed.Scheme, "http") || parsed.Host == "" {
		return nil, errors.New("the endpoint must look like http://localhost:4318")
	}
	byName := map[string]string{}
	for _, header := range headers {
		name, text, ok := strings.Cut(header, "=")
		if !ok {
			return nil, errors.New("a header must look like Name=value")
		}
		byName[strings.TrimSpace(name)] = strings.TrimSpace(text)
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithEncoding(otlptracehttp.EncodingJSON), otlptracehttp.WithHeaders(byName),
		otlptracehttp.WithEndpointURL(strings.TrimSuffix(strings.TrimRight(endpoint, "/"), path)+path))
}
