package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/opensearch-project/opensearch-go/v4"
)

const (
	checkInterval = 2 * time.Second
	checkTimeout  = 5 * time.Second
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func openSearchLibrary(address *url.URL, transport http.RoundTripper) (http.RoundTripper, error) {
	// The library polls the node's statistics until this ends, which a secured cluster
	// would log as failed logins.
	background, end := context.WithCancel(context.Background())
	end()
	client, err := opensearch.NewClient(opensearch.Config{
		Context:               background,
		Addresses:             []string{address.String()},
		Transport:             transport,
		DisableRetry:          true, // a retry would double a write
		DiscoverNodesOnStart:  new(false),
		HealthCheckMaxRetries: -1,
	})
	if err != nil {
		return nil, fmt.Errorf("cluster client: %w", err)
	}
	return roundTripFunc(client.Stream), nil
}

// parseAddresses splits a list of URLs. It takes their user out, since a client
// library would lend it to every caller who has none.
func parseAddresses(list string) (addresses []*url.URL, user *url.Userinfo, err error) {
	for _, text := range splitBeforeSchemes(list) {
		address, err := url.Parse(text)
		if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" || strings.Contains(address.Host, ",") {
			// The text may hold a password, so it is not shown.
			return nil, nil, errors.New("a cluster's address must look like http://host:9200")
		}
		if address.User != nil {
			user, address.User = address.User, nil
		}
		addresses = append(addresses, address)
	}
	return addresses, user, nil
}

// splitBeforeSchemes leaves alone a comma in a password.
func splitBeforeSchemes(list string) (texts []string) {
	for part := range strings.SplitSeq(strings.TrimRight(list, ", "), ",") {
		if len(texts) == 0 || strings.Contains(part, "://") {
			texts = append(texts, strings.TrimSpace(part))
		} else {
			texts[len(texts)-1] += "," + part
		}
	}
	return texts
}

// node is one address of a cluster.
type node struct {
	host             string
	callers, service http.RoundTripper
	down             atomic.Bool
	nextCheck        atomic.Int64 // in Unix nanoseconds
}

// pick takes the healthy nodes in turn, or all of them if none is healthy.
func (c *Cluster) pick() *node {
	if len(c.nodes) == 1 {
		return c.nodes[0]
	}
	healthy := make([]*node, 0, len(c.nodes))
	for _, n := range c.nodes {
		n.checkIfDue()
		if !n.down.Load() {
			healthy = append(healthy, n)
		}
	}
	if len(healthy) == 0 {
		healthy = c.nodes
	}
	return healthy[c.turn.Add(1)%uint64(len(healthy))]
}

// NodesDown counts the addresses that are out of use.
func (c *Cluster) NodesDown() (count int64) {
	for _, n := range c.nodes {
		if n.down.Load() {
			count++
		}
	}
	return count
}

// checkIfDue lets traffic drive the health checks, so an idle proxy sends none.
func (n *node) checkIfDue() {
	now, due := time.Now(), n.nextCheck.Load()
	if now.UnixNano() < due || !n.nextCheck.CompareAndSwap(due, now.Add(checkInterval+checkTimeout).UnixNano()) {
		return
	}
	go func() {
		n.note(n.check())
		n.nextCheck.Store(time.Now().Add(checkInterval).UnixNano())
	}()
}

// check counts a refusal as health: the node is there to refuse.
func (n *node) check() error {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil) // the arguments are valid
	response, err := n.service.RoundTrip(r)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusInternalServerError {
		return errors.New(response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// note records a failure of the node, or with nil its health.
func (n *node) note(failure error) {
	switch wasDown := n.down.Swap(failure != nil); {
	case failure != nil && !wasDown:
		slog.Warn("node is down", "node", n.host, "error", failure.Error())
	case failure == nil && wasDown:
		slog.Info("node is back", "node", n.host)
	}
}
