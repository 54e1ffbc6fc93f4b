package proxy

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"
)

const (
	// A tail looks again after pollEvery, or after idleShare times as long as looking took.
	pollEvery, idleShare, longestPause = 250 * time.Millisecond, 4, 5 * time.Second
	// keepAliveEvery is well under the time after which load balancers close a silent connection.
	keepAliveEvery = 5 * time.Second
	// longestOutage is for how long a tail may fail to look before it says so.
	longestOutage = 5 * time.Minute
)

// tailWriter writes the lines of a tail, and something that means nothing while there are none.
type tailWriter struct {
	*exchange
	lines   lineFormat
	columns []engine.Column

	mutex  sync.Mutex
	isIdle bool
}

func (w *tailWriter) write(text []byte) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.isIdle = false
	return w.sendInTime(text)
}

func (w *tailWriter) sendInTime(text []byte) error {
	_ = http.NewResponseController(w.w).SetWriteDeadline(time.Now().Add(w.timeout))
	return w.send(text)
}

// keepAlive sends a blank, which becomes a part of the next line of JSON. CSV has only the empty line.
func (w *tailWriter) keepAlive(ctx context.Context) {
	nothing := []byte("\n")
	if w.lines.isJSON() {
		nothing = []byte(" ")
	}
	for cluster.Sleep(ctx, keepAliveEvery) {
		w.mutex.Lock()
		if w.isIdle {
			_ = w.sendInTime(nothing) // a caller who has left ends the request
		}
		w.isIdle = true
		w.mutex.Unlock()
	}
}

// appendRows ends each line, since a reader of lines must not wait for the next row.
func (w *tailWriter) appendRows(text []byte, result *engine.Result) []byte {
	if w.lines.isJSON() {
		return w.lines.appendRows(text, result.Columns, result.Rows)
	}
	for _, row := range result.RowsUnder(w.columns) {
		line := bytes.TrimPrefix(w.lines.appendRows(nil, w.columns, []value.Row{row}), []byte("\n"))
		if len(line) == 0 {
			line = []byte(`""`)
		}
		text = append(append(text, line...), '\n')
	}
	return text
}

// writeTail streams the rows that become visible from now on, until the caller leaves.
// It holds a turn only while it looks.
func (x *exchange) writeTail(ctx context.Context, q *engine.Query) error {
	tail, err := q.Follow(ctx)
	if err != nil {
		return err
	}
	defer tail.Close()
	w := &tailWriter{exchange: x, lines: lineFormatOf(x.format, x.sanitize), columns: tail.Columns()}
	rest.Warn(x.w.Header(), q.Plan.Warnings...)
	x.w.Header().Set("X-Accel-Buffering", "no")
	x.startStream(w.lines)
	x.leave()
	header := w.lines.appendHeader(nil, w.columns)
	if len(header) > 0 {
		header = append(header, '\n')
	}
	if w.write(header) != nil {
		return nil // the caller has left
	}
	alive, stop := context.WithCancel(ctx)
	var beside sync.WaitGroup
	beside.Go(func() { w.keepAlive(alive) })
	defer beside.Wait()
	defer stop()
	return w.follow(ctx, tail)
}

func (w *tailWriter) follow(ctx context.Context, tail *engine.Tail) error {
	lastLook := time.Now()
	for pause := pollEvery; cluster.Sleep(ctx, pause); {
		w.progress()
		var results []*engine.Result
		var err error
		results, pause, err = w.look(ctx, tail)
		var text []byte
		for _, result := range results {
			text = w.appendRows(text, result)
		}
		if len(text) > 0 && w.write(text) != nil {
			return nil
		}
		if err == nil || diag.HasCode(err, diag.IndexNotFound) { // a pattern may match again
			lastLook = time.Now()
		} else if ctx.Err() == nil && (!engine.MayPass(err) || time.Since(lastLook) > longestOutage) {
			return err
		}
	}
	if w.r.Context().Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// look returns new rows, and how long to pause before the next look.
func (w *tailWriter) look(ctx context.Context, tail *engine.Tail) ([]*engine.Result, time.Duration, error) {
	if err := w.enter(ctx); err != nil {
		return nil, longestPause, err
	}
	defer w.leave()
	started := time.Now()
	results, more, err := tail.Next(ctx)
	pause := min(max(pollEvery, idleShare*time.Since(started)), longestPause)
	if more {
		pause = 0
	} else if err != nil {
		pause = max(pause, time.Second)
	}
	return results, pause, err
}
