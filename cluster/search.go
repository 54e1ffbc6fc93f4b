package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

var errCutReply = errors.New("its reply is cut short or malformed")

// Search is one search request.
type Search struct {
	// Of is the table to read, through its view. Without one, Indices are read as they are.
	Of      *schema.Table
	Indices string
	In      *Snapshot // optional
	Query   url.Values
	Body    dsl.Object
	// PrefersPrimaries is for a search of what the index may lack. A replica that was built after a mapping
	// changed has indexed the latest documents by the new one, so it can have values that its primary lacks.
	PrefersPrimaries bool
	// Unchecked is for a caller whose own decoding notices a reply that is cut short.
	Unchecked bool
	// AsSent is as in Request.
	AsSent *string
}

func (search Search) pattern() string {
	if search.Of != nil {
		return search.Of.Pattern
	}
	return search.Indices
}

// Search returns a complete reply: a failed shard or a time-out is an error.
func (c *Cluster) Search(ctx context.Context, search Search) (string, error) {
	if err := c.compilations.admit(ctx, search.Body); err != nil {
		return "", err
	}
	request := Request{Method: http.MethodPost, Path: Path(search.pattern(), "_search"), AsSent: search.AsSent}
	request.Query = url.Values{"allow_partial_search_results": {"false"}}
	if search.Body["sort"] != nil {
		// Unless this is given, a sort makes the cluster rank its shards by their
		// values first, and hits that tie across shards come in that changing order.
		request.Query.Set("pre_filter_shard_size", "128")
	}
	maps.Copy(request.Query, search.Query)
	search.aim(&request)
	if c.mayPreferPrimaries(search) {
		reply, err := c.complete(ctx, primariesFirst(request), search)
		if !Classify(err).Has(NoPrimaryPreference) {
			return reply, err
		}
		c.refusedPrimariesAt.Store(time.Now().UnixNano())
	}
	return c.complete(ctx, request, search)
}

// complete sends one of a search's requests.
func (c *Cluster) complete(ctx context.Context, request Request, search Search) (string, error) {
	remote := IsRemote(search.pattern())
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
		return "", errPartial
	}
	// With skip_unavailable, a cluster that is left out is no failure, whatever the request says.
	if remote && gjson.Get(reply, "_clusters.successful").Int() < gjson.Get(reply, "_clusters.total").Int() {
		return "", errSkipped(search.pattern())
	}
	return reply, nil
}
