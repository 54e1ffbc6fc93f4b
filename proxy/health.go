package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
)

const healthTimeout = 5 * time.Second

// health answers 200 when every cluster that serves does.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if s.Draining.Load() {
		WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "draining"})
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	var asking errgroup.Group
	for _, each := range s.Serving() {
		asking.Go(func() error { return answers(ctx, each) })
	}
	if err := asking.Wait(); err != nil {
		WriteJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "unavailable", "reason": err.Error()})
		return
	}
	WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// answers takes a refusal for an answer, since load balancers probe without credentials.
func answers(ctx context.Context, c *cluster.Cluster) error {
	if c.Name() != "" { // the probe's credentials are the upstream's
		ctx = cluster.WithCaller(ctx, cluster.Service())
	}
	_, err := c.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/"})
	if refusal, ok := errors.AsType[*cluster.Error](err); err == nil || (ok && refusal.Status < http.StatusInternalServerError) {
		return nil
	} else if !errors.Is(err, cluster.ErrUnreachable) && c.Name() != "" {
		return fmt.Errorf("%s: %w", c.Name(), err)
	}
	return err
}
