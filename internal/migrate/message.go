package migrate

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"pplproxy/internal/cluster"
)

// longestBody is a cluster's default limit for a request.
const longestBody = 100 << 20

func decompress(encoding string, body io.Reader) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, fmt.Errorf("unknown Content-Encoding %q", encoding)
}

// peekBody returns the plain body, and false if it is longer or unreadable. The
// request can still be sent as it came.
func (x *exchange) peekBody(most int64) ([]byte, bool) {
	if x.r.Body == nil || x.r.Body == http.NoBody {
		return nil, true
	}
	var taken bytes.Buffer
	original := x.r.Body
	defer func() { x.r.Body = io.NopCloser(io.MultiReader(&taken, original)) }()
	plain, err := decompress(x.r.Header.Get("Content-Encoding"), io.TeeReader(original, &taken))
	if err != nil {
		return nil, false
	}
	body, err := io.ReadAll(io.LimitReader(plain, most+1))
	return body, err == nil && int64(len(body)) <= most
}

func (x *exchange) sendsJSON() bool { return strings.Contains(x.r.Header.Get("Content-Type"), "json") }

// request copies the caller's with a plain body, for a plain reply. Unless the
// reply is relayed as it is, it must be whole and in JSON.
func (x *exchange) request(address *url.URL, body io.Reader, length int64, relayed bool) *http.Request {
	r := x.r.Clone(x.r.Context())
	r.URL, r.Body, r.ContentLength, r.TransferEncoding = new(*address), io.NopCloser(body), length, nil
	for _, name := range []string{"Content-Length", "Content-Encoding", "Accept-Encoding", "Expect"} {
		r.Header.Del(name)
	}
	if params := r.URL.Query(); !relayed {
		params.Del("filter_path")
		params.Del("format")
		if r.URL.RawQuery = params.Encode(); !strings.Contains(r.Header.Get("Accept"), "json") {
			r.Header.Del("Accept")
		}
	}
	return r
}

// reply is a whole response.
type reply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (p *reply) Header() http.Header            { return p.header }
func (p *reply) WriteHeader(status int)         { p.status = status }
func (p *reply) Write(data []byte) (int, error) { return p.body.Write(data) }

func (x *exchange) send(clusterName string, r *http.Request) (answer *reply) {
	answer = &reply{status: http.StatusOK, header: http.Header{}}
	defer func() {
		// That is how the passthrough reports a reply that broke off.
		if fault := recover(); fault != nil {
			answer = &reply{header: http.Header{}}
			x.WriteError(answer, fmt.Errorf("%w (%s): %v", cluster.ErrUnreachable, clusterName, fault))
		}
	}()
	x.Passthrough[clusterName].ServeHTTP(answer, r)
	return answer
}

// relay answers with the status and headers of a reply.
func (x *exchange) relay(like *reply, body []byte) {
	if like.status == http.StatusOK {
		body = x.FilterPath(body, x.r.URL.Query().Get("filter_path"))
	}
	maps.Copy(x.w.Header(), like.header)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.WriteHeader(like.status)
	_, _ = x.w.Write(body)
}
