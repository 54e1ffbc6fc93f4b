// Package proxy is pplproxy's HTTP side: it answers the PPL routes and streams
// everything else to the upstream. It alone turns errors into statuses.
package proxy

import (
	"net/http"

	"github.com/gorilla/mux"

	"pplproxy/internal/cluster"
	"pplproxy/internal/engine"
)

// Middleware wraps a handler.
type Middleware func(http.Handler) http.Handler

// Server routes requests. Set its fields and add routes before calling Handler.
type Server struct {
	Engine *engine.Engine
	// Router holds the routes that the proxy answers itself.
	Router *mux.Router
	// Passthrough takes every other request. Features wrap it.
	Passthrough http.Handler
	// Identify says who a request is from, or refuses it.
	Identify func(*http.Request) (cluster.Caller, error)
	// Queries wrap each PPL request, the first outermost.
	Queries []Middleware
}

// NewServer returns a server in front of the engine's upstream.
func NewServer(e *engine.Engine) *Server {
	return &Server{
		Engine: e,
		// Paths reach the cluster exactly as they came.
		Router:      mux.NewRouter().UseEncodedPath().SkipClean(true),
		Passthrough: Passthrough(e.Clusters.Upstream()),
		Identify:    func(r *http.Request) (cluster.Caller, error) { return cluster.CallerFrom(r), nil },
	}
}

// Handler returns the finished handler.
func (s *Server) Handler() http.Handler {
	s.Router.HandleFunc("/_pplproxy/health", s.health).Methods(http.MethodGet, http.MethodHead)
	s.routePPL()
	s.Router.NotFoundHandler = s.Passthrough
	s.Router.MethodNotAllowedHandler = s.Passthrough
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Identify(r)
		if err != nil {
			WriteError(w, err)
			return
		}
		s.Router.ServeHTTP(w, r.WithContext(cluster.WithCaller(r.Context(), caller)))
	})
}
