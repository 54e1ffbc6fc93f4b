package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown/read"
	"pplproxy/translate/syntax"
)

var defaultLimits = syntax.Limits{Depth: 200, Subsearches: 100, Chain: 5000, Commands: 1000}

// repeated joins n copies of a text, in which # is the copy's number and ^ the one before.
func repeated(text, between string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "^", fmt.Sprint(i)).Replace(text)
	}
	return strings.Join(parts, between)
}

// longQuery is a shape of query, and its size at the default limits.
type longQuery struct {
	name    string
	largest int
	text    func(n int) string
}

func list(name string, largest int, before, item, between, after string) longQuery {
	return longQuery{name, largest, func(n int) string { return "source=logs " + before + repeated(item, between, n) + after }}
}

func nested(name string, largest int, before, opening, inside, closing string) longQuery {
	return longQuery{name, largest, func(n int) string {
		return "source=logs " + before + repeated(opening, "", n) + inside + strings.Repeat(closing, n)
	}}
}

var longQueries = []longQuery{
	list("and", 4800, "| where ", "status > #", " and ", ""),
	list("ranges", 2400, "| where ", "status > # and status < 9#", " and ", " | stats count()"),
	list("and of scripts", 4800, "| where ", "abs(status) != #", " and ", ""),
	list("and of times", 4800, "| where ", "@timestamp > from_unixtime(#)", " and ", " | stats count() by span(@timestamp, 1h)"),
	list("two wheres", 4800, "| where ", "status != #", " and ", "").then("| where ", "host != 'h#'", " and "),
	list("or", 4800, "| where ", "status = #", " or ", ""),
	list("or of pairs", 4800, "| where ", "(status = # and host = 'h#')", " or ", ""),
	list("or of likes", 4800, "| where ", "like(message, '%#%')", " or ", ""),
	list("or of matches", 4800, "| where ", "match(message, 'w#')", " or ", ""),
	list("sum", 4800, "| eval x = ", "status * #", " + ", " | where x > 0 | stats sum(x)"),
	list("in", 20000, "| where status in (", "#", ", ", ")"),
	list("search words", 4800, "", "w#", " ", ""),
	list("search or", 4800, "", "host=h#", " OR ", ""),
	list("search in", 4800, "| eval a = 1 | append [source=logs nowhere IN (", "#", ", ", ")]"),
	list("case", 4800, "| eval x = case(", "status = #, 'v#'", ", ", ") | stats count() by x"),
	list("eval", 4800, "| eval ", "x# = status + #", ", ", ""),
	list("eval in steps", 4800, "| eval x0 = status, ", "x# = x^ + 1", ", ", ""),
	list("eval of one name", 4800, "| eval x = status, ", "x = x + x", ", ", " | where x > 0 | stats sum(x)"),
	list("measures", 4800, "| stats ", "sum(status + #) as s#", ", ", " by host"),
	list("fields", 4800, "| eval ", "f# = ms", ", ", "").then("| fields ", "f#", ", "),
	list("rename", 4800, "| eval ", "x# = ms", ", ", "").then("| rename ", "x# as y#", ", "),
	list("extract", 4800, "| extract field=message | fields ", "k#", ", ", ""),
	list("spath", 4800, "| spath input=message | where ", "k# = 'a'", " or ", ""),
	list("group keys", 4800, "| eval ", "f# = status + #", ", ", "").then("| stats count() by ", "f#", ", "),
	list("coalesce", 4800, "| eval x = coalesce(", "status + #", ", ", ")"),
	list("xyseries", 4800, "| xyseries status host in (", "'h#'", ", ", ") ms"),
	list("sort", 4800, "| sort ", "status", ", ", ""),
	nested("parentheses", 48, "| where ", "(status > # and (host = 'h#' or ", "ms > 0", "))"),
	nested("ifs", 192, "| eval x = ", "if(status = #, #, ", "0", ")"),
	nested("nots", 48, "| where ", "not (abs(ms) > # and ", "ms > 0", ")"),
}

