package proxy

import (
	"context"
	"sync/atomic"
	"time"
)

// Tools read the first page of a whole table, and the JDBC driver never closes a cursor. So a cursor's
// query rests while it is far ahead of its reader, and most often expires before it has read on.
const (
	readAhead = 50_000
	// longestRest is for all rests of a query together. It outlasts the default lease, and no search context.
	longestRest = 75 * time.Second
	// A query that rests keeps its turn, so only one in restingShare may.
	restingShare = 8
)

// pageReader is the client of a cursor.
type pageReader struct {
	size int
	// reached is the end of the furthest page that it has asked for, and moved says that it has asked for one.
	reached atomic.Int64
	moved   chan struct{}

	// These are for the query's goroutine. resting has an item for each query of the proxy that rests.
	resting  chan struct{}
	restLeft time.Duration
	// timeout starts afresh with each call of progress.
	timeout  time.Duration
	progress func()
}

func (x *exchange) newPageReader() *pageReader {
	r := &pageReader{
		size: x.pageSize, moved: make(chan struct{}, 1),
		resting: x.server.resting, restLeft: longestRest, timeout: x.timeout, progress: x.progress,
	}
	r.reached.Store(int64(r.size))
	return r
}

func (r *pageReader) reach(end int) {
	for before := r.reached.Load(); before < int64(end) && !r.reached.CompareAndSwap(before, int64(end)); {
		before = r.reached.Load()
	}
	select {
	case r.moved <- struct{}{}:
	default:
	}
}

// pace is a jobs.Options.Pace. As in an export, the time-out applies to each pause between rows.
func (r *pageReader) pace(ctx context.Context, rows int) {
	r.progress()
	mustRest := func() bool { return int64(rows) > r.reached.Load()+readAhead && r.restLeft > 0 && ctx.Err() == nil }
	if !mustRest() {
		return
	}
	select {
	case r.resting <- struct{}{}:
		defer func() { <-r.resting }()
	default:
		return
	}
	for mustRest() {
		started := time.Now()
		select {
		case <-r.moved:
		case <-ctx.Done():
		case <-time.After(min(r.restLeft, r.timeout/4)):
		}
		r.restLeft -= time.Since(started)
		r.progress()
	}
}
