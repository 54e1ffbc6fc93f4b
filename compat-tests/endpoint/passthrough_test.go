package endpoint

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestPassthroughMatchesTheNode(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	f.node.Must(t, "PUT", "/"+f.index+"/_doc/a%2Fb%20c+d?refresh=true", `{"id": 9}`)
	for _, c := range []struct{ method, path string }{
		{"GET", "/" + f.index + "/_doc/a%2Fb%20c+d"},
		{"GET", "/%3C" + f.prefix + "x-%7Bnow%2Fy%7D%3E/_count"},
		{"GET", "/" + f.index + "/_count?q=host:a;b%20OR%20id:9&pretty"},
		{"GET", "/" + f.index + "//_count"},
		{"GET", "/" + f.index + "/_count?bogus=1"},
		{"HEAD", "/" + f.index},
		{"HEAD", "/" + f.prefix + "missing"},
		{"DELETE", ppl},
	} {
		direct := f.node.With("X-Opaque-Id", "7").Do(t, c.method, c.path, nil)
		through := proxy.With("X-Opaque-Id", "7").Do(t, c.method, c.path, nil)
		through.Header.Del("Date")
		equal(t, c.method+" "+c.path, fmt.Sprint(through), fmt.Sprint(direct))
	}
	bulk := zipped(t, `{"index": {}}`+"\n"+`{"id": 10}`+"\n")
	reply := proxy.With("Content-Encoding", "gzip").With("Accept-Encoding", "gzip").Must(t, "POST", "/"+f.index+"/_bulk", bulk)
	contains(t, "gzip both ways", unzipped(t, reply.Body), `"result":"created"`)
}

func TestPassthroughKeepsRequestHeaders(t *testing.T) {
	f := newFixture(t)
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path == "/headers" && answer(w, 200, fmt.Sprint(r.Header))
	})
	proxy, direct := f.proxy(t, strings.Replace(upstream, "//", "//service:secret@", 1), "").Anonymous(), f.node
	direct.URL = upstream
	equal(t, "anonymous", proxy.Must(t, "GET", "/headers", nil).Body, direct.Must(t, "GET", "/headers", nil).Body)
	for name, text := range map[string]string{"Authorization": "Bearer x", "Cookie": "a=b", "User-Agent": "mine/1", "X-Forwarded-Proto": "https", "X-Team": "7"} {
		proxy, direct = proxy.With(name, text), direct.With(name, text)
	}
	equal(t, "signed in", proxy.Must(t, "GET", "/headers", nil).Body, direct.Must(t, "GET", "/headers", nil).Body)
	contains(t, "chain", proxy.With("X-Forwarded-For", "192.0.2.1").Must(t, "GET", "/headers", nil).Body, "[192.0.2.1, 127.0.0.1]")
}

// Each chunk is sent only once the one before has arrived, which a proxy that held
// the body in memory would never allow.
func TestPassthroughStreamsBothWays(t *testing.T) {
	f := newFixture(t)
	const chunks, chunkSize, slack = 128, 1 << 20, 1 << 17
	chunk, arrived := make([]byte, chunkSize), make(chan struct{}, chunks)
	send := func(w io.Writer) {
		for range chunks {
			_, _ = w.Write(chunk)
			select {
			case <-arrived:
			case <-t.Context().Done():
			}
		}
	}
	receive := func(r io.Reader) int64 {
		total, _ := io.CopyN(io.Discard, r, chunkSize-slack)
		for range chunks {
			arrived <- struct{}{}
			n, _ := io.CopyN(io.Discard, r, chunkSize)
			total += n
		}
		return total
	}
	proxy := f.proxy(t, f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/_bulk" {
			return false
		}
		w.Header().Set("Received", fmt.Sprint(receive(r.Body)))
		send(w)
		return true
	}), "")
	body, upload := io.Pipe()
	go func() {
		send(upload)
		_ = upload.Close()
	}()
	response, err := (&http.Client{Timeout: time.Minute}).Post(proxy.URL+"/_bulk", "application/x-ndjson", body)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	equal(t, "bytes up", response.Header.Get("Received"), fmt.Sprint(chunks*chunkSize))
	equal(t, "bytes down", receive(response.Body), chunks*chunkSize)
}
