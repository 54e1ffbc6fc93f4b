package main

import "context"

func init() {
	features = append(features, feature{layer: 10, wire: func(_ context.Context, a *app) error {
		if !a.config.Cache.Enabled || a.config.Cache.Size == 0 {
			return nil
		}
		return a.engine.UseCache(int64(a.config.Cache.Size))
	}})
}
