// Package otlp sends spans to an OpenTelemetry collector as OTLP/HTTP JSON. The
// SDK's own exporter would bring gRPC into the binary.
package otlp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace"
)

const (
	tracesPath  = "/v1/traces"
	statusError = 2
)

// Exporter is a trace.SpanExporter.
type Exporter struct {
	url    string
	header http.Header
}

// NewExporter takes a collector's URL, and headers written as Name=value.
func NewExporter(endpoint string, headers []string) (*Exporter, error) {
	if parsed, err := url.Parse(endpoint); err != nil || !strings.HasPrefix(parsed.Scheme, "http") || parsed.Host == "" {
		return nil, errors.New("the endpoint must look like http://localhost:4318")
	}
	e := &Exporter{
		url:    strings.TrimSuffix(strings.TrimRight(endpoint, "/"), tracesPath) + tracesPath,
		header: http.Header{"Content-Type": {"application/json"}},
	}
	for _, header := range headers {
		name, text, ok := strings.Cut(header, "=")
		if !ok {
			return nil, errors.New("a header must look like Name=value")
		}
		e.header.Add(strings.TrimSpace(name), strings.TrimSpace(text))
	}
	return e, nil
}

type object = map[string]any

// ExportSpans sends one batch, which has one resource and is never empty.
func (e *Exporter) ExportSpans(ctx context.Context, batch []trace.ReadOnlySpan) error {
	var spans []object
	for _, span := range batch {
		spans = append(spans, encodeSpan(span))
	}
	body, err := json.Marshal(object{"resourceSpans": []object{{
		"resource":   object{"attributes": encodeAttributes(batch[0].Resource().Attributes())},
		"scopeSpans": []object{{"scope": object{"name": batch[0].InstrumentationScope().Name}, "spans": spans}},
	}}})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = e.header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}

// Shutdown has nothing to free.
func (e *Exporter) Shutdown(context.Context) error { return nil }

func encodeSpan(span trace.ReadOnlySpan) object {
	encoded := object{
		"traceId": span.SpanContext().TraceID().String(), "spanId": span.SpanContext().SpanID().String(),
		"name": span.Name(), "kind": int(span.SpanKind()), "attributes": encodeAttributes(span.Attributes()),
		"startTimeUnixNano": strconv.FormatInt(span.StartTime().UnixNano(), 10),
		"endTimeUnixNano":   strconv.FormatInt(span.EndTime().UnixNano(), 10),
	}
	if span.Parent().HasSpanID() {
		encoded["parentSpanId"] = span.Parent().SpanID().String()
	}
	if status := span.Status(); status.Code == codes.Error {
		encoded["status"] = object{"code": statusError, "message": status.Description}
	}
	return encoded
}

func encodeAttributes(attributes []attribute.KeyValue) []object {
	encoded := make([]object, len(attributes))
	for i, a := range attributes {
		kind := "stringValue"
		if a.Value.Type() == attribute.INT64 {
			kind = "intValue"
		}
		encoded[i] = object{"key": a.Key, "value": object{kind: fmt.Sprint(a.Value.AsInterface())}}
	}
	return encoded
}
