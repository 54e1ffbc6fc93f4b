package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/opensearch-project/opensearch-go/v4/signer"
	"github.com/opensearch-project/opensearch-go/v4/signer/awsv2"
)

// Connection is one cluster's TLS and credentials, as the config file gives them.
// Its zero value forwards the caller's credentials and trusts the system's authorities.
type Connection struct {
	Credentials string `yaml:"credentials" default:"caller" help:"whose credentials a caller's request carries: caller, service (the identity below, for everyone) or none"`

	Username     string `yaml:"username" help:"user of the service identity, which also does the proxy's background work"`
	Password     string `yaml:"password" help:"password of the service identity"`
	PasswordFile string `yaml:"password_file" help:"file that holds that password"`
	AWSRegion    string `yaml:"aws_region" help:"sign the service identity's requests with SigV4 for this region"`
	AWSService   string `yaml:"aws_service" default:"es" help:"service name in that signature: es or aoss"`

	CACert               string `yaml:"ca_cert" help:"PEM file of the authorities that may sign the cluster's certificates; empty for the system's"`
	InsecureSkipVerify   bool   `yaml:"insecure_skip_verify" help:"accept any certificate from the cluster; for trials only"`
	ClientCert           string `yaml:"client_cert" help:"PEM certificate that the service identity shows the cluster"`
	ClientKey            string `yaml:"client_key" help:"PEM key of that certificate"`
	ClientCertForCallers bool   `yaml:"client_cert_for_callers" help:"show it on callers' requests too; only for a cluster that demands a certificate but takes no user from it"`
}

// The values of Connection.Credentials.
const (
	AsCaller  = "caller"
	AsService = "service"
	AsNobody  = "none"
)

const dialTimeout = 5 * time.Second

// transports returns what carries callers' requests, and the service identity's.
// user is the one in the cluster's URL, if any.
func (c Connection) transports(user *url.Userinfo) (callers, service http.RoundTripper, err error) {
	if !slices.Contains([]string{"", AsCaller, AsService, AsNobody}, c.Credentials) {
		return nil, nil, fmt.Errorf("credentials must be caller, service or none, not %q", c.Credentials)
	}
	anonymous := &tls.Config{InsecureSkipVerify: c.InsecureSkipVerify}
	if anonymous.RootCAs, err = ReadAuthorities(c.CACert); err != nil {
		return nil, nil, fmt.Errorf("ca_cert: %w", err)
	}
	certified := anonymous.Clone()
	if c.ClientCert != "" || c.ClientKey != "" {
		certificate, err := tls.LoadX509KeyPair(c.ClientCert, c.ClientKey)
		if err != nil {
			return nil, nil, fmt.Errorf("client_cert and client_key: %w", err)
		}
		certified.Certificates = []tls.Certificate{certificate}
	}
	identity := &serviceTransport{RoundTripper: newTransport(certified)}
	if identity.user, err = c.user(user); err != nil {
		return nil, nil, err
	}
	if identity.signer, err = c.signer(); err != nil {
		return nil, nil, err
	}
	switch {
	case identity.user != nil && identity.signer != nil:
		return nil, nil, errors.New("the service identity has both a username and an aws_region; keep one")
	case c.Credentials == AsService && identity.user == nil && identity.signer == nil && c.ClientCert == "":
		return nil, nil, errors.New("credentials: service needs a username, an aws_region or a client_cert")
	case c.ClientCertForCallers:
		return identity.RoundTripper, identity, nil
	}
	// A cluster that takes users from certificates would lend this one to any caller.
	return newTransport(anonymous), identity, nil
}

func newTransport(config *tls.Config) http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.TLSClientConfig = config
	transport.DisableCompression = true // gzip costs more than it saves on a fast link
	transport.MaxIdleConnsPerHost, transport.MaxIdleConns = 256, 0
	return &longHeaderGuard{RoundTripper: transport}
}

// ReadAuthorities reads a PEM file of certificates. For no path it returns nil.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

func (c Connection) user(inURL *url.Userinfo) (*url.Userinfo, error) {
	switch {
	case c.Username == "" && c.Password+c.PasswordFile != "":
		return nil, errors.New("there is a password but no username")
	case c.Username == "":
		return inURL, nil
	case c.PasswordFile == "":
		return url.UserPassword(c.Username, c.Password), nil
	}
	data, err := os.ReadFile(c.PasswordFile)
	if err != nil {
		return nil, fmt.Errorf("password_file: %w", err)
	}
	return url.UserPassword(c.Username, strings.TrimRight(string(data), "\r\n")), nil
}

// signer finds keys as AWS's own tools do.
func (c Connection) signer() (signer.Signer, error) {
	if c.AWSRegion == "" {
		return nil, nil
	}
	config, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(c.AWSRegion))
	if err != nil {
		return nil, fmt.Errorf("AWS credentials: %w", err)
	}
	return awsv2.NewSignerWithService(config, cmp.Or(c.AWSService, "es"))
}

// serviceTransport adds the service identity below the client library, where a
// request has the form that a signature must cover.
type serviceTransport struct {
	http.RoundTripper
	user   *url.Userinfo
	signer signer.Signer
}

func (t *serviceTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	password, _ := t.user.Password()
	if t.user != nil {
		r.SetBasicAuth(t.user.Username(), password)
	}
	if t.signer != nil {
		if r.Body == http.NoBody {
			r.Body = nil // or the signer would make it a chunked one
		}
		if err := t.sign(r); err != nil {
			return nil, fmt.Errorf("sign the request: %w", err)
		}
	}
	return t.RoundTripper.RoundTrip(r)
}

// sign covers only the headers that AWS asks for. Its load balancers alter others,
// such as X-Forwarded-For, before the signature is checked.
func (t *serviceTransport) sign(r *http.Request) error {
	all := r.Header
	r.Header = headersOf(r, []string{"Content-Type"})
	err := t.signer.SignRequest(r)
	maps.Copy(all, r.Header)
	r.Header = all
	return err
}
