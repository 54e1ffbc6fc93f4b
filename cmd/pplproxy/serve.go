package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"pplproxy/cmd/pplproxy/config"
	"pplproxy/proxy"
)

const (
	headerTimeout = time.Minute
	// idleTimeout is above that of common load balancers, which then close first.
	idleTimeout = 15 * time.Minute
	// cleanUpTime is for cancelled queries to free what they hold on the cluster.
	cleanUpTime = 4 * time.Second
)

func init() {
	command := &cobra.Command{
		Use:   "serve --upstream URL",
		Short: "Run the proxy",
		Long: `Run the proxy: answer PPL, and pass every other request to the upstream.

Limits, the cache, TLS, credentials and routes are set in the config file or as PPLPROXY_* variables;
docs/configuration.md lists the keys.`,
		Example: `  pplproxy serve --upstream http://localhost:9200`,
		Args:    cobra.NoArgs,
		RunE:    serve,
	}
	config.AddFlags(command.Flags())
	root.AddCommand(command)
}

func serve(command *cobra.Command, _ []string) error {
	c, err := config.Load(command.Flags())
	if err != nil {
		return err
	}
	if err := startLogging(c.Operations.Log); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(command.Context())
	defer end(nil)
	a, err := newApp(ctx, c, command.Flags())
	if err != nil {
		return err
	}
	stopped, restoreSignals := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	listener, err := listen(c)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr().String(), "tls", c.Access.TLS.Cert != "", "version", root.Version)
	server := &http.Server{
		Handler: a.server.Handler(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-stopped.Done():
	}
	restoreSignals() // so that a second one ends the process
	a.drain(server, end)
	return nil
}

// drain lets running requests finish, and cancels those that take too long.
func (a *app) drain(server *http.Server, cancel context.CancelCauseFunc) {
	within := func(limit time.Duration, work func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return work(ctx)
	}
	times := a.config.Operations.Shutdown
	slog.Info("draining")
	a.server.Draining.Store(true)
	time.Sleep(times.Delay)
	if within(times.Timeout, server.Shutdown) != nil {
		slog.Warn("cancelling the requests that still run")
		cancel(proxy.ErrShuttingDown)
		_ = within(cleanUpTime, server.Shutdown) // the exit ends what is left
	}
	for _, finish := range a.atExit {
		if err := within(cleanUpTime, finish); err != nil {
			slog.Warn("unfinished at exit", "error", err.Error())
		}
	}
	slog.Info("stopped")
}

func startLogging(c config.Log) error {
	var level slog.Level
	if level.UnmarshalText([]byte(c.Level)) != nil {
		return fmt.Errorf("log.level must be debug, info, warn or error, not %q", c.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); c.Format {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, options)))
	default:
		return fmt.Errorf("log.format must be text or json, not %q", c.Format)
	}
	return nil
}
