package migration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// holder stands before a node, and holds up the requests that have some text in their path.
type holder struct {
	URL      string
	text     atomic.Value
	held     atomic.Int64
	released chan struct{}
	release  func()
}

func startHolder(t *testing.T, before harness.Endpoint) *holder {
	target, err := url.Parse(before.URL)
	if err != nil {
		t.Fatal(err)
	}
	h := &holder{released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released) })
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, _ := h.text.Load().(string); text != "" && strings.Contains(r.URL.Path, text) {
			body, _ := io.ReadAll(r.Body) // a request that is cut short is refused by the node
			r.Body = io.NopCloser(bytes.NewReader(body))
			h.held.Add(1)
			<-h.released
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(h.release)
	h.URL = server.URL
	return h
}

// twoProxies is a move that follows, with a second proxy whose way to the old cluster can be held up.
func (c clusters) twoProxies(t *testing.T) (*scene, *harness.Proxy, *holder) {
	s := c.scene(t, "")
	s.load(c.old, "~a", `{"n":0}`)
	s.startMove()
	way := startHolder(t, c.old)
	return s, harness.StartProxy(t, way.URL, "", "--cluster", "new="+c.new.URL), way
}

// put sends a document, and gives its status later.
func (s *scene) put(through *harness.Proxy, id string) <-chan int {
	status := make(chan int, 1)
	go func() {
		reply, _ := through.Try(http.MethodPut, s.expand("/~a/_doc/"+id), "{}") // without an answer, the status is 0
		status <- reply.Status
	}()
	return status
}

func (s *scene) awaitOldSideOpen() {
	s.t.Helper()
	harness.Eventually(s.t, "the block's end", func() bool {
		return !strings.Contains(s.must(s.old, "GET /~a/_settings", "").Body, "blocks")
	})
}

// expectKeptOrRefused checks that a write was made once where it is served, or else was answered with an error.
func (s *scene) expectKeptOrRefused(id string, status int) {
	s.t.Helper()
	if status == http.StatusCreated {
		s.expect(s.new, "GET /~a/_doc/"+id, "", "_version", "1")
	} else if status != http.StatusServiceUnavailable {
		s.t.Errorf("the write of %s got %d", id, status)
	}
}

func (c clusters) pausedProxy(t *testing.T) {
	s, second, way := c.twoProxies(t)
	signal := func(which syscall.Signal) {
		if err := second.Process.Signal(which); err != nil {
			t.Fatal(err)
		}
	}
	way.text.Store("routed")
	routed := s.put(second, "routed")
	harness.Eventually(t, "a write on its way", func() bool { return way.held.Load() > 0 })
	signal(syscall.SIGSTOP)
	unread := s.put(second, "unread")
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch?timeout=2m", "")
	s.awaitOldSideOpen()
	way.release()
	harness.Eventually(t, "the write on the old side", func() bool {
		return s.old.Do(t, http.MethodGet, s.expand("/~a/_doc/routed"), nil).Status == http.StatusOK ||
			strings.Contains(s.must(s.proxy.Endpoint, "GET /_pplproxy/moves/~m", "").Body, "bypassed")
	})
	signal(syscall.SIGCONT)
	s.expectKeptOrRefused("routed", <-routed)
	s.expectKeptOrRefused("unread", <-unread)
	s.expect(second.Endpoint, "PUT /~a/_doc/after", "{}", "result", `"created"`)
	s.expect(c.new, "GET /~a/_doc/after", "", "found", "true")
}

// delayedPacket has a proxy that lives keep the old side blocked, so its write is sent again and succeeds.
func (c clusters) delayedPacket(t *testing.T) {
	s, second, way := c.twoProxies(t)
	way.text.Store("late")
	late := s.put(second, "late")
	harness.Eventually(t, "a write on its way", func() bool { return way.held.Load() > 0 })
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch?timeout=2m", "")
	time.Sleep(5 * time.Second) // the delay
	way.release()
	if status := <-late; status != http.StatusCreated {
		t.Errorf("got %d", status)
	}
	s.expect(c.new, "GET /~a/_doc/late", "", "_version", "1")
}

