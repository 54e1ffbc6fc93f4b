// Package cluster talks to OpenSearch and Elasticsearch. It is the only importer
// of their client libraries, and hides how the two differ.
//
// Every request runs as the Caller in its context.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/tidwall/gjson"

	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
)

// Options say how to reach one cluster.
type Options struct {
	Name string // empty for the upstream
	URL  string // of one node, or of several with commas between
	Connection
	// Transport, if set, takes every request in place of the nodes at URL.
	Transport http.RoundTripper
}

// Cluster is one cluster. It is safe for concurrent use.
type Cluster struct {
	name         string
	credentials  string
	nodes        []*node
	turn         atomic.Uint64
	handles      *handles
	compilations compilations
	signedIn     *expirable.LRU[string, bool]

	isElasticsearch atomic.Bool
	// refusedPrimariesAt is when the cluster last proved too old to be asked for primaries, in Unix nanoseconds.
	refusedPrimariesAt atomic.Int64
	// quickest is about the least time that a request lately took.
	quickest atomic.Int64
}

// New connects lazily, so the cluster need not be up yet.
func New(options Options) (*Cluster, error) {
	c := &Cluster{name: options.Name, credentials: cmp.Or(options.Credentials, AsCaller), handles: newHandles()}
	c.signedIn = newSignedIn()
	c.compilations.known = expirable.NewLRU[[sha256.Size]byte, bool](keptScripts, nil, 0)
	if options.Transport != nil {
		c.nodes = []*node{{callers: options.Transport, service: options.Transport}}
		return c, nil
	}
	addresses, user, err := parseAddresses(options.URL)
	if err != nil {
		return nil, err
	}
	callers, service, err := options.transports(user)
	if err != nil {
		return nil, fmt.Errorf("connection to %s: %w", cmp.Or(options.Name, "the upstream"), err)
	}
	for _, address := range addresses {
		n := &node{host: address.Host}
		if n.callers, err = c.library(address, agentRestorer{callers}); err != nil {
			return nil, err
		}
		if n.service, err = c.library(address, agentRestorer{service}); err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, n)
	}
	return c, nil
}

// Name is the cluster's configured name, empty for the upstream.
func (c *Cluster) Name() string { return c.name }

// IsDistant reports whether a round trip takes so long that a query should rather do more work than wait for another.
func (c *Cluster) IsDistant() bool { return c.RoundTripTime() >= 10*time.Millisecond }

// RoundTripTime is about what the least request costs.
func (c *Cluster) RoundTripTime() time.Duration { return time.Duration(c.quickest.Load()) }

// Request is one API call that pplproxy makes itself.
type Request struct {
	Method string
	Path   string // build it with Path
	Query  url.Values
	Body   any // nil, []byte of JSON or NDJSON, or something to marshal
	// Consume, if set, reads a successful reply as it arrives, and Do returns none.
	Consume func(io.Reader) error
	// AsSent, if set, gets a reply from which comments were removed, as it was before.
	AsSent *string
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
// or more is an *Error. A read is repeated while the cluster is busy or out of reach.
func (c *Cluster) Do(ctx context.Context, request Request) (string, error) {
	for attempt := 1; ; attempt++ {
		reply, err := c.attempt(ctx, request)
		if err == nil || !isTransient(err) || !rest.ParseTarget(request.Method, request.Path).Repeatable() {
			return reply, err
		}
		if !backOff(ctx, attempt) {
			return "", cmp.Or(context.Cause(ctx), err)
		}
	}
}

// exchange calls answered once the cluster has taken the caller's credentials.
func (c *Cluster) exchange(ctx context.Context, request Request, answered func()) (_ string, err error) {
	r, err := request.build(ctx)
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	var streamed int64
	measured, traced := measure(ctx), c.startSpan(r)
	defer func() {
		measured(reply.Len() + int(streamed))
		traced(reply.Len()+int(streamed), err)
	}()
	sent := time.Now()
	response, err := c.deliver(r)
	if err != nil {
		return "", c.unreachable(ctx, err)
	}
	took, quickest := int64(time.Since(sent)), c.quickest.Load()
	c.quickest.Store(min(took, cmp.Or(quickest+quickest/64, took)))
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusUnauthorized {
		answered()
	}
	if request.Consume != nil && response.StatusCode < http.StatusMultipleChoices {
		body := &io.LimitedReader{R: response.Body, N: math.MaxInt64}
		if err = request.Consume(body); err != nil {
			err = c.unreachable(ctx, err)
		}
		_, _ = io.Copy(io.Discard, body) // so that the connection is used again
		streamed = math.MaxInt64 - body.N
		return "", err
	}
	reply.Grow(int(max(response.ContentLength, 0)))
	if _, err := io.Copy(&reply, response.Body); err != nil {
		return "", c.unreachable(ctx, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", c.errorFrom(response, reply.String())
	}
	// gjson reads a reply that is cut short without complaint. Searches check their own.
	isJSON := strings.Contains(response.Header.Get("Content-Type"), "json") && r.Method != http.MethodHead
	if !isJSON {
		return reply.String(), nil
	}
	text := jsondoc.ReplyWithoutComments(reply.String())
	if request.AsSent != nil && len(text) != reply.Len() {
		*request.AsSent = reply.String()
	}
	if !strings.HasSuffix(request.Path, "/_search") && !gjson.Valid(text) {
		return "", c.unreachable(ctx, errCutReply)
	}
	return text, nil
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
	r.URL.RawQuery = request.Query.Encode()
	maps.Copy(r.Header, CallerOf(ctx).Header)
	maps.Copy(r.Header, labelsOf(ctx))
	r.Header.Set("Content-Type", "application/json")
	return r, nil
}

// Set holds the configured clusters by name. The upstream's name is empty.
type Set map[string]*Cluster

// Upstream returns the default cluster.
func (s Set) Upstream() *Cluster { return s[""] }
