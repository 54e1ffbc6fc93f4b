package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"

	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/proxy"
)

func wireAccess(_ context.Context, a *app) error {
	c := a.config.Access
	a.server.Access = proxy.Access{CredentialHeaders: c.CredentialHeaders, IdentityHeaders: c.IdentityHeaders}
	for _, text := range c.TrustedProxies {
		trusted, err := netip.ParsePrefix(strings.TrimSpace(text))
		if address, notOne := netip.ParseAddr(strings.TrimSpace(text)); notOne == nil {
			trusted, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return fmt.Errorf("trusted_proxies: %q is neither an address nor a range such as 10.0.0.0/24", text)
		}
		a.server.Access.Trusted = append(a.server.Access.Trusted, trusted)
	}
	return nil
}

func listen(c *config.Config) (net.Listener, error) {
	secure, err := listenerTLS(c.Access.TLS)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	isOpen := !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && c.Access.TLS.ClientCA == ""
	if isOpen && c.Access.Connection.Credentials == cluster.AsService {
		slog.Warn("anyone who can reach this address acts as the service identity", "address", c.Listen)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return listener, nil
}

// listenerTLS returns nil for plain HTTP.
func listenerTLS(c config.ListenerTLS) (*tls.Config, error) {
	if c == (config.ListenerTLS{}) {
		return nil, nil
	}
	if c.Cert == "" || c.Key == "" {
		return nil, errors.New("HTTPS needs both tls.cert and tls.key")
	}
	certificate, err := tls.LoadX509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
	}
	// A certificate is always asked for, so that a caller who relies on one can be told why it fails.
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert}
	if secure.ClientCAs, err = cluster.ReadAuthorities(c.ClientCA); err != nil {
		return nil, fmt.Errorf("tls.client_ca: %w", err)
	}
	if secure.ClientCAs != nil {
		secure.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return secure, nil
}
