package harness

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Binary returns the pplproxy binary that `make test` built.
func Binary(t testing.TB) string {
	t.Helper()
	binary := os.Getenv("PPLPROXY_TEST_BINARY")
	if binary == "" {
		t.Fatal("PPLPROXY_TEST_BINARY is not set; run `make test`, which builds it")
	}
	return binary
}

// Proxy is a running `pplproxy serve`.
type Proxy struct {
	Endpoint
	*process
	ConfigFile string
}

// StartProxy runs the binary before upstream until the test ends. config is the
// text of its YAML file. Its requests are those of a user: signed in, with the cache on.
func StartProxy(t testing.TB, upstream, config string, flags ...string) *Proxy {
	t.Helper()
	if nodes := os.Getenv(ClusterVariable); nodes != "" && upstream == Node(t).URL {
		upstream = nodes
	}
	address, configFile := FreeAddress(t), filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	args := append([]string{"serve", "--upstream", upstream, "--listen", address, "--config", configFile}, flags...)
	p := &Proxy{Endpoint{URL: "http://" + address}.As("tester", "tester"), startProcess(t, exec.Command(Binary(t), args...)), configFile}
	p.await(t, time.Minute, 10*time.Millisecond, func() bool {
		_, err := p.Try(http.MethodGet, "/_pplproxy/health", nil)
		return err == nil
	})
	return p
}
