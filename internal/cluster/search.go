package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

var errCutReply = errors.New("its reply is cut short or malformed")

// Search is one search request.
type Search struct {
	Indices string    // with a Snapshot, those that it was opened on
	In      *Snapshot // optional
	Query   url.Values
	Body    dsl.Object
	// Unchecked is for a caller whose own decoding notices a reply that is cut short.
	Unchecked bool
}

// Mappings returns the reply of GET /indices/_mapping. A remote cluster has no
// such call, so with one among indices the reply is made from field capabilities.
func (c *Cluster) Mappings(ctx context.Context, indices string) (string, error) {
	if strings.HasPrefix(indices, "_") && indices != "_all" {
		// In a path, a name such as _nodes would choose another API.
		return "", &Error{Status: http.StatusBadRequest, Type: "invalid_index_name_exception", Reason: "Invalid index name [" + indices + "], must not start with '_'."}
	}
	if isRemote(indices) {
		return c.remoteMappings(ctx, indices)
	}
	if !c.isElasticsearch.Load() {
		// This may be the reply that tells the flavour.
		if reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: Path(indices, "_mapping")}); err != nil || !c.isElasticsearch.Load() {
			return reply, err
		}
	}
	return c.elasticMappings(ctx, indices)
}

// Search returns a complete reply: a failed shard or a time-out is an error.
func (c *Cluster) Search(ctx context.Context, search Search) (string, error) {
	request := Request{Method: http.MethodPost, Path: Path(search.Indices, "_search"), Body: search.Body}
	request.Query = url.Values{"allow_partial_search_results": {"false"}}
	if search.Body["sort"] != nil {
		// Unless this is given, a sort makes the cluster rank its shards by their
		// values first, and hits that tie across shards come in that changing order.
		request.Query.Set("pre_filter_shard_size", "128")
	}
	maps.Copy(request.Query, search.Query)
	if search.In == nil {
		search.In = c.pinned(ctx, search.Indices)
	}
	if search.In != nil {
		body := maps.Clone(search.Body)
		body["pit"] = dsl.Object{"id": search.In.id, "keep_alive": snapshotKeepAlive}
		request.Path, request.Body = Path("_search"), body
	}
	return c.complete(ctx, request, search)
}

// complete sends one of a search's requests.
func (c *Cluster) complete(ctx context.Context, request Request, search Search) (string, error) {
	remote := isRemote(search.Indices)
	if kept := request.Query.Get("filter_path"); remote && kept != "" {
		request.Query = maps.Clone(request.Query)
		request.Query.Set("filter_path", kept+",_clusters")
	}
	reply, err := c.Do(ctx, request)
	if err != nil {
		return "", err
	}
	if !search.Unchecked && !gjson.Valid(reply) {
		return "", c.unreachable(ctx, errCutReply)
	}
	if gjson.Get(reply, "timed_out").Bool() || gjson.Get(reply, "_shards.failed").Int() > 0 {
		return "", &Error{Status: http.StatusInternalServerError, Type: "partial_results", Reason: "a shard failed or timed out"}
	}
	// With skip_unavailable, a cluster that is left out is no failure, whatever the request says.
	if remote && gjson.Get(reply, "_clusters.successful").Int() < gjson.Get(reply, "_clusters.total").Int() {
		return "", errSkipped(search.Indices)
	}
	return reply, nil
}

const (
	snapshotKeepAlive    = "2m"
	snapshotCloseTimeout = 10 * time.Second
)

// Snapshot is a point in time of some indices. It must be closed.
type Snapshot struct {
	cluster *Cluster
	id      string
	lent    bool // by Pin, so not the borrower's to close
	// Shards is the number of shards in it.
	Shards int
}

// OpenSnapshot opens a point in time.
func (c *Cluster) OpenSnapshot(ctx context.Context, indices string) (*Snapshot, error) {
	if snapshot := c.pinned(ctx, indices); snapshot != nil {
		return snapshot, nil
	}
	if isRemote(indices) {
		return c.openRemoteSnapshot(ctx, indices)
	}
	return c.openSnapshot(ctx, indices)
}

func (c *Cluster) openSnapshot(ctx context.Context, indices string) (*Snapshot, error) {
	ctx, done := withGrace(ctx)
	defer done()
	if c.isElasticsearch.Load() {
		return c.openElasticSnapshot(ctx, indices)
	}
	reply, err := c.Do(ctx, Request{
		Method: http.MethodPost, Path: Path(indices, "_search", "point_in_time"),
		Query: url.Values{"keep_alive": {snapshotKeepAlive}, "allow_partial_pit_creation": {"false"}},
	})
	if err != nil {
		return nil, err
	}
	return &Snapshot{cluster: c, id: gjson.Get(reply, "pit_id").Str, Shards: int(gjson.Get(reply, "_shards.total").Int())}, nil
}

// withGrace is for a request that opens a handle. Cancelled in mid-flight, it would
// leave one that nobody knows, so its context outlives ctx for a while.
func withGrace(ctx context.Context) (context.Context, func()) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(snapshotCloseTimeout, func() { cancel(context.Cause(ctx)) }) })
	return graced, func() {
		stop()
		cancel(nil)
	}
}

// Close frees the snapshot, even if ctx was cancelled.
func (s *Snapshot) Close(ctx context.Context) {
	if s.lent {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), snapshotCloseTimeout)
	defer cancel()
	// If this fails, the handle expires by itself.
	if s.cluster.isElasticsearch.Load() {
		s.closeElastic(ctx)
		return
	}
	_, _ = s.cluster.Do(ctx, Request{
		Method: http.MethodDelete, Path: Path("_search", "point_in_time"), Body: dsl.Object{"pit_id": []string{s.id}},
	})
}
