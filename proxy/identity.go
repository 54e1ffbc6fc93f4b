package proxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// Access says which parts of a request tell who it is from.
type Access struct {
	// CredentialHeaders are verified by the cluster, beside the usual ones.
	CredentialHeaders []string
	// IdentityHeaders are believed by the cluster, beside the security plugin's defaults.
	IdentityHeaders []string
	// Trusted are the senders who may set identity headers.
	Trusted []netip.Prefix
}

func (a Access) isIdentityHeader(name string) bool {
	return name == "X-Proxy-User" || name == "X-Proxy-Roles" || strings.HasPrefix(name, "X-Proxy-Ext-") ||
		slices.ContainsFunc(a.IdentityHeaders, func(listed string) bool { return strings.EqualFold(listed, name) })
}

// identify drops the identity headers that r's sender may not set, and returns its caller.
func (a Access) identify(r *http.Request) cluster.Caller {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	sender := address.Addr().Unmap().WithZone("")
	trusted := slices.ContainsFunc(a.Trusted, func(p netip.Prefix) bool { return p.Contains(sender) })
	names := slices.Clip(a.CredentialHeaders)
	for name := range r.Header {
		if a.isIdentityHeader(name) && trusted {
			names = append(names, name)
		} else if a.isIdentityHeader(name) {
			delete(r.Header, name)
		}
	}
	caller := cluster.CallerFrom(r, names...)
	if chain := forwardedFor(r); trusted && chain != "" {
		// The cluster believes identity headers only with this, and may map roles by it.
		caller.Header.Set("X-Forwarded-For", chain)
	}
	return caller
}

// checkForwardable refuses credentials that end at the proxy. Dropping them would
// run the request as someone else.
func checkForwardable(r *http.Request, caller cluster.Caller) error {
	const otherwise = "or have the operator set connection.credentials to service"
	if strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") || strings.Contains(r.URL.RawQuery, "X-Amz-Signature=") {
		return diag.New(diag.Denied, "a SigV4 signature holds for one request to one host, so pplproxy cannot pass it on").
			Hint("use basic authentication or a token, %s", otherwise)
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 && !caller.HasCredentials() {
		return diag.New(diag.Denied, "a client certificate ends at pplproxy, which cannot pass it on to the cluster").
			Hint("add basic authentication or a token, %s", otherwise)
	}
	return nil
}
