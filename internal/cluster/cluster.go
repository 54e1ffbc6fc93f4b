// Package cluster talks to OpenSearch and Elasticsearch. It is the only importer
// of their client libraries, and hides how the two differ.
//
// Every request runs as the Caller in its context.
package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4"
)

// Options say how to reach one cluster.
type Options struct {
	Name string // empty for the upstream
	URL  string
}

// Cluster is one cluster. It is safe for concurrent use.
type Cluster struct {
	name   string
	client *opensearch.Client
	own    Caller
}

// New connects lazily, so the cluster need not be up yet.
func New(options Options) (*Cluster, error) {
	address, err := url.Parse(options.URL)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" {
		return nil, fmt.Errorf("a cluster's address must look like http://host:9200")
	}
	// The client library would lend these credentials to every caller who has none.
	own := &http.Request{Header: http.Header{}}
	if password, _ := address.User.Password(); address.User != nil {
		own.SetBasicAuth(address.User.Username(), password)
		address.User = nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // gzip costs more than it saves on a fast link
	transport.MaxIdleConnsPerHost, transport.MaxIdleConns = 256, 0
	client, err := opensearch.NewClient(opensearch.Config{
		Addresses:             []string{address.String()},
		Transport:             agentRestorer{transport},
		DisableRetry:          true, // a retry would double a write
		DiscoverNodesOnStart:  new(false),
		HealthCheckMaxRetries: -1,
	})
	if err != nil {
		return nil, fmt.Errorf("cluster client: %w", err)
	}
	return &Cluster{name: options.Name, client: client, own: Caller{Header: own.Header}}, nil
}

// Own is the user named in the cluster's URL, or else anonymous. It is for work
// that no caller asked for.
func (c *Cluster) Own() Caller { return c.own }

// Name is the cluster's configured name, empty for the upstream.
func (c *Cluster) Name() string { return c.name }

// RoundTrip sends a request as it is and streams the response. Only the path and
// query of its URL count.
func (c *Cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.client.Stream(stashAgent(r))
}

// Request is one API call that pplproxy makes itself.
type Request struct {
	Method string
	Path   string // build it with Path
	Query  url.Values
	Body   any // nil, []byte of JSON or NDJSON, or something to marshal
}

// Path joins segments, escaping each, so that a name cannot change the route.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		if strings.Trim(segment, ".") == "" {
			escaped = strings.ReplaceAll(segment, ".", "%2E")
		}
		path.WriteString("/" + escaped)
	}
	return path.String()
}

// Do sends a request as the caller and returns the whole reply. A status of 300
// or more is an *Error.
func (c *Cluster) Do(ctx context.Context, request Request) (string, error) {
	r, err := request.build(ctx)
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	done := measure(ctx)
	defer func() { done(reply.Len()) }()
	response, err := c.RoundTrip(r)
	if err != nil {
		return "", c.unreachable(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	reply.Grow(int(max(response.ContentLength, 0)))
	if _, err := io.Copy(&reply, response.Body); err != nil {
		return "", c.unreachable(ctx, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", errorFrom(response, reply.String())
	}
	return reply.String(), nil
}

func (request Request) build(ctx context.Context) (*http.Request, error) {
	body, isRaw := request.Body.([]byte)
	if !isRaw && request.Body != nil {
		var err error
		if body, err = json.Marshal(request.Body); err != nil {
			return nil, fmt.Errorf("encode request: %w", err)
		}
	}
	r, err := http.NewRequestWithContext(ctx, request.Method, request.Path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("build request: %w", err)
	}
	r.URL.RawQuery = request.placedQuery(ctx).Encode()
	for name, values := range CallerOf(ctx).Header {
		r.Header[name] = values
	}
	r.Header.Set("Content-Type", "application/json")
	return r, nil
}

// Set holds the configured clusters by name. The upstream's name is empty.
type Set map[string]*Cluster

// Upstream returns the default cluster.
func (s Set) Upstream() *Cluster { return s[""] }
