package proxy

import (
	"errors"
	"net/http"

	"pplproxy/internal/cluster"
)

// health answers 200 when the upstream answers. A refusal counts, since load
// balancers probe without credentials.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	_, err := s.Engine.Clusters.Upstream().Do(r.Context(), cluster.Request{Method: http.MethodGet, Path: "/"})
	if refusal, ok := errors.AsType[*cluster.Error](err); err == nil || (ok && refusal.Status < http.StatusInternalServerError) {
		WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
		return
	}
	WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "unavailable", "reason": err.Error()})
}
