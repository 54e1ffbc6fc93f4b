package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"pplproxy/internal/config"
)

func init() {
	command := &cobra.Command{Use: "serve --upstream URL", Short: "Run the proxy", Args: cobra.NoArgs, RunE: serve}
	config.AddFlags(command.Flags())
	root.AddCommand(command)
}

func serve(command *cobra.Command, _ []string) error {
	c, err := config.Load(command.Flags())
	if err != nil {
		return err
	}
	a, err := newApp(command.Context(), c, command.Flags())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	slog.Info("listening", "address", listener.Addr().String())
	server := &http.Server{Handler: a.server.Handler(), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}
