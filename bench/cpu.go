package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"time"
)

// NodeProcess returns the id of the node's process, and skips the benchmark unless that runs on this machine.
func (s *Suite) NodeProcess() int {
	pid := int(s.Node.Must(s.B, http.MethodGet, "/_nodes/_local/process", nil).Get("nodes.*.process.id").Int())
	if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); !bytes.Contains(command, []byte("opensearch")) {
		s.B.Skip("counting CPU time needs a node on this machine, outside a container, on Linux")
	}
	return pid
}

// CPU returns the CPU time that some processes have used so far.
func (s *Suite) CPU(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		used, err := cpuTime(pid)
		if err != nil {
			s.B.Fatalf("the CPU time of process %d: %v", pid, err)
		}
		total += used
	}
	return total
}
