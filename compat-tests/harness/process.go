package harness

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// process is a server that runs until its test ends.
type process struct {
	Process *os.Process
	// Exited is closed when the process has ended.
	Exited <-chan struct{}
	// LogFile holds all that it printed.
	LogFile string
}

func startProcess(t testing.TB, command *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_, _ = command.Wait(), log.Close()
		close(exited)
	}()
	p := &process{Process: command.Process, Exited: exited, LogFile: log.Name()}
	t.Cleanup(func() {
		p.Kill()
		if _, report, found := strings.Cut(p.Log(t), "WARNING: DATA RACE"); found { // under make test-race
			t.Errorf("the server has a data race:%.8000s", report)
		}
	})
	return p
}

func (p *process) await(t testing.TB, patience, interval time.Duration, ready func() bool) {
	t.Helper()
	for deadline := time.After(patience); !ready(); {
		select {
		case <-p.Exited:
			t.Fatalf("the server exited: %s", p.Log(t))
		case <-deadline:
			t.Fatalf("the server did not start: %s", p.Log(t))
		case <-time.After(interval):
		}
	}
}

// Kill ends the process at once, as a crash would.
func (p *process) Kill() {
	_ = p.Process.Kill()
	<-p.Exited
}

// Log returns all that the process has printed.
func (p *process) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below those of outgoing connections, one of which could take it meanwhile.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(10_000+rand.IntN(20_000))); err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}
