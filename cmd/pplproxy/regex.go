package main

import (
	"context"

	"pplproxy/internal/regex"
)

func init() {
	features = append(features, feature{wire: func(_ context.Context, a *app) error {
		if limit := a.config.Limits.RegexTime; limit > 0 {
			regex.SetTimeLimit(limit)
		}
		return nil
	}})
}