// Each command costs a little for every column that it passes on, and most of these add one.
var longPipelines = []longQuery{
	list("where commands", 960, "| ", "where status != #", " | ", ""),
	list("eval commands", 960, "| eval x0 = status | ", "eval x# = x^ + 1", " | ", ""),
	list("eval and where", 480, "| ", "eval x# = status + # | where x# > 0", " | ", ""),
	list("head commands", 960, "| ", "head 9#", " | ", ""),
	list("sort commands", 960, "| ", "sort status", " | ", ""),
	list("stats commands", 960, "| ", "stats max(status) as status by host", " | ", ""),
	list("eventstats commands", 960, "| ", "eventstats max(status) as m by host", " | ", ""),
	list("rex commands", 960, "| ", "rex field=message '(?<g#>a#)'", " | ", ""),
	list("dedup commands", 960, "| ", "dedup host", " | ", ""),
	list("appends", 96, "| ", "append [source=logs | where status = #]", " | ", ""),
	list("joins", 96, "| ", "join host [source=logs | where status = #]", " | ", ""),
	nested("subqueries", 48, "", "| where status in [source=logs ", "", "| fields status]"),
}

// then adds a command with as many items.
func (q longQuery) then(command, item, between string) longQuery {
	first := q.text
	q.text = func(n int) string { return first(n) + command + repeated(item, between, n) }
	return q
}

func planningEngine(t testing.TB) *Engine {
	unasked, err := cluster.New(cluster.Options{URL: "http://cluster.invalid"})
	if err != nil {
		t.Fatal(err)
	}
	known, err := catalog.New(cluster.Set{"": unasked}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	e := New(Options{
		Catalog: known, Pool: &coordinator.Pool{Budget: 1 << 20}, Reads: read.Options{Facts: emptyCluster{}},
		PageSize: 10_000, Limits: defaultLimits,
	})
	table := schema.Parse("", "logs", `{"logs": {"mappings": {"properties": {"@timestamp": {"type": "date"}, "host": {"type": "keyword"},
		"status": {"type": "integer"}, "ms": {"type": "double"}, "message": {"type": "text"}}}}}`)
	e.Resolve = func(context.Context, []string, catalog.Window, Lookup) ([]*schema.Table, error) {
		return []*schema.Table{table}, nil
	}
	return e
}

// planOnly does all that comes before the first request.
func planOnly(ctx context.Context, e *Engine, text string) error {
	q, err := e.Prepare(ctx, Request{Text: text})
	if err != nil {
		return err
	}
	plan.Fingerprint(q.Plan.Root)
	_, err = q.Push(ctx, q.Root)
	return err
}

// allocatedFor returns the bytes that planning takes. They stand for work, since they do not depend on the machine's load.
func allocatedFor(t *testing.T, e *Engine, text string) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := planOnly(t.Context(), e, text); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestPlanningGrowsLinearly(t *testing.T) {
	e := planningEngine(t)
	for _, q := range longQueries {
		t.Run(q.name, func(t *testing.T) {
			n := min(q.largest, 2000)
			quarter, whole := allocatedFor(t, e, q.text(n/4)), allocatedFor(t, e, q.text(n))
			if whole > 5.5*quarter {
				t.Errorf("four times the size takes %.1f times the bytes, %.0f MB", whole/quarter, whole/1e6)
			}
		})
	}
}

func TestTheLongestPipelinesAreCheapToPlan(t *testing.T) {
	e := planningEngine(t)
	for _, q := range longPipelines {
		if bytes := allocatedFor(t, e, q.text(q.largest)); bytes > 128<<20 {
			t.Errorf("%s take %.0f MB", q.name, bytes/1e6)
		}
	}
}

func TestPlanningIsCancellable(t *testing.T) {
	e := planningEngine(t)
	ctx, cancel := context.WithCancel(t.Context())
	q, err := e.Prepare(ctx, Request{Text: longQueries[0].text(100)})
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := q.Push(ctx, q.Root); !errors.Is(err, context.Canceled) {
		t.Errorf("pushdown ends with %v", err)
	}
	if _, err := e.Prepare(ctx, q.Request); !errors.Is(err, context.Canceled) {
		t.Errorf("binding ends with %v", err)
	}
}

// BenchmarkPlanning shows the cost of an item at a quarter of each limit, and at the limit.
func BenchmarkPlanning(b *testing.B) {
	e := planningEngine(b)
	for _, q := range slices.Concat(longQueries, longPipelines) {
		for _, n := range []int{q.largest / 4, q.largest} {
			b.Run(fmt.Sprint(q.name, "/", n), func(b *testing.B) {
				text := q.text(n)
				for b.Loop() {
					if err := planOnly(b.Context(), e, text); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/item")
			})
		}
	}
}
