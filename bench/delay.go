package bench

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Distant is a relay that delays every request to the node, and counts them.
type Distant struct {
	URL             string
	Requests, Bytes atomic.Int64

	mutex sync.Mutex
	// inARow is the longest chain of requests, each sent after the one before was answered.
	inARow int
}

// RoundTrips returns how many requests in a row a side waits for.
func (d *Distant) RoundTrips(side Side) int {
	d.mutex.Lock()
	d.inARow = 0
	d.mutex.Unlock()
	side.Run()
	return d.answered(0)
}

// answered notes a request's place in its chain, and returns the longest chain so far.
func (d *Distant) answered(place int) int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.inARow = max(d.inARow, place)
	return d.inARow
}

// Distant starts a relay with a delay.
func (s *Suite) Distant(delay time.Duration) *Distant {
	target, err := url.Parse(s.Node.URL)
	if err != nil {
		s.B.Fatal(err)
	}
	d, relay := &Distant{}, httputil.NewSingleHostReverseProxy(target)
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	if s.Node.Client != nil {
		transport.TLSClientConfig = s.Node.Client.Transport.(*http.Transport).TLSClientConfig
	}
	relay.Transport, relay.ErrorLog = transport, log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.Requests.Add(1)
		place := d.answered(0) + 1
		time.Sleep(delay)
		d.answered(place)
		relay.ServeHTTP(countingWriter{w, &d.Bytes}, r)
	}))
	s.B.Cleanup(server.Close)
	d.URL = server.URL
	return d
}

type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}
