package bench

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// BenchmarkShadow has the one node play both clusters, so the shadowed reads take
// their time from the primary too.
func BenchmarkShadow(b *testing.B) {
	s := Setup(b)
	second := "second=" + s.Node.URL
	plain := s.StartProxy(s.Node.URL, "routes: [{index: "+Logs+", cluster: upstream}]", "--cluster", second)
	shadowing := s.StartProxy(s.Node.URL, "routes: [{index: "+Logs+", shadow: second, sample: 1}]", "--cluster", second)
	const query = "source=" + Logs + " | where status >= 500 | stats count() by service"
	sent := int64(0)
	// Sides run in turn, so without this the shadow's work would be charged to the next one.
	settled := func(side Side) Side {
		return Side{Name: side.Name, Run: func() Answer {
			answer := side.Run()
			return func() []string {
				sent++
				for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
					counts := shadowing.Must(b, http.MethodGet, "/_pplproxy/routes", nil).Get("routes.0.shadowed")
					if counts.Get("same").Int() == sent {
						return answer()
					} else if time.Now().After(deadline) {
						b.Fatalf("of %d shadowed reads: %s", sent, counts)
					}
				}
			}
		}}
	}
	s.Compare("a query with every read shadowed, one at a time", 101,
		settled(s.PPLAt("pplproxy", shadowing.Endpoint, query)), s.PPLAt("no shadow", plain.Endpoint, query),
	).AtMost("no shadow", 1.05, 0)
}

var equalDocuments = regexp.MustCompile(`(\d+) equal`)

func BenchmarkVerify(b *testing.B) {
	s := Setup(b)
	verify := Side{Name: "pplproxy", Slow: true, Run: func() Answer {
		output, err := exec.Command(harness.Binary(b), "verify", "--from", s.Node.URL, "--to", s.Node.URL, Logs).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		return func() []string { return []string{equalDocuments.FindStringSubmatch(string(output))[1]} }
	}}
	pull := Side{Name: "pull of both sides", Run: func() Answer {
		read := 0
		for range 2 {
			s.Scan(Logs, []string{}, func(gjson.Result) { read++ })
		}
		return func() []string { return []string{strconv.Itoa(read / 2)} }
	}}
	s.Compare(fmt.Sprintf("verify of %d documents a side", s.Docs), 3, verify, pull).AtMost(pull.Name, 1, 0)
}
