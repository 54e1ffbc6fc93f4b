package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/jobs"
)

const (
	// nodePath tells a proxy's name, which is no secret and changes with each start.
	nodePath = "/_pplproxy/node"
	// fromPeer marks a request that must not be passed on again. It grants nothing.
	fromPeer = "X-Pplproxy-From-Peer"
	// peerTime is how long a peer may take to connect, or to tell its name.
	peerTime = 10 * time.Second
)

// Peers are the proxies behind one load balancer. Only their configured addresses are ever used:
// an id names a proxy, and that name is looked for among them.
type Peers struct {
	listed []listedPeer
	// owners has the peers that were found, by their names.
	owners *lru.Cache[string, peer]
}

type listedPeer struct {
	url       *url.URL
	transport http.RoundTripper
}

// peer is one of the addresses of a listed one.
type peer struct {
	listedPeer
	address string
}

// NewPeers takes URLs such as http://proxy-1:9201, and returns nil for none.
func NewPeers(urls []string, secure *tls.Config) (*Peers, error) {
	if len(urls) == 0 {
		return nil, nil
	}
	const remembered = 1024
	owners, _ := lru.New[string, peer](remembered) // the size is valid
	p := &Peers{owners: owners}
	for _, text := range urls {
		parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
		if err != nil || !slices.Contains([]string{"http", "https"}, parsed.Scheme) || parsed.Hostname() == "" ||
			*parsed != (url.URL{Scheme: parsed.Scheme, Host: parsed.Host}) {
			return nil, errors.New("peers: each must look like http://proxy-1:9201, with no user and no path")
		}
		named := secure.Clone()
		named.ServerName = parsed.Hostname()
		p.listed = append(p.listed, listedPeer{parsed, &http.Transport{
			DialContext: (&net.Dialer{Timeout: peerTime}).DialContext, TLSHandshakeTimeout: peerTime, TLSClientConfig: named,
			IdleConnTimeout: time.Minute, DisableCompression: true,
		}})
	}
	return p, nil
}

func (p peer) send(r *http.Request) (*http.Response, error) {
	r.URL.Scheme = p.url.Scheme
	r.URL.Host = p.address
	r.Host = p.url.Host
	r.Header.Set(fromPeer, "true")
	return p.transport.RoundTrip(r)
}

func (p peer) name(ctx context.Context) (string, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, nodePath, nil)
	if err != nil {
		return "", err
	}
	response, err := p.send(r)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	return gjson.GetBytes(body, "node").Str, err
}

// addresses looks up the peer's host name anew, since proxies come and go under it.
func (l listedPeer) addresses(ctx context.Context) (all []peer, err error) {
	hosts, err := net.DefaultResolver.LookupHost(ctx, l.url.Hostname())
	port := cmp.Or(l.url.Port(), map[string]string{"http": "80", "https": "443"}[l.url.Scheme])
	for _, host := range hosts {
		all = append(all, peer{l, net.JoinHostPort(host, port)})
	}
	return all, err
}

// isAbsent reports whether an error shows that no proxy runs at an address, so that it has no jobs.
func isAbsent(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial" && !failure.Timeout()
}

// ask returns the peers that answer, by their names, and an error if one that may be running does not.
// It waits for no others once the wanted one, if any, has answered.
func (p *Peers) ask(ctx context.Context, wanted string) (found map[string]peer, failure error) {
	ctx, cancel := context.WithTimeout(ctx, peerTime)
	defer cancel()
	found = map[string]peer{}
	var asking sync.WaitGroup
	var noting sync.Mutex
	note := func(one peer, name string, err error) {
		noting.Lock()
		defer noting.Unlock()
		if name != "" {
			found[name] = one
		} else if err != nil && !isAbsent(err) {
			failure = err
		}
		if name != "" && name == wanted {
			cancel()
		}
	}
	for _, listed := range p.listed {
		asking.Go(func() {
			all, err := listed.addresses(ctx)
			note(peer{}, "", err)
			for _, one := range all {
				asking.Go(func() {
					name, err := one.name(ctx)
					note(one, name, err)
				})
			}
		})
	}
	asking.Wait()
	return found, failure
}

// sendTo gives a caller's request to the proxy of some name. The response is nil if there is none.
func (p *Peers) sendTo(name string, r *http.Request, body []byte) (*http.Response, error) {
	if owner, known := p.owners.Get(name); known {
		if response, err := owner.send(forPeer(r, body)); err == nil {
			return response, nil
		}
		p.owners.Remove(name)
	}
	found, err := p.ask(r.Context(), name)
	owner, known := found[name]
	if !known {
		return nil, err
	}
	p.owners.Add(name, owner)
	return owner.send(forPeer(r, body))
}

// forPeer returns a request that is the same caller's, with a body that is not compressed.
func forPeer(r *http.Request, body []byte) *http.Request {
	out := &http.Request{
		Method: r.Method, URL: &url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}, Header: http.Header{},
	}
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
		out.ContentLength = int64(len(body))
	}
	for _, name := range []string{"Accept", "Accept-Encoding", "Content-Type", "User-Agent", "X-Opaque-Id", "Traceparent", "Tracestate"} {
		if values := r.Header.Values(name); len(values) > 0 {
			out.Header[name] = values
		}
	}
	maps.Copy(out.Header, cluster.CallerOf(r.Context()).Header)
	return out.WithContext(r.Context())
}

func (s *Server) mayAskPeers(r *http.Request) bool {
	return s.Peers != nil && r.Header.Get(fromPeer) == ""
}

// forwardToOwner gives a request about a job to the peer that has it, and reports whether it has been answered.
func (s *Server) forwardToOwner(w http.ResponseWriter, r *http.Request, id string, body []byte) bool {
	return s.forwardToNode(w, r, jobs.NodeOf(id), body)
}

func (s *Server) forwardToNode(w http.ResponseWriter, r *http.Request, name string, body []byte) bool {
	if name == "" || name == s.Jobs.Node() || !s.mayAskPeers(r) {
		return false
	}
	response, err := s.Peers.sendTo(name, r, body)
	if err != nil {
		WriteError(w, peerFailure(err))
	} else if response != nil {
		defer func() { _ = response.Body.Close() }()
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		if _, err := io.Copy(w, response.Body); err != nil {
			panic(http.ErrAbortHandler) // so that what was sent does not pass for all
		}
	}
	return err != nil || response != nil
}

func peerFailure(err error) error {
	return diag.New(diag.Unavailable, "a proxy among the peers cannot be reached: %v", err).Hint("try again shortly")
}

// askPeers gives a caller's request to every other proxy, and returns the JSON of those that answer with 200.
func (s *Server) askPeers(r *http.Request) (bodies [][]byte, failure error) {
	if !s.mayAskPeers(r) {
		return nil, nil
	}
	found, failure := s.Peers.ask(r.Context(), "")
	var answers []func() ([]byte, error)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if name != s.Jobs.Node() {
			answers = append(answers, catalog.Beside(func() ([]byte, error) { return found[name].bodyFor(r) }))
		}
	}
	for _, answer := range answers {
		if body, err := answer(); err != nil {
			failure = err
		} else {
			bodies = append(bodies, body)
		}
	}
	return bodies, failure
}

func (p peer) bodyFor(r *http.Request) ([]byte, error) {
	out := forPeer(r, nil)
	out.Header.Del("Accept-Encoding")
	out.Header.Del("Accept")
	response, err := p.send(out)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers with HTTP %d", p.address, response.StatusCode)
	}
	return io.ReadAll(response.Body)
}
