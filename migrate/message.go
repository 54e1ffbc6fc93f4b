package migrate

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

// wholeBody is peekBody for a request that cannot go on without.
func (x *exchange) wholeBody() ([]byte, error) {
	body, whole := x.peekBody(rest.LongestBody)
	if !whole {
		return nil, diag.New(diag.TooLarge, "the request's body is over 100 MB, or is not compressed as Content-Encoding says")
	}
	return body, nil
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
	plain, err := rest.Decompress(x.r.Header.Get("Content-Encoding"), io.TeeReader(original, &taken))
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
	params := r.URL.Query()
	if !relayed {
		params.Del("filter_path")
		params.Del("format")
		r.URL.RawQuery = params.Encode()
		if !strings.Contains(r.Header.Get("Accept"), "json") {
			r.Header.Del("Accept")
		}
	}
	return r
}

func (x *exchange) send(clusterName string, r *http.Request) *rest.Reply {
	answer, err := rest.Record(x.Passthrough[clusterName], r)
	if err != nil {
		return x.errorReply(fmt.Errorf("%w (%s): %w", cluster.ErrUnreachable, clusterName, err))
	}
	return answer
}

func (x *exchange) errorReply(err error) *rest.Reply {
	answer := rest.NewReply()
	x.WriteError(answer, err)
	return answer
}

// relay answers with the status and headers of a reply.
func (x *exchange) relay(like *rest.Reply, body []byte) {
	if like.Status == http.StatusOK {
		body = rest.Filtered(x.r, body)
	}
	like.Send(x.w, body)
}
