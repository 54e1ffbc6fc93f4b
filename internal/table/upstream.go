package table

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// longestBody is the cluster's default limit for a request.
const longestBody = 100 << 20

// reply is a whole response. As an error, it is what the caller should get.
type reply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (r *reply) Header() http.Header         { return r.header }
func (r *reply) Write(p []byte) (int, error) { return r.body.Write(p) }
func (r *reply) Error() string               { return r.body.String() }

func (r *reply) WriteHeader(status int) {
	size, _ := strconv.Atoi(r.header.Get("Content-Length"))
	r.status = status
	r.body.Grow(min(max(size, 0), longestBody))
}

func (r *reply) get(path string) gjson.Result { return gjson.GetBytes(r.body.Bytes(), path) }

// failure returns the reply's error as the object that a bulk item holds.
func (r *reply) failure() string {
	if described := r.get("error"); described.IsObject() {
		return described.Raw
	}
	return failureOf("exception", r.body.String())
}

func failureOf(kind, reason string) string {
	return `{"type":` + quote(kind) + `,"reason":` + quote(reason) + `}`
}

func quote(text string) string { return string(value.AppendQuoted(nil, text)) }

func jsonReply(status int, body string) *reply {
	r := &reply{status: status, header: http.Header{"Content-Type": {"application/json; charset=UTF-8"}}}
	r.body.WriteString(body)
	return r
}

// errorReply has the cluster's own error shape.
func errorReply(status int, failure string) *reply {
	return jsonReply(status, fmt.Sprintf(`{"error":{"root_cause":[%s],%s,"status":%d}`, failure, failure[1:], status))
}

// replyOf takes any error that is not a reply for the caller's mistake.
func replyOf(err error) *reply {
	if r, ok := errors.AsType[*reply](err); ok {
		return r
	}
	return errorReply(http.StatusBadRequest, failureOf("illegal_argument_exception", err.Error()))
}

// send makes a request with the caller's headers, and reads all of the response.
func (x *exchange) send(method, path string, query url.Values, body io.Reader) (answer *reply) {
	request, err := http.NewRequestWithContext(x.r.Context(), method, path+"?"+query.Encode(), body)
	if err != nil {
		return replyOf(err)
	}
	request.Header, request.RemoteAddr, request.TLS = x.r.Header.Clone(), x.r.RemoteAddr, x.r.TLS
	for _, name := range []string{"Content-Length", "Content-Encoding", "Accept-Encoding", "Accept", "Expect"} {
		request.Header.Del(name)
	}
	request.Header.Set("Content-Type", "application/json")
	if body != nil && request.ContentLength == 0 {
		request.ContentLength = -1
	}
	defer func() {
		// The passthrough panics when a response breaks off, and this may be a goroutine of its own.
		if fault := recover(); fault != nil {
			answer = errorReply(http.StatusInternalServerError, failureOf("exception", fmt.Sprint("no whole reply from the cluster: ", fault)))
		}
	}()
	answer = &reply{status: http.StatusOK, header: http.Header{}}
	x.next.ServeHTTP(answer, request)
	return answer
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

func (x *exchange) reply(r *reply) {
	body, params := r.body.Bytes(), x.r.URL.Query()
	if paths := params.Get("filter_path"); paths != "" && r.status < http.StatusMultipleChoices {
		body = x.filter(body, paths)
	}
	var indented bytes.Buffer
	if params.Has("pretty") && params.Get("pretty") != "false" && json.Indent(&indented, body, "", "  ") == nil {
		body = append(indented.Bytes(), '\n')
	}
	maps.Copy(x.w.Header(), r.header)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.WriteHeader(r.status)
	_, _ = x.w.Write(body) // the client has gone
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

func decompress(encoding string, body io.Reader) (io.Reader, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return body, nil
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
	data, err := io.ReadAll(io.LimitReader(from, longestBody+1))
	if len(data) > longestBody {
		return nil, errorReply(http.StatusRequestEntityTooLarge, failureOf("illegal_argument_exception", errTooLong.Error()))
	}
	return data, err
}

// object is a JSON object whose numbers keep their text.
type object = map[string]any

// bodyObject returns nil for a body that is no JSON object: the cluster judges it.
func (x *exchange) bodyObject() (object, error) {
	body, err := x.body()
	return decodeObject(body), err
}

func decodeObject(data []byte) object {
	var decoded object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return nil
	}
	return decoded
}

// child returns the object under name, adding one if there is none.
func child(parent object, name string) object {
	found, ok := parent[name].(object)
	if !ok {
		found = object{}
		parent[name] = found
	}
	return found
}

// encode is for values that were decoded from JSON, and so cannot fail.
func encode(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}
