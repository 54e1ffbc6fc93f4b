package proxy

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var latencyBuckets = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// metrics have no label whose value a caller chooses.
type metrics struct {
	queries, passthrough        *prometheus.HistogramVec
	reads, fallbacks, cache     *prometheus.CounterVec
	clusterRequests, replyBytes prometheus.Counter
}

func (s *Server) newMetrics() *metrics {
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add, pool := promauto.With(prometheus.WrapRegistererWithPrefix("pplproxy_", s.Metrics)), s.Engine.Pool
	gauge := func(name, help string, read func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("queries_running", "Queries that run now.", func() int64 { return int64(len(s.gate.running)) })
	gauge("queries_waiting", "Queries in the queue.", s.gate.waiting.Load)
	gauge("memory_reserved_bytes", "Memory that operators and results hold.", pool.Used)
	gauge("memory_budget_bytes", "The most that they may hold.", func() int64 { return pool.Budget })
	gauge("spill_files", "Spill files that are open.", pool.SpillFiles)
	gauge("jobs", "Jobs and cursors that run or wait to be read.", func() int64 { return s.Jobs.Held().Jobs })
	gauge("jobs_disk_bytes", "Disk that their rows hold.", func() int64 { return s.Jobs.Held().Disk })
	gauge("upstream_nodes_down", "Upstream addresses that are out of use.", s.Engine.Clusters.Upstream().NodesDown)
	add.NewCounterFunc(prometheus.CounterOpts{Name: "spilled_bytes_total", Help: "Bytes written to spill files."},
		func() float64 { return float64(pool.Spilled()) })
	latency := func(name, help string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: latencyBuckets}, []string{"status"})
	}
	return &metrics{
		queries:     latency("query_duration_seconds", "Time to answer a PPL or SQL request."),
		passthrough: latency("passthrough_duration_seconds", "Time to pass a request through."),
		reads: add.NewCounterVec(
			prometheus.CounterOpts{Name: "strategy_total", Help: "Queries that read from a cluster with a strategy."}, []string{"strategy"}),
		fallbacks: add.NewCounterVec(
			prometheus.CounterOpts{Name: "fallbacks_total", Help: "Times that a query gave up a rule or strategy."}, []string{"feature"}),
		cache: add.NewCounterVec(
			prometheus.CounterOpts{Name: "cache_total", Help: "Queries by their Cache-Status."}, []string{"result"}),
		clusterRequests: add.NewCounter(prometheus.CounterOpts{Name: "cluster_requests_total", Help: "Requests that queries sent."}),
		replyBytes:      add.NewCounter(prometheus.CounterOpts{Name: "cluster_reply_bytes_total", Help: "Bytes that queries read from clusters."}),
	}
}

func (m *metrics) countQuery(o outcome) {
	m.queries.WithLabelValues(strconv.Itoa(o.status)).Observe(o.took.Seconds())
	m.cache.WithLabelValues(o.cache).Inc()
	m.clusterRequests.Add(float64(o.Requests))
	m.replyBytes.Add(float64(o.ReplyBytes))
	for _, fallback := range o.Fallbacks {
		m.fallbacks.WithLabelValues(fallback.Feature).Inc()
	}
	for _, strategy := range o.Strategies {
		m.reads.WithLabelValues(strategy).Inc()
	}
}

func (m *metrics) timePassthrough(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorder, started := &statusRecorder{ResponseWriter: w}, time.Now()
		defer func() {
			m.passthrough.WithLabelValues(strconv.Itoa(cmp.Or(recorder.status, http.StatusOK))).Observe(time.Since(started).Seconds())
		}()
		next.ServeHTTP(recorder, r)
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
