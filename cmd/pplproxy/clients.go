package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"pplproxy/cluster"
	"pplproxy/engine"
)

func wireClients(_ context.Context, a *app) error {
	if address := a.config.Clients.Advertise; address != "" {
		host, port, err := net.SplitHostPort(address)
		if _, portErr := net.LookupPort("tcp", port); err != nil || portErr != nil || host == "" || port == "" {
			return fmt.Errorf("advertise: %q must look like proxy.example.com:9201", address)
		}
	}
	a.server.Advertise, a.server.PlainErrors = a.config.Clients.Advertise, a.config.Clients.PlainErrors
	a.server.ForwardSQL = a.config.Clients.ForwardSQL
	return nil
}

func wireSettings(ctx context.Context, a *app) error {
	c := a.config.Clients
	if c.SettingsIndex == "" || c.SettingsRefresh <= 0 {
		return errors.New("settings_index must not be empty, and settings_refresh must be above 0")
	}
	ctx = cluster.WithCaller(ctx, cluster.Service())
	a.server.Settings = engine.WatchSettings(ctx, a.catalog.Clusters.Upstream(), c.SettingsIndex, c.SettingsRefresh)
	return nil
}
