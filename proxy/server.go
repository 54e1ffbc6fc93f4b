// Package proxy is pplproxy's HTTP side: it answers the PPL and SQL routes and streams
// everything else to the upstream. It alone turns errors into statuses.
package proxy

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/jobs"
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
	// Serving returns the clusters that requests depend on.
	Serving func() []*cluster.Cluster
	Access  Access
	Limits  Limits
	Jobs    *jobs.Store
	// Peers is nil for a proxy that stands alone.
	Peers *Peers
	// Queries wrap each PPL or SQL request, the first outermost.
	Queries []Middleware
	// Settings takes changes of the plugin settings. If nil, they go to the upstream.
	Settings *engine.SettingsStore
	// Advertise is the address that sniffing clients are given, if not empty.
	Advertise string
	// ForwardSQL leaves all SQL to the cluster's plugin.
	ForwardSQL bool
	// PlainErrors labels PPL errors text/plain, as the plugin does.
	PlainErrors bool

	// Metrics is what /_pplproxy/metrics shows. Features may add to it.
	Metrics *prometheus.Registry
	Tracer  trace.Tracer
	// SlowQuery, if positive, is the time beyond which a query is logged.
	SlowQuery time.Duration
	// Draining fails the health check, and may be set at any time.
	Draining atomic.Bool

	tasks   *tasks
	stats   struct{ ppl, sql, cursors stats }
	gate    *gate
	resting chan struct{} // see pageReader
	metrics *metrics
}

// NewServer returns a server that passes requests to the upstream. It needs an Engine before Handler is called.
func NewServer(upstream *cluster.Cluster) *Server {
	store := jobs.NewStore()
	return &Server{
		// Paths reach the cluster exactly as they came.
		Router:      mux.NewRouter().UseEncodedPath().SkipClean(true),
		Passthrough: Passthrough(upstream),
		Serving:     func() []*cluster.Cluster { return []*cluster.Cluster{upstream} },
		Metrics:     prometheus.NewRegistry(),
		Tracer:      noop.Tracer{},
		Jobs:        store,
		tasks:       newTasks(store.Node()),
	}
}

// Handler returns the finished handler.
func (s *Server) Handler() http.Handler {
	s.gate = newGate(s.Limits)
	s.resting = make(chan struct{}, s.Limits.Concurrent/restingShare)
	s.metrics = s.newMetrics()
	s.Router.HandleFunc(healthPath, s.health).Methods(http.MethodGet, http.MethodHead)
	s.Router.Handle(metricsPath, promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})).Methods(http.MethodGet, http.MethodHead)
	s.routePPL()
	s.routeSettings()
	s.routeWorkbench()
	s.routeJobs()
	s.routeTasks()
	s.routeSniffing()
	s.Router.NotFoundHandler = s.metrics.timePassthrough(s.Passthrough)
	s.Router.MethodNotAllowedHandler = s.Router.NotFoundHandler
	return http.HandlerFunc(s.serve)
}

// The routes that need no credentials.
const healthPath, metricsPath = "/_pplproxy/health", "/_pplproxy/metrics"

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	caller := s.Access.identify(r)
	r = r.WithContext(cluster.WithLabels(cluster.WithCaller(r.Context(), caller), r))
	keepEscapes(r.URL)
	if r.Body == http.NoBody {
		s.dispatch(w, r, caller)
		return
	}
	body := &upload{body: r.Body}
	r.Body = body
	s.dispatch(w, r, caller)
	body.finish(w, r)
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request, caller cluster.Caller) {
	isOpen := (r.Method == http.MethodGet || r.Method == http.MethodHead) &&
		(r.URL.EscapedPath() == healthPath || r.URL.EscapedPath() == metricsPath || r.URL.EscapedPath() == nodePath)
	if !isOpen && s.Engine.Clusters.Upstream().ForwardsCredentials() {
		if err := checkForwardable(r, caller); err != nil {
			WriteError(w, err)
			return
		}
	}
	s.Router.ServeHTTP(w, r)
}

// route takes a path with and without a trailing slash, as a cluster does.
func (s *Server) route(path string, handler http.HandlerFunc, methods ...string) {
	s.Router.HandleFunc(path, handler).Methods(methods...)
	s.Router.HandleFunc(path+"/", handler).Methods(methods...)
}
