package proxy

import (
	"context"
	"errors"
	"net/http"
	"time"

	"pplproxy/cluster"
)

const healthTimeout = 5 * time.Second

// health answers 200 when the home cluster answers. A refusal counts, since load
// balancers probe without credentials.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if s.Draining.Load() {
		WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "draining"})
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	_, err := s.Home().Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/"})
	if refusal, ok := errors.AsType[*cluster.Error](err); err == nil || (ok && refusal.Status < http.StatusInternalServerError) {
		WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
		return
	}
	WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "unavailable", "reason": err.Error()})
}
