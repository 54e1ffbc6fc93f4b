// Package migration tests the proxy before two real clusters.
package migration

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// clusters are an old node, which is the upstream, and a new one.
type clusters struct{ old, new harness.Endpoint }

// TestMigration shares two nodes among its parts. Neither is the scratch node, since a switch
// looks at all pipelines and scripts, which other packages' tests would change meanwhile.
func TestMigration(t *testing.T) {
	old := harness.LaunchNode(t, harness.NodeOptions{Version: "2.19.1"})
	next := harness.StartNode(t, harness.NodeOptions{Settings: []string{"reindex.remote.allowlist=127.0.0.1:*"}})
	old.Await(t)
	c := clusters{old: old.Endpoint, new: next.Endpoint}
	parts := c.parts()
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		t.Run(name, parts[name])
	}
}

func (c clusters) parts() map[string]func(*testing.T) {
	return map[string]func(*testing.T){
		"tail through a switch": c.tailThroughASwitch,
		"stale conditions":      c.staleConditions, "throttled tasks": c.throttledTasks,
		"own blocks": c.ownBlocks, "clashing starts": c.clashingStarts,
		"walkthrough": c.walkthrough, "verify": c.verify, "replay": c.replay,
		"across": c.across, "both": c.both, "unreachable": c.unreachable, "credentials": c.credentials,
		"requests": c.requests, "batches": c.batches, "handles": c.handles, "reload": c.reload, "shadow": c.shadow,
		"spanning": c.spanning, "aliases": c.aliases, "verify beyond documents": c.verifyBeyondDocuments,
		"merged searches": c.mergedSearches, "many terms": c.manyTerms, "plugin routes": c.pluginRoutes, "look-ups": c.lookups,
		"routes without an index": c.routesWithoutAnIndex, "indirect names": c.indirectNames,
		"rerouting pipelines": c.reroutingPipelines, "new aliases": c.newAliases,
		"SQL": c.sqlFollowsRoutes, "SQL shadowed and replayed": c.sqlIsShadowedAndReplayed,
		"after a switch": c.afterASwitch, "mixed bulks": c.mixedBulks,
		"move definitions": c.moveDefinitions, "move refusals": c.moveRefusals, "move onto a copy": c.moveOntoACopy,
		"move a shrunk index": c.moveAShrunkIndex, "move a stream": c.moveAStream, "move a table": c.moveATable, "move deleted keys": c.moveDeletedKeys,
		"move from a wiped cluster":     c.moveFromAWipedCluster,
		"verify past a search pipeline": c.verifyPastASearchPipeline, "copy what requests name": c.copyWhatRequestsName,
		"copy redirecting pipelines": c.copyRedirectingPipelines, "copy bytes": c.copyBytes, "copy special indices": c.copySpecialIndices,
		"copy a changed stream": c.copyAChangedStream, "copy static settings": c.copyStaticSettings, "copy tombstones": c.copyTombstones,
		"copy large documents": c.copyLargeDocuments,
		"reshape in place":     c.reshapeInPlace, "reshape a table": c.reshapeATable, "rejected documents": c.rejectedDocuments,
		"plan obstacles": c.planObstacles, "plan requests": c.planRequests,
	}
}

// prefix starts names that are deleted from both clusters when the test ends.
func (c clusters) prefix(t *testing.T) string {
	prefix := c.new.Prefix(t)
	t.Cleanup(func() {
		c.old.Do(t, http.MethodDelete, "/"+prefix+"*", nil)
		for _, node := range []harness.Endpoint{c.old, c.new} { // an ended move leaves its route
			node.Do(t, http.MethodDelete, "/.pplproxy-moves,.pplproxy-move-aside?ignore_unavailable=true", nil)
		}
	})
	return prefix
}

// scene is a proxy before both. In all its texts, ~ is the prefix.
type scene struct {
	clusters
	t      *testing.T
	proxy  *harness.Proxy
	prefix string
}

func (c clusters) scene(t *testing.T, config string, flags ...string) *scene {
	s := &scene{clusters: c, t: t, prefix: c.prefix(t)}
	s.proxy = harness.StartProxy(t, c.old.URL, s.expand(config), append(flags, "--cluster", "new="+c.new.URL)...)
	return s
}

func (s *scene) expand(text string) string { return strings.ReplaceAll(text, "~", s.prefix) }

func (s *scene) load(on harness.Endpoint, index string, documents ...string) {
	on.Load(s.t, s.expand(index), 2, `{"properties":{"k":{"type":"keyword"},"n":{"type":"long"},"v":{"type":"long"}}}`, documents)
}

// expect checks a gjson path of the reply to a request, which is "METHOD PATH".
func (s *scene) expect(at harness.Endpoint, request, body, path, want string) harness.Reply {
	s.t.Helper()
	method, address, _ := strings.Cut(s.expand(request), " ")
	reply := at.Do(s.t, method, address, s.expand(body))
	if got := strings.ReplaceAll(reply.Get(path).Raw, s.prefix, "~"); got != want {
		s.t.Errorf("%s %s: %s is %s, want %s, in %.1500s", request, body, path, got, want, reply.Body)
	}
	return reply
}

// rows checks a query's answer with pushdown on and off.
func (s *scene) rows(query, want string) {
	s.t.Helper()
	for _, mode := range []string{"true", "false"} {
		s.expect(s.proxy.Endpoint, "POST /_plugins/_ppl?pushdown="+mode, fmt.Sprintf(`{"query":%q}`, query), "datarows|@ugly", want)
	}
}

// rewrite changes the config file, and waits until the proxy has logged what it made of it.
func rewrite(t *testing.T, proxy *harness.Proxy, config, logged string) {
	t.Helper()
	before := strings.Count(proxy.Log(t), logged)
	if err := os.WriteFile(proxy.ConfigFile, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, logged, func() bool { return strings.Count(proxy.Log(t), logged) > before })
}

func pplproxy(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errs bytes.Buffer
	command := exec.Command(harness.Binary(t), args...)
	command.Stdout, command.Stderr = &out, &errs
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return out.String(), errs.String(), command.ProcessState.ExitCode()
}
