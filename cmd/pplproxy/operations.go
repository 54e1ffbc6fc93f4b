package main

import (
	"context"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"pplproxy/internal/otlp"
)

func wireOperations(ctx context.Context, a *app) error {
	a.server.SlowQuery = a.config.Operations.Log.SlowQuery
	c := a.config.Operations.Traces
	if c.Endpoint == "" {
		return nil
	}
	exporter, err := otlp.NewExporter(c.Endpoint, c.Headers)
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
