package bench

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"

	"pplproxy/compat-tests/harness"
)

// BytesMoved returns the bytes that the node sends a proxy for one query.
func (s *Suite) BytesMoved(query string, params ...string) int64 {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.B.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	var moved byteCounter
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, strings.TrimPrefix(s.Node.URL, "http://"), &moved)
		}
	}()
	proxy := s.StartProxy("http://"+listener.Addr().String(), "")
	defer proxy.Kill()
	before := moved.Load()
	s.PPLAt("pplproxy", proxy.Endpoint, query, params...).Run()
	return moved.Load() - before
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func relay(client net.Conn, address string, replies io.Writer) {
	defer func() { _ = client.Close() }()
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(node, client)
		_ = node.Close()
	}()
	_, _ = io.Copy(io.MultiWriter(replies, client), node)
}

// PeakMemory returns the most resident memory that a proxy has had, in MiB. Start
// a fresh proxy for each measurement.
func (s *Suite) PeakMemory(proxy *harness.Proxy) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", proxy.Process.Pid))
	if err != nil {
		s.B.Skipf("resident memory is read from /proc: %v", err)
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(line, &kib); err != nil {
		s.B.Fatal(err)
	}
	return kib / 1024
}
