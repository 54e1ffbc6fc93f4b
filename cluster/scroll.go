package cluster

import (
	"context"
	"maps"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

// Scroll pages through one search, for callers who cannot have a Snapshot. It
// must be closed.
type Scroll struct {
	cluster *Cluster
	search  Search
	id      string
}

// MayScroll asks for a page of no scroll. A caller without the right could open a
// real one, but neither turn its page nor close it.
func (c *Cluster) MayScroll(ctx context.Context) bool {
	_, err := c.Do(ctx, Request{Method: http.MethodPost, Path: Path("_search", "scroll"), Body: dsl.Object{"scroll_id": "none"}})
	return !HasStatus(err, http.StatusForbidden)
}

// NewScroll sends nothing until the first Next. A filter_path must keep _scroll_id.
func (c *Cluster) NewScroll(search Search) *Scroll { return &Scroll{cluster: c, search: search} }

// Next returns the reply with the next page.
func (s *Scroll) Next(ctx context.Context) (reply string, err error) {
	if s.id == "" {
		first := s.search
		first.Query = url.Values{"scroll": {snapshotKeepAlive}}
		maps.Copy(first.Query, s.search.Query)
		ctx, done := withGrace(ctx)
		defer done()
		reply, err = s.cluster.Search(ctx, first)
	} else {
		reply, err = s.cluster.complete(ctx, Request{
			Method: http.MethodPost, Path: Path("_search", "scroll"), Query: s.search.Query,
			Body: dsl.Object{"scroll_id": s.id, "scroll": snapshotKeepAlive},
		}, s.search)
	}
	if id := gjson.Get(reply, "_scroll_id").Str; id != "" {
		s.id = id
	}
	return reply, err
}

// Close frees the scroll, even if ctx was cancelled.
func (s *Scroll) Close(ctx context.Context) {
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), snapshotCloseTimeout)
	defer cancel()
	// If this fails, the handle expires by itself.
	_, _ = s.cluster.Do(ctx, Request{
		Method: http.MethodDelete, Path: Path("_search", "scroll"), Body: dsl.Object{"scroll_id": []string{s.id}},
	})
}
