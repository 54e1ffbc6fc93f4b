package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/migrate"
	"pplproxy/migrate/capture"
	"pplproxy/migrate/move"
	"pplproxy/proxy"
)

func wireElasticsearchClients(_ context.Context, a *app) error {
	if a.config.Migration.ElasticsearchClients {
		a.server.Passthrough = migrate.AsElasticsearch(a.server.Passthrough)
		a.server.Router.Use(migrate.AsElasticsearch)
	}
	return nil
}

func wireRoutes(ctx context.Context, a *app) (err error) {
	c := a.config.Migration
	options := migrate.Options{
		Clusters: a.catalog.Clusters, Passthrough: map[string]http.Handler{migrate.Upstream: a.server.Passthrough},
		WriteError: proxy.WriteError, ShadowWorkers: c.Shadow.Concurrency, TempDir: a.config.Limits.SpillDir,
	}
	if err := addClusters(a.catalog.Clusters, c, options.Passthrough); err != nil {
		return err
	}
	if c.Shadow.Concurrency < 1 {
		return errors.New("shadow.concurrency must be at least 1")
	}
	if c.Shadow.Capture != "" {
		if options.Capture, err = capture.Open(c.Shadow.Capture, int64(c.Shadow.CaptureSize)); err != nil {
			return fmt.Errorf("shadow.capture: %w", err)
		}
	}
	clusters := map[string]*cluster.Cluster{}
	for name, c := range a.catalog.Clusters {
		clusters[cmp.Or(name, migrate.Upstream)] = c
	}
	options.Moves, options.Shadowed = newMoves(a, clusters), countShadowed(a)
	router := migrate.NewRouter(ctx, options)
	a.router = router
	a.server.RouteMoves(router)
	if err := router.SetRoutes(c.Routes); err != nil {
		return err
	}
	a.server.Router.HandleFunc("/_pplproxy/routes", func(w http.ResponseWriter, r *http.Request) {
		if status, err := router.Status(r.Context()); err != nil {
			proxy.WriteError(w, err)
		} else {
			proxy.WriteJSON(w, http.StatusOK, status)
		}
	}).Methods(http.MethodGet)
	a.server.Queries = append(a.server.Queries, router.AwaitNames)
	go router.WatchAliases(ctx)
	moving, stop := context.WithCancel(ctx)
	var moves sync.WaitGroup
	moves.Go(func() { options.Moves.Run(moving) })
	a.atExit = append(a.atExit, func(context.Context) error {
		stop()
		moves.Wait()
		return nil
	})
	if len(a.catalog.Clusters) == 1 {
		a.server.Passthrough = router.WhileMoving()
		return nil
	}
	a.server.Passthrough = router
	a.server.Queries = append(a.server.Queries, router.PinRoutes)
	a.server.Serving = router.Serving
	router.ReadAliases(ctx, time.Now())
	if a.config.File != "" {
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		go router.Watch(ctx, a.config.File, hangUps, func() ([]migrate.Route, error) {
			reloaded, err := config.Load(a.flags)
			if err != nil {
				return nil, err
			}
			return reloaded.Migration.Routes, nil
		})
	}
	return nil
}

func newMoves(a *app, clusters map[string]*cluster.Cluster) *move.Manager {
	lags := promauto.With(a.server.Metrics).NewGaugeVec(
		prometheus.GaugeOpts{Name: "pplproxy_move_lag_seconds", Help: "How long ago this proxy's part of a move's copy was last whole."}, []string{"move"})
	return move.NewManager(clusters, move.Options{TempDir: a.config.Limits.SpillDir, Lag: func(name string, seconds float64, running bool) {
		if running {
			lags.WithLabelValues(name).Set(seconds)
		} else {
			lags.DeleteLabelValues(name)
		}
	}})
}

func countShadowed(a *app) func(route, outcome string) {
	reads := promauto.With(a.server.Metrics).NewCounterVec(
		prometheus.CounterOpts{Name: "pplproxy_shadowed_reads_total", Help: "Shadowed reads, by how the two answers compare."}, []string{"route", "outcome"})
	return func(route, outcome string) { reads.WithLabelValues(route, outcome).Inc() }
}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

func addClusters(clusters cluster.Set, c config.Migration, passthrough map[string]http.Handler) error {
	given := map[string]config.Cluster{}
	maps.Copy(given, c.Clusters)
	for _, text := range c.ClusterURLs {
		name, address, ok := strings.Cut(text, "=")
		if !ok || !clusterName.MatchString(name) {
			return errors.New("--cluster must look like NAME=http://host:9200") // the text may hold a password
		}
		given[name] = config.Cluster{URL: address, Connection: given[name].Connection}
	}
	for name, g := range given {
		if name == migrate.Upstream || !clusterName.MatchString(name) {
			return fmt.Errorf("a cluster cannot be named %q: use letters, digits, - and _, and not the word %s", name, migrate.Upstream)
		}
		// Never service by default: that would lend its rights to anyone who can reach the proxy.
		g.Credentials = cmp.Or(g.Credentials, cluster.AsNobody)
		added, err := cluster.New(cluster.Options{Name: name, URL: g.URL, Connection: g.Connection})
		if err != nil {
			return fmt.Errorf("cluster %s: %w", name, err)
		}
		clusters[name], passthrough[name] = added, proxy.Passthrough(added)
	}
	return nil
}
