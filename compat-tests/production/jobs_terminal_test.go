package production

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// onTerminal runs its arguments in a pseudo-terminal, and exits as they do.
const onTerminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"

func TestEarlyRowsOnATerminal(t *testing.T) {
	r := newRelay(t)
	r.loadLogs(t)
	proxy := harness.StartProxy(t, r.URL, "cache.enabled: false")
	query := []string{"query", "--url", proxy.URL, "--param", inRounds, strings.ReplaceAll(byPeer, "~", r.index)}
	for _, interrupts := range []bool{true, false} {
		_, release := r.hold(t, isLaterRound)
		path := filepath.Join(t.TempDir(), "screen")
		file, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		command := exec.CommandContext(t.Context(), "python3", append([]string{"-c", onTerminal, harness.Binary(t)}, query...)...)
		command.Stdout = file
		keys, _ := command.StdinPipe()
		if err := errors.Join(command.Start(), file.Close()); err != nil {
			t.Fatal(err)
		}
		// shown returns what was drawn since the screen was last cleared.
		shown := func() string {
			drawn, _ := os.ReadFile(path)
			return string(drawn[max(strings.LastIndex(string(drawn), "\x1b[J"), 0):])
		}
		harness.Eventually(t, "an early table over a progress bar", func() bool {
			return containsAll(shown(), "│ cache", "% of the documents", "Ctrl-C stops")
		})
		code, wanted, unwanted := 0, []string{"1188 │ db", "4 rows in"}, "of the documents"
		if interrupts {
			code, wanted, unwanted = 130, []string{"│ cache", "% of the documents", "PARTIAL"}, "Ctrl-C stops"
			_, _ = io.WriteString(keys, "\x03") // a failure shows below
		} else {
			release()
		}
		_ = command.Wait() // its code is checked
		screen := shown()
		if command.ProcessState.ExitCode() != code || !containsAll(screen, wanted...) || strings.Contains(screen, unwanted) {
			t.Errorf("%v: %s", command.ProcessState, screen)
		}
		harness.Eventually(t, "the job is deleted", func() bool { return metric(t, proxy, "pplproxy_jobs") == 0 })
	}
	r.node.AwaitClosedContexts(t, r.index+"-*")
	piped, err := exec.Command(harness.Binary(t), query...).Output()
	if want := "n\tpeer\n24\tburst\n594\tcache\n1188\tdb\n594\tqueue\n"; err != nil || string(piped) != want {
		t.Errorf("in a pipe: %v %q", err, piped)
	}
}

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
