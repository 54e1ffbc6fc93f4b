package mergetable

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"pplproxy/internal/rest"
	"pplproxy/internal/value"
)

func quote(text string) string { return value.Quote(text) }

// errorReply has the cluster's own error shape.
func errorReply(status int, failure string) *rest.Reply {
	return rest.JSONReply(status, fmt.Sprintf(`{"error":{"root_cause":[%s],%s,"status":%d}`, failure, failure[1:], status))
}

// replyOf takes any error that is not a reply for the caller's mistake.
func replyOf(err error) *rest.Reply {
	if r, ok := errors.AsType[*rest.Reply](err); ok {
		return r
	}
	return errorReply(http.StatusBadRequest, rest.FailureOf("illegal_argument_exception", err.Error()))
}

// send makes a request with the caller's headers, and reads all of the response.
func (x *exchange) send(method, path string, query url.Values, body io.Reader) *rest.Reply {
	request, err := http.NewRequestWithContext(x.r.Context(), method, path+"?"+query.Encode(), body)
	if err != nil {
		return replyOf(err)
	}
	request.Header, request.RemoteAddr, request.TLS = x.r.Header.Clone(), x.r.RemoteAddr, x.r.TLS
	for _, name := range []string{"Content-Length", "Content-Encoding", "Accept-Encoding", "Accept", "Expect"} {
		request.Header.Del(name)
	}
	request.Header.Set("Content-Type", "application/json")
	if request.Body != nil && request.Body != http.NoBody && request.ContentLength == 0 {
		request.ContentLength = -1
	}
	answer, err := rest.Record(x.next, request)
	if err != nil {
		return errorReply(http.StatusInternalServerError, rest.FailureOf("exception", "no whole reply from the cluster: "+err.Error()))
	}
	return answer
}

// detached returns an exchange whose requests outlive the caller's.
func (x *exchange) detached() *exchange {
	detached := *x
	detached.r = x.r.WithContext(context.WithoutCancel(x.r.Context()))
	return &detached
}

// params returns the request's parameters without those that shape the reply,
// which reply applies instead.
func (x *exchange) params() url.Values {
	params := x.r.URL.Query()
	for _, name := range []string{"filter_path", "pretty", "format"} {
		params.Del(name)
	}
	return params
}

func (x *exchange) reply(r *rest.Reply) {
	body, params := r.Body.Bytes(), x.r.URL.Query()
	if r.Status < http.StatusMultipleChoices {
		body = rest.Filtered(x.r, body)
	}
	var indented bytes.Buffer
	if params.Has("pretty") && params.Get("pretty") != "false" && json.Indent(&indented, body, "", "  ") == nil {
		body = append(indented.Bytes(), '\n')
	}
	r.Send(x.w, body)
}

// forward sends the request on with another body.
func (x *exchange) forward(body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	x.reply(x.send(x.r.Method, x.r.URL.EscapedPath(), x.params(), bytes.NewReader(encoded)))
	return nil
}

// decompress takes an encoding that it does not know for none, as the cluster does.
func decompress(encoding string, body io.Reader) (io.Reader, error) {
	plain, err := rest.Decompress(encoding, body)
	if errors.Is(err, rest.ErrUnknownEncoding) {
		return body, nil
	}
	return plain, err
}

// body reads the whole request, and leaves it in place to be passed on.
func (x *exchange) body() ([]byte, error) {
	raw, err := readAtMost(x.r.Body)
	if err != nil {
		return nil, err
	}
	x.r.Body = io.NopCloser(bytes.NewReader(raw))
	plain, err := decompress(x.r.Header.Get("Content-Encoding"), bytes.NewReader(raw))
	if err != nil {
		return nil, fmt.Errorf("the body is not compressed as Content-Encoding says: %w", err)
	}
	return readAtMost(plain)
}

var errTooLong = errors.New("the body is longer than 100 MiB")

func readAtMost(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, rest.LongestBody+1))
	if len(data) > rest.LongestBody {
		return nil, errorReply(http.StatusRequestEntityTooLarge, rest.FailureOf("illegal_argument_exception", errTooLong.Error()))
	}
	return data, err
}

type object = rest.Object

// bodyObject returns nil for a body that is no JSON object: the cluster judges it.
func (x *exchange) bodyObject() (object, error) {
	body, err := x.body()
	return rest.DecodeObject(body), err
}

// encode is for values that were decoded from JSON, and so cannot fail.
func encode(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}
