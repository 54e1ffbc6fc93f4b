package rest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Sub is a request that a handler makes for its caller, with the caller's headers and context.
// Its body and its reply are not compressed.
type Sub struct {
	Method string
	Path   string // escaped
	Query  url.Values
	Body   io.Reader
	// AsCaller keeps the caller's Content-Type and Accept. Otherwise both are JSON.
	AsCaller bool
	// Into, if set, takes the body of a reply with status 200, in place of Reply.Body.
	Into io.Writer
}

// Like returns a Sub with the method, path and parameters of r, and no body.
func Like(r *http.Request) Sub {
	return Sub{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.Query()}
}

// Unshaped returns r's parameters without those that shape the reply. Shaped applies them afterwards.
func Unshaped(r *http.Request) url.Values {
	params := r.URL.Query()
	for _, name := range []string{"filter_path", "pretty", "format"} {
		params.Del(name)
	}
	return params
}

// Send has a handler answer a Sub. It fails only if the reply breaks off.
func Send(to http.Handler, caller *http.Request, sub Sub) (reply *Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil { // which is how a reverse proxy reports it
			reply, err = nil, fmt.Errorf("no whole reply: %v", cause)
		}
	}()
	reply = NewReply()
	reply.into = sub.Into
	to.ServeHTTP(reply, sub.request(caller))
	return reply, nil
}

func (s Sub) request(caller *http.Request) *http.Request {
	r := caller.Clone(caller.Context())
	r.Method = s.Method
	r.URL = &url.URL{Path: unescape(s.Path), RawPath: s.Path, RawQuery: s.Query.Encode()}
	r.TransferEncoding = nil
	r.Body, r.ContentLength = io.NopCloser(s.Body), -1
	if sized, ok := s.Body.(interface{ Size() int64 }); ok {
		r.ContentLength = sized.Size()
	} else if buffer, ok := s.Body.(*bytes.Buffer); ok {
		r.ContentLength = int64(buffer.Len())
	}
	if s.Body == nil || r.ContentLength == 0 {
		r.Body, r.ContentLength = http.NoBody, 0
	}
	for _, name := range []string{"Content-Length", "Content-Encoding", "Accept-Encoding", "Expect"} {
		r.Header.Del(name)
	}
	if s.AsCaller {
		return r
	}
	// Elasticsearch wants its own media types in both headers or in neither.
	if !strings.Contains(r.Header.Get("Accept"), "+json") || !strings.Contains(r.Header.Get("Content-Type"), "vnd.") {
		r.Header.Del("Accept")
		r.Header.Set("Content-Type", "application/json")
	}
	return r
}

// Upload is a Sub whose body is sent while it is written. A cluster acts only on a body that has ended.
type Upload struct {
	pipe   *io.PipeWriter
	buffer *bufio.Writer
	done   chan struct{}
	reply  *Reply
	err    error
}

// StartUpload sends a Sub that has no Body yet. The upload must be finished or aborted.
func StartUpload(to http.Handler, caller *http.Request, sub Sub) *Upload {
	body, pipe := io.Pipe()
	u := &Upload{pipe: pipe, buffer: bufio.NewWriterSize(pipe, 64<<10), done: make(chan struct{})}
	sub.Body = body
	go func() {
		defer close(u.done)
		u.reply, u.err = Send(to, caller, sub)
		_ = body.Close()
	}()
	return u
}

// Write never fails. If the cluster stops reading, its reply says why.
func (u *Upload) Write(data []byte) (int, error) {
	_, _ = u.buffer.Write(data)
	return len(data), nil
}

// WriteString is Write for text.
func (u *Upload) WriteString(text string) (int, error) {
	_, _ = u.buffer.WriteString(text)
	return len(text), nil
}

// End ends the body, and does not wait for the reply.
func (u *Upload) End() { _ = u.pipe.CloseWithError(u.buffer.Flush()) }

// Finish ends the body, and returns what Send does.
func (u *Upload) Finish() (*Reply, error) {
	u.End()
	<-u.done
	return u.reply, u.err
}

// Abort cuts the body off, so that the cluster applies none of it.
func (u *Upload) Abort(cause error) {
	_ = u.pipe.CloseWithError(cause)
	<-u.done
}
