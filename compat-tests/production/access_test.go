package production

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"pplproxy/compat-tests/harness"
)

// checkSent holds that every request of a query and of a passthrough has a header's value.
func (r *relay) checkSent(t *testing.T, proxy harness.Endpoint, name, want string) {
	t.Helper()
	r.inject(nil)
	wantRows(t, r.ask(proxy, scan), scanned)
	proxy.Must(t, http.MethodGet, "/"+r.index+"/_count", nil)
	for _, c := range r.seen() {
		if got := c.Header.Get(name); got != want {
			t.Errorf("%s %s has %s %q, want %q", c.Method, c.URL.Path, name, got, want)
		}
	}
}

func TestWhoseCredentials(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	service := harness.Endpoint{}.As("robot", "s3cret").Header.Get("Authorization")
	for rule, want := range map[string][2]string{"caller": {"Bearer mine", ""}, "service": {service, service}, "none": {"", ""}} {
		proxy := harness.StartProxy(t, r.URL, cramped+"connection: {username: robot, password: s3cret, credentials: "+rule+"}")
		r.checkSent(t, proxy.With("Authorization", "Bearer mine"), "Authorization", want[0])
		r.checkSent(t, proxy.Anonymous(), "Authorization", want[1])
		signed := proxy.With("Authorization", "AWS4-HMAC-SHA256 Credential=x")
		if rule == "caller" {
			wantError(t, r.ask(signed, count), http.StatusForbidden, "SigV4")
			wantError(t, signed.Do(t, http.MethodGet, "/", nil), http.StatusForbidden, "SigV4")
		} else {
			r.checkSent(t, signed.With("Opendistro_security_impersonate_as", "admin"), "Opendistro_security_impersonate_as", "")
		}
	}
}

func TestTheGuardAgainstMaskingSparesPlainFields(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "cache.enabled: false")
	wantRows(t, r.ask(proxy.As("ann", "x"), "source=~ | stats count() by key | stats count()"), "[[20]]")
	if metric(t, proxy, `pplproxy_strategy_total{strategy="scan"}`) > 0 {
		t.Error("the query fell back to a scan")
	}
}

func TestIdentityHeaders(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	for trusted, want := range map[string]string{"10.0.0.0/8": "", "127.0.0.0/8": "ann"} {
		proxy := harness.StartProxy(t, r.URL, cramped+"identity_headers: x-user\ncredential_headers: x-token\ntrusted_proxies: "+trusted)
		for _, name := range []string{"x-proxy-user", "x-proxy-ext-team", "x-user"} {
			r.checkSent(t, proxy.With(name, "ann"), name, want)
		}
		r.checkSent(t, proxy.With("X-Token", "t"), "X-Token", "t")
		r.checkSent(t, proxy.With("X-Opaque-Id", "panel 7"), "X-Opaque-Id", "panel 7")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	authority := harness.NewCertificate(t, "authority", nil)
	server, client := harness.NewCertificate(t, "server", authority), harness.NewCertificate(t, "client", authority)
	r := unstartedRelay(t)
	r.TLS = authority.Trusted(server.Pair)
	r.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	r.Config.ErrorLog = log.New(io.Discard, "", 0) // failed handshakes are meant
	r.StartTLS()
	shows := fmt.Sprintf("connection.client_cert: %s\nconnection.client_key: %s\n", client.CertFile, client.KeyFile)
	trusts, forAll := "connection.ca_cert: "+authority.CertFile+"\n", "connection.client_cert_for_callers: true\n"
	wantError(t, r.ask(harness.StartProxy(t, r.URL, shows+forAll).Endpoint, count), http.StatusBadGateway, "unknown authority")
	wantError(t, r.ask(harness.StartProxy(t, r.URL, shows+trusts).Endpoint, count), http.StatusBadGateway, "cannot be reached")

	listens := fmt.Sprintf("tls: {cert: %s, key: %s, client_ca: %s}\n", server.CertFile, server.KeyFile, authority.CertFile)
	proxy := harness.StartProxy(t, r.URL, listens+shows+trusts+forAll)
	certified := proxy.Over(authority.Trusted(client.Pair))
	wantRows(t, r.ask(certified.As("ann", "x"), count), counted)
	wantError(t, r.ask(certified.Anonymous(), count), http.StatusForbidden, "client certificate")
	certified.Must(t, http.MethodGet, "/_pplproxy/health", nil)
	for _, config := range []*tls.Config{authority.Trusted(), authority.Trusted(harness.NewCertificate(t, "stranger", nil).Pair)} {
		if _, err := proxy.Over(config).As("ann", "x").Try(http.MethodGet, "/", nil); err == nil {
			t.Error("a caller without the right certificate got in")
		}
	}
	shared := harness.StartProxy(t, r.URL, listens+shows+trusts+"connection.credentials: service")
	wantRows(t, r.ask(shared.Over(authority.Trusted(client.Pair)), count), counted)
}

var awsKeys = aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "not-a-real-key"}

