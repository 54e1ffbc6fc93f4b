package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/secondary"
)

var indexPrefix = regexp.MustCompile(`^[a-z0-9.][a-z0-9_.-]{0,99}$`)

func wireIndexes(ctx context.Context, a *app) error {
	c := a.config.Indexes.Secondary
	switch {
	case !indexPrefix.MatchString(c.Prefix):
		return errors.New("indexes.prefix must be the start of an index name, in lower case and without wildcards")
	case c.Interval <= 0 || c.Lease <= 0 || c.UnusedAfter <= 0 || c.AutoAfter <= 0:
		return errors.New("indexes.interval, lease, unused_after and auto_after must be positive")
	case c.MaxCandidates < 1 || c.MaxCandidates > 9000:
		return errors.New("indexes.max_candidates must be from 1 to 9000")
	}
	secret, hasIdentity, err := indexSecret(a.config)
	if err != nil {
		return err
	}
	m := secondary.New(a.catalog, secondary.Options{
		Prefix: c.Prefix, Interval: c.Interval, Lease: c.Lease, DocumentsPerSecond: c.DocumentsPerSecond, MaxCandidates: c.MaxCandidates,
		Secret: secret, HasIdentity: hasIdentity, PlainEntries: c.PlainEntries,
		Auto: a.config.Indexes.Auto, SlowQuery: c.SlowQuery, UnusedAfter: c.UnusedAfter, AutoAfter: c.AutoAfter, AutoBudget: int64(c.AutoBudget),
	})
	a.indexes = m
	a.server.RouteIndexes(m)
	running, stop := context.WithCancel(ctx)
	go m.Run(running)
	a.atExit = append(a.atExit, func(ctx context.Context) error {
		stop()
		m.Resign(ctx)
		return nil
	})
	return nil
}

// indexSecret returns what seals the entries, or "" if the config has nothing that is long enough.
func indexSecret(c *config.Config) (secret string, hasIdentity bool, err error) {
	secret, hasIdentity, err = cluster.Options{URL: c.Upstream, Connection: c.Access.Connection}.Secret()
	if path := c.Indexes.Secondary.SecretFile; path != "" && err == nil {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", false, fmt.Errorf("indexes.secret_file: %w", err)
		}
		if secret = strings.TrimSpace(string(data)); len(secret) < secondary.ShortestSecret {
			return "", false, fmt.Errorf("indexes.secret_file: %s must hold at least %d characters", path, secondary.ShortestSecret)
		}
	}
	if len(secret) < secondary.ShortestSecret {
		secret = ""
	}
	return secret, hasIdentity, err
}
