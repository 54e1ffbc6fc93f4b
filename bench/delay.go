package bench

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// Distant is a relay that delays every request to the node, and counts them.
type Distant struct {
	URL             string
	Requests, Bytes atomic.Int64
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
		time.Sleep(delay)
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
