package main

import (
	"context"

	"pplproxy/internal/table"
)

func init() {
	features = append(features, feature{layer: 20, wire: func(_ context.Context, a *app) error {
		if len(a.config.Tables.Patterns) > 0 {
			a.server.Passthrough = table.NewHandler(a.server.Passthrough, a.config.Tables.Patterns)
		}
		return nil
	}})
}
