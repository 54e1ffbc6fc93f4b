package proxy

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
)

// ask passes a request through, with body in place of its own.
func (s *Server) ask(r *http.Request, body []byte) *rest.Reply {
	sub := rest.Like(r)
	sub.AsCaller = true
	if body != nil {
		sub.Body = bytes.NewReader(body)
	}
	answer, err := rest.Send(s.Passthrough, r, sub)
	if err != nil {
		answer = rest.NewReply()
		WriteError(answer, fmt.Errorf("%w: %w", cluster.ErrUnreachable, err))
	}
	return answer
}

// lacksPlugin reports whether the upstream has no such route.
func lacksPlugin(p *rest.Reply) bool {
	return p.Status >= http.StatusBadRequest && cluster.ClassifyReply(p.Body.String()).Has(cluster.NoRoute)
}

// relay answers with a reply as it came.
func relay(w http.ResponseWriter, r *http.Request, p *rest.Reply) { relayWith(w, r, p, p.Body.Bytes()) }

// amend answers with a reply's headers and another body.
func amend(w http.ResponseWriter, r *http.Request, p *rest.Reply, body any) {
	relayWith(w, r, p, indented(r, rest.Filtered(r, encodeJSON(body))))
}

func relayWith(w http.ResponseWriter, r *http.Request, p *rest.Reply, body []byte) {
	maps.Copy(w.Header(), p.Headers)
	writeBody(w, r, p.Status, p.Headers.Get("Content-Type"), body)
}
