package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// Answer returns a run's rows, each made by Row. It is called after the clock has
// stopped. Rows are compared sorted.
type Answer func() []string

// Side is one way to get an answer.
type Side struct {
	Name string
	// Run is timed. It returns nil if the side is a yardstick that moves the data
	// without working out the answer.
	Run func() Answer
	// Slow sides run at most three times, however many runs the others get.
	Slow bool
	// Writes is set on a step that changes the answer. The sides that follow it are compared with each other.
	Writes bool
}

// Unchecked returns the side as a yardstick, whose answer is not compared.
func (side Side) Unchecked() Side {
	run := side.Run
	side.Run = func() Answer {
		run()
		return nil
	}
	return side
}

// Row prints cells so that all sides agree: fractions to nine digits, and null as "".
func Row(cells ...any) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if r, ok := cell.(gjson.Result); ok {
			cell = r.String()
			if r.Type == gjson.Number && strings.ContainsAny(r.Raw, ".eE") {
				cell = r.Num
			}
		}
		if f, ok := cell.(float64); ok && f == float64(int64(f)) {
			cell = int64(f)
		} else if ok {
			// The nudge keeps a mean that ends in an exact 5 from rounding both ways.
			cell = strconv.FormatFloat(f*(1+3e-12), 'g', 9, 64)
		}
		texts[i] = fmt.Sprint(cell)
	}
	return strings.Join(texts, "|")
}

// PPL is the side "pplproxy": a query through the suite's proxy. Each param is like
// "strategy=collapse".
func (s *Suite) PPL(query string, params ...string) Side {
	return s.PPLAt("pplproxy", s.Proxy.Endpoint, query, params...)
}

// PPLAt is PPL under another name or through another proxy.
func (s *Suite) PPLAt(name string, proxy harness.Endpoint, query string, params ...string) Side {
	return Side{Name: name, Run: func() Answer {
		reply := proxy.PPL(s.B, query, params...)
		if reply.Status != http.StatusOK {
			s.B.Fatalf("%s: HTTP %d: %.1000s", query, reply.Status, reply.Body)
		}
		return func() []string { return rowsOf(reply) }
	}}
}

func rowsOf(reply harness.Reply) (rows []string) {
	for _, row := range reply.Get("datarows").ForEach {
		var cells []any
		for _, cell := range row.ForEach {
			cells = append(cells, cell)
		}
		rows = append(rows, Row(cells...))
	}
	return rows
}

// Search sends one search to the node. body is JSON text or something to marshal.
func (s *Suite) Search(index string, body any) gjson.Result {
	return gjson.Parse(s.Node.Must(s.B, http.MethodPost, "/"+index+"/_search", body).Body)
}

// Floor is the side "floor" for a search of Logs that is one request: the mapping
// check, the search, and decoding its reply with rows.
func (s *Suite) Floor(body any, rows func(reply gjson.Result) []string) Side {
	return s.Request("floor", Logs, body, rows)
}

// Request is Floor under another name or on another index.
func (s *Suite) Request(name, index string, body any, rows func(reply gjson.Result) []string) Side {
	return Side{Name: name, Run: func() Answer {
		s.Node.Must(s.B, http.MethodGet, "/"+index+"/_mapping", nil)
		decoded := rows(s.Search(index, body))
		return func() []string { return decoded }
	}}
}

// Pull is the side "pull" as a bare yardstick: the plugin's plain scan of some
// fields, with every value decoded.
func (s *Suite) Pull(index string, fields ...string) Side {
	return Side{Name: "pull", Slow: true, Run: func() Answer {
		s.Scan(index, fields, func(source gjson.Result) {
			for _, field := range fields {
				_ = source.Get(gjson.Escape(field)).String()
			}
		})
		return nil
	}}
}

// Scan reads an index as the plugin does: a point in time, _source includes, and
// pages of 10,000 by _doc and _shard_doc. It returns the bytes of the replies.
func (s *Suite) Scan(index string, fields []string, each func(source gjson.Result)) int64 {
	const pageSize = 10_000
	s.Node.Must(s.B, http.MethodGet, "/"+index+"/_mapping", nil)
	id := s.Node.Must(s.B, http.MethodPost, "/"+index+"/_search/point_in_time?keep_alive=5m", nil).Get("pit_id").Str
	defer s.Node.Must(s.B, http.MethodDelete, "/_search/point_in_time", map[string]any{"pit_id": []string{id}})
	body := map[string]any{
		"size": pageSize, "pit": map[string]string{"id": id, "keep_alive": "5m"},
		"_source": map[string]any{"includes": fields}, "sort": []string{"_doc", "_shard_doc"},
	}
	var bytes int64
	for hits := pageSize; hits == pageSize; {
		reply := s.Node.Do(s.B, http.MethodPost, "/_search", body)
		if reply.Status != http.StatusOK {
			s.B.Fatalf("pull: %.1000s", reply.Body)
		}
		hits, bytes = 0, bytes+int64(len(reply.Body))
		var last gjson.Result
		for _, last = range reply.Get("hits.hits").ForEach {
			each(last.Get("_source"))
			hits++
		}
		body["search_after"] = json.RawMessage(last.Get("sort").Raw)
	}
	return bytes
}