// unreadableRecord has a proxy that can write to the old cluster, but hears of no switch.
func (c clusters) unreadableRecord(t *testing.T) {
	s := c.scene(t, "")
	s.load(c.old, "~a", `{"n":0}`)
	ways := []*holder{startHolder(t, c.old), startHolder(t, c.new)}
	second := harness.StartProxy(t, ways[0].URL, "", "--cluster", "new="+ways[1].URL)
	s.must(second.Endpoint, "PUT /~a/_doc/before", "{}")
	for _, way := range ways {
		way.text.Store("/_doc/moves")
	}
	s.startMove()
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch?timeout=2m", "")
	s.awaitOldSideOpen()
	s.expectKeptOrRefused("unheard", <-s.put(second, "unheard"))
	for _, way := range ways {
		way.release()
	}
}

const rsyslogConfig = `
global(workDirectory="DIR")
module(load="imfile")
module(load="omelasticsearch")
input(type="imfile" file="DIR/lines" tag="app" ruleset="ship")
template(name="document" type="list" option.jsonf="on") { property(outname="message" name="msg" format="jsonf") }
ruleset(name="ship") {
	action(type="omelasticsearch" server="URL" searchIndex="~logs" searchType="" pipelineName="~parse" template="document"
		bulkmode="on" esVersion.major="8" errorFile="DIR/errors" action.resumeRetryCount="-1")
}
`

// shipper has rsyslog, which does not send a refused line again, write through a switch, a revert and a switch.
func (c clusters) shipper(t *testing.T) {
	s := c.scene(t, "")
	s.forget("/_ingest/pipeline/~parse")
	s.must(c.old, "PUT /_ingest/pipeline/~parse", `{"processors":[{"convert":{"field":"message","target_field":"n","type":"long"}}]}`)
	s.must(c.old, "PUT /~logs", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"n":{"type":"long"}}}}`)
	dir := t.TempDir()
	lines := startRsyslog(t, dir, strings.NewReplacer("DIR", dir, "URL", s.proxy.URL).Replace(s.expand(rsyslogConfig)))

	var isDone atomic.Bool
	var logging sync.WaitGroup
	count := 0
	logging.Go(func() {
		for ; !isDone.Load(); time.Sleep(10 * time.Millisecond) {
			count++
			_, _ = fmt.Fprintln(lines, count) // a line that is missing fails the test below
		}
	})
	stop := func() {
		isDone.Store(true)
		logging.Wait()
	}
	defer stop()
	arrived := func() int64 { return s.must(s.proxy.Endpoint, "GET /~logs/_count", "").Get("count").Int() }
	harness.Eventually(t, "the first lines", func() bool { return arrived() > 0 })
	s.must(s.proxy.Endpoint, "PUT /_pplproxy/moves/~m", `{"index":"~*","to":"new"}`)
	for _, action := range []string{"switch", "revert", "switch"} {
		s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/"+action+"?timeout=2m", "")
	}
	stop()
	harness.Eventually(t, "all lines", func() bool { return arrived() >= int64(count) })
	s.rows("source=~logs | stats count(), sum(n)", fmt.Sprintf("[[%d,%d]]", count, count*(count+1)/2))
}

// startRsyslog runs it until the test ends, and returns the file that it ships.
func startRsyslog(t *testing.T, dir, config string) io.Writer {
	lines, err := os.Create(filepath.Join(dir, "lines"))
	if err != nil {
		t.Fatal(err)
	}
	configFile := filepath.Join(dir, "rsyslog.conf")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	command := exec.Command("/usr/sbin/rsyslogd", "-n", "-f", configFile, "-i", "NONE")
	command.Stderr = &log
	if err := command.Start(); err != nil {
		t.Fatalf("install Debian's rsyslog and rsyslog-elasticsearch: %v", err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		_ = lines.Close()
		if refused, _ := os.ReadFile(filepath.Join(dir, "errors")); t.Failed() {
			t.Logf("rsyslog: %s\n%.2000s", &log, refused)
		}
	})
	return lines
}
