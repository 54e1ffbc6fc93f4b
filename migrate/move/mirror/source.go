package mirror

import (
	"context"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/changefeed"
)

// source is a serving index as one part reads it in one round. It saves the requests that the round has made already.
type source struct {
	changefeed.Index
	part *part
	// sharesRefresh is set until the first refresh, which need only come after the round's look at the shards.
	sharesRefresh *round
}

// Refresh implements changefeed.Source.
func (s *source) Refresh(ctx context.Context) error {
	this := s.sharesRefresh
	if this == nil {
		return s.Index.Refresh(ctx)
	}
	s.sharesRefresh = nil
	return this.refresh(ctx, s.Cluster, s.Name)
}

// Terms implements changefeed.Source. They are part of the cluster's state, whose version is much cheaper to ask for.
func (s *source) Terms(ctx context.Context) ([]int64, error) {
	if version, err := get(ctx, s.Cluster, stateVersionPath); err == nil && version.Raw == s.part.runner.versions[0] {
		return s.part.original.terms, nil
	}
	return s.Index.Terms(ctx)
}

// Changes implements changefeed.Source.
func (s *source) Changes(ctx context.Context, shard int, from, to int64, each changefeed.PageFunc) error {
	s.part.noteWhole()
	return readAhead(ctx, s.Index, shard, from, to, each)
}

// readAhead reads one page ahead of the one that is being written.
func readAhead(ctx context.Context, feed changefeed.Index, shard int, from, to int64, each changefeed.PageFunc) error {
	type page struct {
		hits    []gjson.Result
		through int64
	}
	pages := make(chan page)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var reader errgroup.Group
	reader.Go(func() error {
		defer close(pages)
		return feed.Changes(reading, shard, from, to, func(hits []gjson.Result, through int64) error {
			select {
			case pages <- page{hits, through}:
				return nil
			case <-reading.Done():
				return reading.Err()
			}
		})
	})
	for next := range pages {
		if err := each(next.hits, next.through); err != nil {
			return err
		}
	}
	return reader.Wait()
}
