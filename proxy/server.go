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
	// Settings takes changes of the plugin settings. If nil, they go to the upstream.
	Settings *engine.SettingsStore
	// MaxBody is the most bytes, decompressed, in a request that the proxy reads itself.
	MaxBody int64
	// Advertise is the address that sniffing clients are given, if not empty.
	Advertise string
	// PlainErrors labels PPL errors text/plain, as the plugin does.
	PlainErrors bool

	tasks *tasks
	stats stats
}

const defaultMaxBody = 4 << 20

// NewServer returns a server in front of the engine's upstream.
func NewServer(e *engine.Engine) *Server {
	return &Server{
		Engine: e,
		// Paths reach the cluster exactly as they came.
		Router:      mux.NewRouter().UseEncodedPath().SkipClean(true),
		Passthrough: Passthrough(e.Clusters.Upstream()),
		Identify:    func(r *http.Request) (cluster.Caller, error) { return cluster.CallerFrom(r), nil },
		MaxBody:     defaultMaxBody,
		tasks:       newTasks(),
	}
}

// Handler returns the finished handler.
func (s *Server) Handler() http.Handler {
	s.Router.HandleFunc("/_pplproxy/health", s.health).Methods(http.MethodGet, http.MethodHead)
	s.routePPL()
	s.routeSettings()
	s.routeWorkbench()
	s.routeTasks()
	s.routeSniffing()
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

// route takes a path with and without a trailing slash, as a cluster does.
func (s *Server) route(path string, handler http.HandlerFunc, methods ...string) {
	s.Router.HandleFunc(path, handler).Methods(methods...)
	s.Router.HandleFunc(path+"/", handler).Methods(methods...)
}
