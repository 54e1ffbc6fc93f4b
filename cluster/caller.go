package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Caller is who a request is made for.
type Caller struct {
	// Header holds exactly what tells the cluster who is asking.
	Header http.Header
	// isService marks the proxy itself, whom each cluster knows by its service identity.
	isService bool
	// trials has a *trial for each cluster that one incoming request has used.
	trials *sync.Map
	// renewal is set for the caller of an incoming request.
	renewal *renewal
}

// keySecret lives only in this process, so a key gives away nothing of the credentials in it.
var keySecret = []byte(rand.Text())

// Key tells callers apart by all that the cluster gets of their identity.
func (c Caller) Key() string {
	mac := hmac.New(sha256.New, keySecret)
	_, _ = fmt.Fprintf(mac, "%q", c.Header) // a hash takes any write
	return string(mac.Sum(nil))
}

// credentialHeaders are those that the cluster checks itself, so anyone may send them.
var credentialHeaders = []string{
	"Authorization", "Cookie", "Opendistro_security_impersonate_as", "Securitytenant", "Security_tenant",
	"Es-Security-Runas-User", "Es-Secondary-Authorization",
}

// CallerFrom takes the identity from an incoming request: the usual headers, and more.
func CallerFrom(r *http.Request, more ...string) Caller {
	return Caller{Header: headersOf(r, slices.Concat(credentialHeaders, more)), trials: &sync.Map{}, renewal: &renewal{}}
}

func headersOf(r *http.Request, names []string) http.Header {
	header := http.Header{}
	for _, name := range names {
		if values := r.Header.Values(name); len(values) > 0 {
			header[http.CanonicalHeaderKey(name)] = values
		}
	}
	return header
}

// HasCredentials reports whether the caller has sent more than a choice of tenant.
func (c Caller) HasCredentials() bool {
	for name := range c.Header {
		if !strings.HasSuffix(name, "tenant") && name != "X-Forwarded-For" {
			return true
		}
	}
	return false
}

// Service returns the caller for work that no one asked for. On each cluster it has
// that cluster's service identity, or else is anonymous.
func Service() Caller {
	// The header is never sent. It sets this caller apart wherever Header is a key.
	return Caller{Header: http.Header{"X-Pplproxy-Service": {"true"}}, isService: true}
}

// ForwardsCredentials reports whether the cluster gets its callers' own credentials.
func (c *Cluster) ForwardsCredentials() bool { return c.credentials == AsCaller }

// KnowsUser reports whether the context's requests carry credentials, so that rules
// of access may apply to them.
func (c *Cluster) KnowsUser(ctx context.Context) bool {
	return c.credentials == AsService || (c.ForwardsCredentials() && CallerOf(ctx).HasCredentials())
}

// authorize applies the cluster's credential rule to r, and returns its way to n.
func (c *Cluster) authorize(r *http.Request, n *node) http.RoundTripper {
	caller := CallerOf(r.Context())
	if c.ForwardsCredentials() && !caller.isService {
		return n.callers
	}
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool {
		return caller.Header[name] != nil || slices.Contains(credentialHeaders, name) || strings.HasPrefix(name, "X-Amz-")
	})
	if c.credentials == AsService || caller.isService {
		return n.service
	}
	return n.callers
}

type callerKey struct{}

// WithCaller returns a context whose requests run as caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the context's caller, who is anonymous if none was set.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
