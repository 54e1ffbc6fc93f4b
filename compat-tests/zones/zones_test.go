// Package zones tests all that touches time against Python's zoneinfo, around changes of the clocks.
package zones

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

const mapping = `{"properties": {"id": {"type": "long"}, "t": {"type": "date"}, "@timestamp": {"type": "alias", "path": "t"},
	"u": {"type": "date_nanos"}, "d": {"type": "date", "format": "yyyy-MM-dd"}, "iso": {"type": "keyword"}, "shown": {"type": "keyword"},
	"seconds": {"type": "long"}, "own": {"type": "date", "format": "strict_date_time||dd/MM/yyyy"}}}`

type zoneCases struct {
	Zone      string
	Documents []string
	Queries   []query
}

type query struct {
	Steps string
	Rows  [][]any
	// Columns says what each column computes, where there are many.
	Columns []string
	// Pushed is set if the cluster must do the grouping.
	Pushed bool
}

var generated = sync.OnceValues(func() (zones []zoneCases, err error) {
	generator := exec.Command("python3", "-B", "generate.py", cmp.Or(os.Getenv("PROPERTY_SEED"), "1"))
	generator.Stderr = os.Stderr
	output, err := generator.Output()
	if err != nil {
		return nil, err
	}
	return zones, json.Unmarshal(output, &zones)
})

func cases(t *testing.T) []zoneCases {
	zones, err := generated()
	if err != nil {
		t.Fatalf("generate.py, which needs Python 3.11 and the system's time zones: %v", err)
	}
	return zones
}

func request(index, zone, steps string) map[string]string {
	return map[string]string{"query": strings.ReplaceAll("source=INDEX "+steps, "INDEX", index), "time_zone": zone}
}

func TestAgainstZoneinfo(t *testing.T) {
	node := harness.Node(t)
	proxy, paging := harness.StartProxy(t, node.URL, ""), harness.StartProxy(t, node.URL, "page_size: 8")
	for _, zone := range cases(t) {
		t.Run(zone.Zone, func(t *testing.T) {
			index := node.Prefix(t) + "times"
			node.Load(t, index, 1, mapping, zone.Documents)
			for _, q := range zone.Queries {
				body := request(index, zone.Zone, q.Steps)
				for _, mode := range []string{"", "pushdown=false"} {
					q.check(t, mode, proxy.Do(t, http.MethodPost, "/_plugins/_ppl?"+mode, body))
				}
				if q.Pushed {
					q.check(t, "in pages", paging.Do(t, http.MethodPost, "/_plugins/_ppl?strategy=composite", body))
					if plan := proxy.Must(t, http.MethodPost, "/_plugins/_ppl/_explain", body); !strings.Contains(plan.Body, `"aggs"`) {
						t.Errorf("%s is not pushed: %s", q.Steps, plan.Get("pplproxy.not_pushed"))
					}
				}
			}
		})
	}
}

func (q query) check(t *testing.T, mode string, reply harness.Reply) {
	t.Helper()
	var rows [][]any
	if err := json.Unmarshal([]byte(reply.Get("datarows").Raw), &rows); err != nil {
		t.Errorf("%.300s %s: %.500s", q.Steps, mode, reply.Body)
		return
	}
	if q.Columns == nil || len(rows) != len(q.Rows) {
		if !slices.EqualFunc(rows, q.Rows, func(got, want []any) bool { return slices.EqualFunc(got, want, same) }) {
			t.Errorf("%.300s %s:\n got %v\nwant %v", q.Steps, mode, rows, q.Rows)
		}
		return
	}
	for column, call := range q.Columns {
		for id, row := range rows {
			if !same(row[column], q.Rows[id][column]) {
				t.Errorf("%s %s for id %d: got %v, want %v", call, mode, id, row[column], q.Rows[id][column])
				break
			}
		}
	}
}

