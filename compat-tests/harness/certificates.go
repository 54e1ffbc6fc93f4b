package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Certificate is a key pair for loopback, good for a server, a client or an authority.
type Certificate struct {
	Pair              tls.Certificate
	CertPEM, KeyPEM   []byte
	CertFile, KeyFile string
}

// NewCertificate returns one that authority has signed, or with nil a new authority.
func NewCertificate(t testing.TB, name string, authority *Certificate) *Certificate {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: authority == nil, BasicConstraintsValid: true,
	}
	parent, signer := template, any(key)
	if authority != nil {
		parent, signer = authority.Pair.Leaf, authority.Pair.PrivateKey
	} else {
		template.KeyUsage = x509.KeyUsageCertSign
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	dir := t.TempDir()
	c := &Certificate{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), CertFile: filepath.Join(dir, "cert.pem"),
		KeyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), KeyFile: filepath.Join(dir, "key.pem"),
	}
	check(os.WriteFile(c.CertFile, c.CertPEM, 0o600))
	check(os.WriteFile(c.KeyFile, c.KeyPEM, 0o600))
	c.Pair, err = tls.X509KeyPair(c.CertPEM, c.KeyPEM)
	check(err)
	return c
}

// Trusted returns a config that trusts this authority, and shows own if it is given.
func (c *Certificate) Trusted(own ...tls.Certificate) *tls.Config {
	pool := x509.NewCertPool()
	pool.AddCert(c.Pair.Leaf)
	return &tls.Config{RootCAs: pool, ClientCAs: pool, Certificates: own}
}

// Over returns the endpoint as reached with TLS.
func (e Endpoint) Over(config *tls.Config) Endpoint {
	_, address, _ := strings.Cut(e.URL, "://")
	e.URL, e.Client = "https://"+address, &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
	return e
}

// As returns the endpoint with basic credentials.
func (e Endpoint) As(user, password string) Endpoint {
	return e.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}
