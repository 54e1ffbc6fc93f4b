package bench

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// week is the data as some questions see it.
type week struct {
	documents int
	ppl, sql  string
	// answers are DuckDB's by the name of their question, and else the first that any side gave.
	answers map[string]harness.Reply
}

func (w week) query(q question) string {
	return w.ppl + " | " + strings.ReplaceAll(q.ppl, "WEEK", w.ppl)
}

// asker is a side that answers PPL.
type asker struct {
	name  string
	at    harness.Endpoint
	proxy *harness.Proxy // nil for the plugin
}

// cost is the CPU time that one answer took.
type cost struct {
	node, proxy time.Duration
	// flaw says why there is no right answer.
	flaw string
	// stopped is set if the query was not allowed to finish, so that it would have cost more.
	stopped bool
}

func (c cost) total() time.Duration { return c.node + c.proxy }

func (c cost) String() string {
	if c.stopped {
		return "over " + milliseconds(c.total())
	}
	return strings.TrimSpace(milliseconds(c.total()) + " " + c.flaw)
}

func totalOf(costs []cost) (total time.Duration) {
	for _, c := range costs {
		total += c.total()
	}
	return total
}

// baselinePatience is the CPU time after which a query of the baseline is stopped, since some grow with the square of the data.
func baselinePatience(documents int) time.Duration {
	return 10*time.Second + time.Duration(documents)*50*time.Microsecond
}

// ask sends a question once. A wrong answer from this build fails the benchmark.
func (v *investigation) ask(side asker, w week, q question) cost {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	at, transport := side.at, http.DefaultTransport
	if at.Client != nil {
		transport = at.Client.Transport
	}
	at.Client = &http.Client{Transport: stoppable{ctx, transport}}
	used := func() (c cost) {
		c.node = v.CPU(v.node)
		if side.proxy != nil {
			c.proxy = v.CPU(side.proxy.Process.Pid)
		}
		return c
	}

	var reply harness.Reply
	var err error
	before, answered := used(), make(chan struct{})
	go func() {
		defer close(answered)
		reply, err = at.Try(http.MethodPost, "/_plugins/_ppl", map[string]string{"query": w.query(q)})
	}()
	for waiting := true; waiting; {
		select {
		case <-answered:
			waiting = false
		case <-time.After(time.Second):
			if side.name == baselineName && used().total()-before.total() > baselinePatience(w.documents) {
				stop()
			}
		}
	}
	c := used()
	c.node -= before.node
	c.proxy -= before.proxy

	want, known := w.answers[q.name]
	switch {
	case err != nil && ctx.Err() != nil:
		c.stopped = true
	case err != nil:
		v.B.Fatal(err)
	case reply.Status != http.StatusOK:
		c.flaw = "(fails)"
	case !known:
		w.answers[q.name] = reply
	case !sameAnswer(reply, want, q.approximate):
		c.flaw = "(differs)"
	}
	if testing.Verbose() {
		fmt.Printf("%s, %d documents, %s: %s\n", side.name, w.documents, q.name, c)
	}
	if c.flaw != "" && side.name == ownName {
		v.B.Errorf("%s %s: %.600s\nwanted %.600s", q.name, c.flaw, reply.Body, want.Body)
	}
	return c
}

// askAll starts with the node's caches empty, since another side may have sent it the same searches.
func (v *investigation) askAll(side asker, w week, questions []question) []cost {
	v.Node.Must(v.B, http.MethodPost, "/bench-outage-*/_cache/clear?request=true&query=true", nil)
	return v.askEach(side, w, questions)
}

func (v *investigation) askEach(side asker, w week, questions []question) []cost {
	costs := make([]cost, len(questions))
	for i, q := range questions {
		costs[i] = v.ask(side, w, q)
	}
	return costs
}

// askDuckDB notes its answers as the right ones. A question that it cannot be asked costs nothing.
func (v *investigation) askDuckDB(duck *duckDB, w week, questions []question) []time.Duration {
	duck.run("CREATE OR REPLACE TEMPORARY VIEW week AS " + w.sql)
	costs := make([]time.Duration, len(questions))
	for i, q := range questions {
		if q.sql != "" {
			before := v.CPU(duck.pid)
			w.answers[q.name] = duck.run(q.sql)
			costs[i] = v.CPU(duck.pid) - before
			if !w.answers[q.name].Get("datarows.0").Exists() {
				v.B.Fatalf("%s finds nothing in %d documents", q.name, w.documents)
			}
		}
	}
	return costs
}

type stoppable struct {
	ctx       context.Context
	transport http.RoundTripper
}

func (s stoppable) RoundTrip(r *http.Request) (*http.Response, error) {
	return s.transport.RoundTrip(r.WithContext(s.ctx))
}

// sameAnswer compares rows in any order. An approximate answer has its estimate first, and then its keys.
func sameAnswer(got, want harness.Reply, approximate bool) bool {
	return slices.EqualFunc(comparableRows(got), comparableRows(want), func(a, b []string) bool {
		last := len(a) - 1
		if !approximate || len(a) != len(b) {
			return slices.Equal(a, b)
		}
		estimate, _ := strconv.ParseFloat(a[last], 64)
		exact, _ := strconv.ParseFloat(b[last], 64)
		return slices.Equal(a[:last], b[:last]) && math.Abs(estimate-exact) <= 1+exact/20
	})
}

// comparableRows reverses the cells of each row, so that the rows sort by their keys.
func comparableRows(reply harness.Reply) (rows [][]string) {
	for _, row := range reply.Get("datarows").ForEach {
		var cells []string
		for _, cell := range row.ForEach {
			text := Row(cell)
			if at, err := time.Parse(time.DateTime, text); err == nil {
				text = fmt.Sprint(at.UnixMilli())
			}
			cells = append(cells, text)
		}
		slices.Reverse(cells)
		rows = append(rows, cells)
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}
