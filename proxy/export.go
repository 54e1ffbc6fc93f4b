package proxy

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"
)

// writeExport streams every row. The time-out applies to each batch, not the whole.
func (x *exchange) writeExport(ctx context.Context, q *engine.Query) error {
	lines, control := lineFormatOf(x.format, x.sanitize), http.NewResponseController(x.w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	var out []byte
	warnings, err := q.Export(ctx, func(columns []engine.Column, rows []value.Row) error {
		out = out[:0]
		if x.stream == nil {
			x.startStream(lines)
			out = lines.appendHeader(out, columns)
		}
		x.progress()
		_ = control.SetWriteDeadline(time.Now().Add(x.timeout)) // without it, only a disconnect frees a stalled export
		out = lines.appendRows(out, columns, rows)
		return x.send(out)
	})
	if err != nil {
		return err
	}
	trailer := http.Header{}
	rest.Warn(trailer, diag.Messages(warnings)...)
	x.w.Header()[http.TrailerPrefix+"Warning"] = trailer["Warning"]
	if compressor, ok := x.stream.(*gzip.Writer); ok {
		return compressor.Close()
	}
	return nil
}

func (x *exchange) startStream(lines lineFormat) {
	x.w.Header().Set("Content-Type", textLabel(x.r, lines.mediaType))
	x.stream = x.w
	if acceptsGzip(x.r) {
		x.stream = compressed(x.w)
	}
}

func (x *exchange) send(data []byte) error {
	_, err := x.stream.Write(data)
	if compressor, ok := x.stream.(*gzip.Writer); ok && err == nil {
		err = compressor.Flush()
	}
	// A failed flush shows in the next write.
	_ = http.NewResponseController(x.w).Flush()
	return err
}

// abortExport marks a failure after the status has gone, in two ways: a last line
// for whoever reads the file, and a broken transfer for whoever fetches it.
func (x *exchange) abortExport(failure errorEnvelope) {
	line := append(encodeJSON(failure), '\n')
	if !lineFormatOf(x.format, false).isJSON() {
		// The quote is left open, so that a strict CSV reader fails too.
		line = append([]byte("\n\"#EXPORT FAILED: "), unquoted.Replace(failure.Error.Reason)+"\n"...)
	}
	_ = x.send(line)
	panic(http.ErrAbortHandler)
}

var unquoted = strings.NewReplacer(`"`, "'", "\n", " ", "\r", " ")
