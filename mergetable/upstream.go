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

// replyOf takes any error that is not a reply for the caller's mistake.
func replyOf(err error) *rest.Reply {
	if r, ok := errors.AsType[*rest.Reply](err); ok {
		return r
	}
	return rest.ErrorReply(http.StatusBadRequest, rest.FailureOf("illegal_argument_exception", err.Error()))
}

// send makes a request with the caller's headers, and reads all of the response.
func (x *exchange) send(method, path string, query url.Values, body io.Reader) *rest.Reply {
	return whole(rest.Send(x.next, x.r, rest.Sub{Method: method, Path: path, Query: query, Body: body}))
}

// whole makes an error of a reply that broke off.
func whole(reply *rest.Reply, err error) *rest.Reply {
	if err != nil {
		return rest.ErrorReply(http.StatusInternalServerError, rest.FailureOf("exception", "the cluster gave "+err.Error()))
	}
	return reply
}

// detached returns an exchange whose requests outlive the caller's.
func (x *exchange) detached() *exchange {
	detached := *x
	detached.r = x.r.WithContext(context.WithoutCancel(x.r.Context()))
	return &detached
}

func (x *exchange) reply(r *rest.Reply) { r.Send(x.w, rest.Shaped(x.r, r.Status, r.Body.Bytes())) }

// forward sends the request on with another body.
func (x *exchange) forward(body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	x.reply(x.send(x.r.Method, x.r.URL.EscapedPath(), rest.Unshaped(x.r), bytes.NewReader(encoded)))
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
		return nil, rest.ErrorReply(http.StatusRequestEntityTooLarge, rest.FailureOf("illegal_argument_exception", errTooLong.Error()))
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
