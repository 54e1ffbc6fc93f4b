package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	// Not the root package, whose typed API takes minutes to compile.
	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

// library wraps transport in the client library of the cluster's flavour. Since 7.14
// Elasticsearch names itself in every successful reply, so finding the flavour costs
// no request and needs no right. What it returns streams both ways and never retries.
func (c *Cluster) library(address *url.URL, transport http.RoundTripper) (http.RoundTripper, error) {
	openSearch, err := openSearchLibrary(address, transport)
	if err != nil {
		return nil, err
	}
	base := new(*address)
	base.Path = strings.TrimRight(base.Path, "/")
	elastic, err := elastictransport.NewClient(
		elastictransport.WithURLs(base), elastictransport.WithTransport(transport), elastictransport.WithDisableRetry())
	if err != nil {
		return nil, fmt.Errorf("cluster client: %w", err)
	}
	return roundTripFunc(func(r *http.Request) (response *http.Response, err error) {
		if c.isElasticsearch.Load() {
			if r.URL.RawPath != "" { // the library prefixes only Path
				r.URL.RawPath = base.EscapedPath() + r.URL.RawPath
			}
			response, err = elastic.Perform(r)
		} else {
			response, err = openSearch.RoundTrip(r)
		}
		if err == nil && response.StatusCode == http.StatusOK && r.Method != http.MethodOptions {
			c.isElasticsearch.Store(response.Header.Get("X-Elastic-Product") == "Elasticsearch")
		}
		return response, err
	}), nil
}

// elasticCall carries an esapi request through Do, so that it is retried, measured
// and sent as the caller like any other.
type elasticCall struct {
	cluster *Cluster
	reply   string
}

func (e *elasticCall) Perform(r *http.Request) (_ *http.Response, err error) {
	request := Request{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.Query()}
	if r.Body != nil {
		if request.Body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	e.reply, err = e.cluster.Do(r.Context(), request)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func (c *Cluster) openElasticSnapshot(ctx context.Context, indices string, placement url.Values) (*Snapshot, error) {
	call := &elasticCall{cluster: c}
	open := esapi.OpenPointInTimeRequest{Index: []string{Path(indices)[1:]}, KeepAlive: snapshotKeepAlive}
	open.Preference, open.Routing = placement.Get("preference"), placement.Get("routing")
	if _, err := open.Do(ctx, call); err != nil {
		return nil, err
	}
	s := &Snapshot{cluster: c, id: gjson.Get(call.reply, "id").Str, Shards: int(gjson.Get(call.reply, "_shards.total").Int())}
	if s.Shards > 0 {
		return s, nil
	}
	// Older versions tell the number of shards only in a search.
	reply, err := c.Search(ctx, Search{In: s, Body: dsl.Object{"size": 0, "track_total_hits": false}})
	s.Shards = int(gjson.Get(reply, "_shards.total").Int())
	if err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

// IsElasticsearch reports what the cluster's last reply said of it.
func (c *Cluster) IsElasticsearch() bool { return c.isElasticsearch.Load() }
