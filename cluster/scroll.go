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
	release func() // gives its contexts back
}

// MayScroll reports whether the caller may both turn a scroll's page and close it. Few
// queries scroll, so it asks each time.
func (c *Cluster) MayScroll(ctx context.Context) bool {
	return c.allows(ctx, closingScroll(noHandle)) &&
		c.allows(ctx, Request{Method: http.MethodPost, Path: Path("_search", "scroll"), Body: dsl.Object{"scroll_id": noHandle}})
}

// NewScroll sends nothing until the first Next. A filter_path must keep _scroll_id.
func (c *Cluster) NewScroll(search Search) *Scroll { return &Scroll{cluster: c, search: search} }

// Next returns the reply with the next page.
func (s *Scroll) Next(ctx context.Context) (reply string, err error) {
	if s.id == "" {
		first := s.search
		first.Query = url.Values{"scroll": {snapshotKeepAlive}}
		maps.Copy(first.Query, s.search.Query)
		if kept := first.Query.Get("filter_path"); kept != "" {
			first.Query.Set("filter_path", kept+",_shards.total")
		}
		s.release, err = s.cluster.handles.open(ctx, first.pattern(), func() (held int, err error) {
			ctx, done := withGrace(ctx)
			defer done()
			if reply, err = s.cluster.Search(ctx, first); gjson.Get(reply, "_scroll_id").Exists() {
				held = int(gjson.Get(reply, "_shards.total").Int())
			}
			return held, err
		})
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
	if s.id != "" {
		s.cluster.close(ctx, closingScroll(s.id), s.release)
		s.id = ""
	}
}