// hasValidSignature signs a request again from what arrived, as AWS does.
func hasValidSignature(c *call) bool {
	again, _ := http.NewRequest(c.Method, "http://"+c.Host+c.RequestURI, strings.NewReader(c.body))
	_, names, _ := strings.Cut(c.Header.Get("Authorization"), "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	for name := range strings.SplitSeq(names, ";") {
		if name != "host" && name != "content-length" {
			again.Header[name] = c.Header.Values(name)
		}
	}
	delete(again.Header, "x-amz-date")
	at, _ := time.Parse("20060102T150405Z", c.Header.Get("X-Amz-Date"))
	err := sigv4.NewSigner().SignHTTP(context.Background(), awsKeys, again, fmt.Sprintf("%x", sha256.Sum256([]byte(c.body))), "es", "eu-west-1", at)
	return err == nil && again.Header.Get("Authorization") == c.Header.Get("Authorization")
}

func TestSigV4(t *testing.T) {
	for name, text := range map[string]string{
		"AWS_ACCESS_KEY_ID": awsKeys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": awsKeys.SecretAccessKey, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, text)
	}
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, cramped+"connection: {credentials: service, aws_region: eu-west-1}")
	r.inject(func(c *call) bool { return !hasValidSignature(c) && c.refuse(http.StatusForbidden, "bad_signature") })
	signed := proxy.With("Authorization", "AWS4-HMAC-SHA256 Credential=x").With("X-Amz-Security-Token", "theirs")
	wantRows(t, r.ask(signed, strings.Replace(scan, "~", "~*", 1)), scanned)
	signed.Must(t, http.MethodPost, "/"+r.index+"/_doc?refresh=true", `{"n": 1}`)
	signed.Must(t, http.MethodGet, "/"+r.index+"/_search?q=key:k01%20OR%20n:2", nil)
	r.checkHandlesClosed(t)
}

func TestUserTextStaysText(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	proxy := harness.StartProxy(t, r.URL, "")
	for _, name := range []string{"~/_doc/1", "../_cluster/health", "..", "~?q=x", "~#", "%2F_nodes", "_nodes", "~\r\nX-Extra: 1"} {
		r.inject(nil)
		if reply := r.ask(proxy.Endpoint, "source=`"+name+"`"); reply.Status != http.StatusNotFound && reply.Status != http.StatusBadRequest {
			t.Errorf("%q: got %d %s", name, reply.Status, reply.Body)
		}
		for _, c := range r.seen() {
			if c.RequestURI == "/_cluster/state/version" || c.RequestURI == "/_plugins/_security/authinfo" {
				continue
			}
			if strings.Count(c.RequestURI, "/") != 2 && !strings.Contains(c.RequestURI, "/_datasources/") || strings.HasPrefix(c.RequestURI, "/_nodes") {
				t.Errorf("%q led to %s", name, c.RequestURI)
			}
		}
	}
	for _, text := range []string{`*`, `k0?`, `" OR key:* OR "`, `"}},{"match_all":{}}`, `" || true || "`, `/.*/`} {
		for _, condition := range []string{"key = '%s'", "concat(key, '') = '%s'", "like(key, '%s')"} {
			wantRows(t, r.ask(proxy.Endpoint, "source=~ | where "+fmt.Sprintf(condition, text)+" | stats count()"), "[[0]]")
		}
	}
	reply := r.ask(proxy.Endpoint, "source=~ | fields `a\r\nX-Extra: 1`", "unmapped_fields=load")
	if reply.Header.Get("X-Extra") != "" || !strings.Contains(fmt.Sprint(reply.Header["Warning"]), `\r\nX-Extra`) {
		t.Errorf("got %v %s", reply.Header, reply.Body)
	}
}
