package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// reply is a whole response of the upstream, held so that the proxy can amend or
// replace it.
type reply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (p *reply) Header() http.Header            { return p.header }
func (p *reply) Write(data []byte) (int, error) { return p.body.Write(data) }
func (p *reply) WriteHeader(status int)         { p.status = status }

// ask passes a request through, with body in place of its own if that is not nil.
func (s *Server) ask(r *http.Request, body []byte) *reply {
	r = r.Clone(r.Context())
	r.Header.Del("Accept-Encoding")
	if body != nil {
		r.Header.Del("Content-Encoding")
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	}
	p := &reply{status: http.StatusOK, header: http.Header{}}
	s.Passthrough.ServeHTTP(p, r)
	return p
}

// lacksPlugin reports whether the upstream has no such route.
func (p *reply) lacksPlugin() bool {
	if p.status != http.StatusBadRequest && p.status != http.StatusMethodNotAllowed {
		return false
	}
	body := p.body.String()
	// Elasticsearch 7 reads such a path as /index/type.
	return strings.Contains(body, "no handler found for uri") || strings.Contains(body, "Incorrect HTTP method for uri") ||
		strings.HasPrefix(gjson.Get(body, "error.reason").Str, "Invalid index name [_plugins]")
}

// decode reports whether the reply is a success in JSON that fits target.
func (p *reply) decode(target any) bool {
	decoder := json.NewDecoder(bytes.NewReader(p.body.Bytes()))
	decoder.UseNumber()
	return p.status == http.StatusOK && decoder.Decode(target) == nil
}

// relay answers with the reply as it came.
func (p *reply) relay(w http.ResponseWriter, r *http.Request) { p.relayWith(w, r, p.body.Bytes()) }

// amend answers with the reply's headers and another body.
func (p *reply) amend(w http.ResponseWriter, r *http.Request, body any) {
	p.relayWith(w, r, indented(r, filtered(r, encodeJSON(body))))
}

func (p *reply) relayWith(w http.ResponseWriter, r *http.Request, body []byte) {
	maps.Copy(w.Header(), p.header)
	writeBody(w, r, p.status, p.header.Get("Content-Type"), body)
}

// member returns the object under a name, which it adds if need be.
func member(parent object, name string) object {
	child, ok := parent[name].(object)
	if !ok {
		child = object{}
		parent[name] = child
	}
	return child
}
