// Package rest holds the conventions of a cluster's REST API for the handlers that stand in
// its way: what a request is for, requests on a caller's behalf, compressed bodies and filter_path.
//
// Start reading at target.go, then send.go.
package rest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// JSONType is the Content-Type of a cluster's JSON.
const JSONType = "application/json; charset=UTF-8"

// Reply is a whole response, held so that it can be read, amended or replaced. As an
// error, it is what the caller should get.
type Reply struct {
	Status  int
	Headers http.Header
	Body    bytes.Buffer
	// into is Sub.Into.
	into io.Writer
}

// NewReply returns an empty success, to be written as any response is.
func NewReply() *Reply { return &Reply{Status: http.StatusOK, Headers: http.Header{}} }

// JSONReply returns a reply of the proxy's own.
func JSONReply(status int, body string) *Reply {
	r := &Reply{Status: status, Headers: http.Header{"Content-Type": {JSONType}}}
	r.Body.WriteString(body)
	return r
}

// ErrorReply has a cluster's own shape of error. failure is as FailureOf returns it.
func ErrorReply(status int, failure string) *Reply {
	return JSONReply(status, fmt.Sprintf(`{"error":{"root_cause":[%s],%s,"status":%d}`, failure, failure[1:], status))
}

func (r *Reply) Header() http.Header { return r.Headers }
func (r *Reply) Error() string       { return r.Body.String() }

func (r *Reply) isDiverted() bool { return r.into != nil && r.Status == http.StatusOK }

func (r *Reply) Write(p []byte) (int, error) {
	if r.isDiverted() {
		return r.into.Write(p)
	}
	return r.Body.Write(p)
}

func (r *Reply) WriteHeader(status int) {
	r.Status = status
	if size, err := strconv.Atoi(r.Headers.Get("Content-Length")); err == nil && !r.isDiverted() {
		r.Body.Grow(min(max(size, 0), LongestBody))
	}
}

// Get returns what is at a gjson path of the body.
func (r *Reply) Get(path string) gjson.Result { return gjson.GetBytes(r.Body.Bytes(), path) }

// Decode reports whether the reply is a success in JSON that fits target.
func (r *Reply) Decode(target any) bool {
	return r.Status == http.StatusOK && decode(r.Body.Bytes(), target) == nil
}

// Failure returns the reply's error as the object that an item of a bulk holds.
func (r *Reply) Failure() string {
	if described := r.Get("error"); described.IsObject() {
		return described.Raw
	}
	return FailureOf("exception", fmt.Sprintf("%.500s", r.Body.Bytes()))
}

// FailureOf returns an error object in the cluster's shape.
func FailureOf(kind, reason string) string {
	return `{"type":` + value.Quote(kind) + `,"reason":` + value.Quote(reason) + `}`
}

// Send answers with the reply's status and headers, and this body.
func (r *Reply) Send(w http.ResponseWriter, body []byte) {
	maps.Copy(w.Header(), r.Headers)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(r.Status)
	_, _ = w.Write(body) // the client has gone
}

// Warn adds a Warning header for each text.
func Warn(header http.Header, texts ...string) {
	for _, text := range texts {
		header.Add("Warning", "299 pplproxy "+strconv.QuoteToASCII(text))
	}
}
