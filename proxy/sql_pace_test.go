package proxy

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACursorRestsWhileItIsFarAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout, size, far = 10 * time.Second, 100, readAhead + 150
		server := &Server{resting: make(chan struct{}, 1)}
		timer := time.AfterFunc(timeout, func() { t.Error("a rest has timed the query out") })
		defer timer.Stop()
		x := &exchange{server: server, timeout: timeout, progress: func() { timer.Reset(timeout) }}
		x.pageSize = size
		reader := x.newPageReader()
		expectRest := func(r *pageReader, rows int, want time.Duration) {
			started := time.Now()
			if r.pace(t.Context(), rows); time.Since(started) != want {
				t.Errorf("with %d rows it rests for %s, want %s", rows, time.Since(started), want)
			}
		}
		expectRest(reader, readAhead, 0)
		time.AfterFunc(time.Second, func() { expectRest(x.newPageReader(), far, 0) }) // the one place is taken
		time.AfterFunc(31*time.Second, func() { reader.reach(2 * size) })
		expectRest(reader, far, 31*time.Second)
		expectRest(reader, 2*far, longestRest-31*time.Second)
		expectRest(reader, 3*far, 0)
	})
}
