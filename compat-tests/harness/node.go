package harness

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// NodeOptions describe a node of a test's own. scripts/node.sh has the details.
type NodeOptions struct {
	Version  string   // empty for the version under test
	Heap     string   // empty for 1g, as shipped
	Settings []string // each SETTING=VALUE
	Plugins  []string // paths of zips
	// ConfigFiles are written into the node's config folder, by relative path.
	ConfigFiles map[string][]byte
	// TLS, if set, is how the node's HTTP port is reached.
	TLS *tls.Config
}

// OwnNode is a node that a test started.
type OwnNode struct {
	Endpoint
	*process
	command *exec.Cmd
	owner   testing.TB
}

// Root returns the repository's top folder.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the working folder: %v", err)
	return ""
}

// StartNode runs a node until the test ends. It takes some fifteen seconds, so
// use Node unless the test needs other settings or stops the node.
func StartNode(t testing.TB, options NodeOptions) *OwnNode {
	t.Helper()
	node := LaunchNode(t, options)
	node.Await(t)
	return node
}

// LaunchNode is StartNode without the wait, for nodes that must start together.
func LaunchNode(t testing.TB, options NodeOptions) *OwnNode {
	t.Helper()
	// Not t.TempDir, whose parent a node that runs as nobody cannot enter.
	dir, err := os.MkdirTemp("", "pplproxy-node-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for name, content := range options.ConfigFiles {
		path := filepath.Join(dir, "config", name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	address := FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	command := exec.Command(filepath.Join(Root(t), "scripts", "node.sh"), append([]string{dir, port}, options.Settings...)...)
	command.Env = append(os.Environ(),
		"OPENSEARCH_VERSION="+cmp.Or(options.Version, os.Getenv("OPENSEARCH_VERSION")),
		"OPENSEARCH_HEAP="+cmp.Or(options.Heap, "1g"),
		"OPENSEARCH_PLUGINS="+strings.Join(options.Plugins, " "),
	)
	if _, isTimed := t.(*testing.B); !isTimed {
		command.Env = append(command.Env, "OPENSEARCH_JAVA_OPTS=-XX:TieredStopAtLevel=1") // halves the start of a short-lived node
	}
	node := &OwnNode{Endpoint: Endpoint{URL: "http://" + address}, process: startProcess(t, command), command: command, owner: t}
	if options.TLS != nil {
		node.URL, node.Client = "https://"+address, &http.Client{Transport: &http.Transport{TLSClientConfig: options.TLS}}
	}
	return node
}

// Await returns when the node has a cluster manager, or asks for credentials.
func (n *OwnNode) Await(t testing.TB) {
	t.Helper()
	n.await(t, 10*time.Minute, 200*time.Millisecond, func() bool {
		reply, err := n.Try(http.MethodGet, "/_cluster/health?wait_for_status=yellow&timeout=5s", nil)
		return err == nil && (reply.Status == http.StatusOK || reply.Status == http.StatusUnauthorized)
	})
}

// Restart kills the node, if it runs, and starts it on the same data and port.
func (n *OwnNode) Restart(t testing.TB) {
	t.Helper()
	n.Kill()
	again := exec.Command(n.command.Path, n.command.Args[1:]...)
	again.Env = n.command.Env
	n.process = startProcess(n.owner, again)
	n.Await(t)
}
