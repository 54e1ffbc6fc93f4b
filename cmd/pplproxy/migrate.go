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
	"syscall"

	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/engine"
	"pplproxy/migrate"
	"pplproxy/migrate/capture"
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
		Engine: a.engine, Passthrough: map[string]http.Handler{migrate.Upstream: a.server.Passthrough},
		WriteError: proxy.WriteError, ShadowWorkers: c.Shadow.Concurrency,
	}
	if err := addClusters(a.engine, c, options.Passthrough); err != nil {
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
	router := migrate.NewRouter(ctx, options)
	a.router = router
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
	if len(a.engine.Clusters) == 1 {
		return nil
	}
	a.server.Passthrough, a.server.Queries = router, append(a.server.Queries, router.PinRoutes)
	a.engine.Tables, a.engine.Rewriters = router.Tables, append(a.engine.Rewriters, migrate.AggregateEachCluster)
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

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

func addClusters(e *engine.Engine, c config.Migration, passthrough map[string]http.Handler) error {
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
		e.Clusters[name], passthrough[name] = added, proxy.Passthrough(added)
	}
	return nil
}