func same(got, want any) bool {
	a, isNumber := got.(float64)
	if b, ok := want.(float64); ok && isNumber {
		return math.Abs(a-b) < 1e-5
	}
	return reflect.DeepEqual(got, want)
}

// A function has a case if a query names it, or is lowered to it.
func TestEveryFunctionOfTimeHasACase(t *testing.T) {
	node := harness.Node(t)
	proxy, zone, index := harness.StartProxy(t, node.URL, ""), cases(t)[0], node.Prefix(t)+"times"
	node.Load(t, index, 1, mapping, zone.Documents)
	var called strings.Builder
	for _, q := range zone.Queries {
		called.WriteString(strings.ReplaceAll(q.Steps, "earliest(", function.RelativeTimeName+"( earliest("))
		called.WriteString(proxy.Must(t, http.MethodPost, "/_plugins/_ppl/_explain?pushdown=false", request(index, zone.Zone, q.Steps)).Body)
	}
	text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", "(", "( ", "=in(", " in(", "[", " ").Replace(called.String())
	words := strings.Fields(text)
	check := func(name string, signature function.Signature) {
		isCall := func(word string) bool { return word == name+"(" || strings.HasSuffix(word, "="+name+"(") }
		if touchesTime(name, signature) && !slices.ContainsFunc(words, isCall) {
			t.Errorf("%s takes or gives a time, and has no case in expressions.py or generate.py", name)
		}
	}
	for _, name := range function.Names() {
		if f := function.Named(name); f.Name == name {
			check(name, f.Sig)
		}
	}
	for _, name := range function.AggregateNames() {
		if a, _ := function.LookupAggregate(name); a.Name == name {
			check(name, a.Sig)
		}
	}
}

// touchesTime tries a signature with all short lists of types. It passes over the
// internal functions that take a timestamp only as they take anything.
func touchesTime(name string, signature function.Signature) bool {
	const mostArguments = 4
	types := []value.Type{value.Timestamp, value.String, value.Long, value.Interval, value.Boolean, value.Lambda}
	for lists := [][]value.Type{{}}; len(lists) > 0; lists = lists[1:] {
		args := lists[0]
		if _, result, ok := signature.Resolve(args); ok && (result.IsTemporal() || slices.Contains(args, value.Timestamp)) {
			others := slices.Clone(args)
			for i := range others {
				if others[i] == value.Timestamp {
					others[i] = value.IP
				}
			}
			isInternal := function.IsInternal(name) || strings.Contains(name, " ")
			if _, _, takesAny := signature.Resolve(others); !isInternal || !takesAny || slices.Equal(args, others) {
				return true
			}
		}
		for i := 0; len(args) < mostArguments && i < len(types); i++ {
			lists = append(lists, append(slices.Clip(args), types[i]))
		}
	}
	return false
}

func TestNamesThatJavaLacks(t *testing.T) {
	node := harness.Node(t)
	proxy, index := harness.StartProxy(t, node.URL, ""), node.Prefix(t)+"times"
	node.Load(t, index, 1, mapping, []string{`{"t": "2024-07-01T03:00:00Z"}`, `{"t": "1975-07-01T03:00:00Z"}`})
	for zone, want := range map[string]string{
		"EST": "06-30", "MST": "06-30", "HST": "06-30", "ROC": "07-01", "Factory": "07-01", "EST5EDT": "06-30", "GMT+0": "07-01", "UT-4": "06-30",
	} {
		want = `[[1,"1975-` + want + ` 00:00:00"],[1,"2024-` + want + ` 00:00:00"]]`
		for _, steps := range []string{"", "| where query_string('t:[1975-01-01 TO *]') "} {
			steps += "| stats count() by span(t, 1d)"
			if got := proxy.Do(t, http.MethodPost, "/_plugins/_ppl", request(index, zone, steps)); got.Get("datarows").Raw != want {
				t.Errorf("%s in %s: got %s, want %s", steps, zone, got.Body, want)
			}
		}
	}
}
