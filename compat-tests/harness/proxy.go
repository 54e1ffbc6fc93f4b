package harness

import (
	"net"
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
	Process *os.Process
	// Exited is closed when the process has ended.
	Exited <-chan struct{}
	// ConfigFile and LogFile are the paths of its config and of all that it printed.
	ConfigFile, LogFile string
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// StartProxy runs the binary before upstream until the test ends. config is the
// text of its YAML file.
func StartProxy(t testing.TB, upstream, config string, flags ...string) *Proxy {
	t.Helper()
	dir, address, exited := t.TempDir(), FreeAddress(t), make(chan struct{})
	p := &Proxy{
		Endpoint: Endpoint{URL: "http://" + address}, Exited: exited,
		ConfigFile: filepath.Join(dir, "config.yaml"), LogFile: filepath.Join(dir, "log"),
	}
	if err := os.WriteFile(p.ConfigFile, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(p.LogFile)
	if err != nil {
		t.Fatal(err)
	}
	args := append([]string{"serve", "--upstream", upstream, "--listen", address, "--config", p.ConfigFile}, flags...)
	command := exec.Command(Binary(t), args...)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p.Process = command.Process
	go func() {
		_, _ = command.Wait(), log.Close()
		close(exited)
	}()
	t.Cleanup(p.Kill)
	p.awaitListening(t)
	return p
}

func (p *Proxy) awaitListening(t testing.TB) {
	t.Helper()
	deadline := time.After(time.Minute)
	for {
		if _, err := p.Try(http.MethodGet, "/_pplproxy/health", nil); err == nil {
			return
		}
		select {
		case <-p.Exited:
			t.Fatalf("the proxy exited: %s", p.Log(t))
		case <-deadline:
			t.Fatalf("the proxy did not start: %s", p.Log(t))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Kill ends the process at once, as a crash would.
func (p *Proxy) Kill() {
	_ = p.Process.Kill()
	<-p.Exited
}

// Log returns all that the process has printed.
func (p *Proxy) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
