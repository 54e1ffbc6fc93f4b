package proxy

import (
	"bytes"
	"context"
	"net/http"
	"pplproxy/engine"
	"pplproxy/internal/rest"
	"time"
)

const (
	// A tail looks again after pollEvery, or after idleShare times as long as looking took.
	pollEvery, idleShare, longestPause = 250 * time.Millisecond, 4, 5 * time.Second
)

// writeTail streams the rows that become visible from now on, until the caller leaves.
// It holds a turn only while it looks.
func (x *exchange) writeTail(ctx context.Context, q *engine.Query) error {
	tail, err := q.Follow(ctx)
	if err != nil {
		return err
	}
	lines, control := lineFormatOf(x.format, x.sanitize), http.NewResponseController(x.w)
	send := func(text []byte) error {
		if !lines.isJSON() && len(text) > 0 { // a reader of lines must not wait for the next row
			text = append(bytes.TrimPrefix(text, []byte("\n")), '\n')
		}
		_ = control.SetWriteDeadline(time.Now().Add(x.timeout))
		return x.send(text)
	}
	rest.Warn(x.w.Header(), q.Plan.Warnings...)
	x.w.Header().Set("X-Accel-Buffering", "no")
	x.startStream(lines)
	columns := tail.Columns()
	text, pause := lines.appendHeader(nil, columns), pollEvery
	for {
		x.leave()
		if send(text) != nil {
			return nil // the caller has left
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if x.r.Context().Err() != nil {
				return nil
			}
			return context.Cause(ctx)
		}
		x.progress()
		text, pause = nil, longestPause
		if x.enter(ctx) != nil {
			continue
		}
		started := time.Now()
		result, more, err := tail.Next(ctx)
		switch pause = min(max(pollEvery, idleShare*time.Since(started)), longestPause); {
		case err != nil && !engine.MayPass(err):
			return err
		case err != nil:
			pause = max(pause, time.Second)
		case lines.isJSON():
			text = lines.appendRows(nil, result.Columns, result.Rows)
		default:
			text = lines.appendRows(nil, columns, result.RowsUnder(columns))
		}
		if more {
			pause = 0
		}
	}
}
