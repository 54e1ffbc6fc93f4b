package harness

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// PluginNode returns the scratch node, and skips the test unless the official plugin runs on it.
func PluginNode(t testing.TB) Endpoint {
	t.Helper()
	node := Node(t)
	if !strings.Contains(node.Must(t, http.MethodGet, "/_cat/plugins?h=component", nil).Body, "opensearch-sql") {
		t.Skip("the node has no SQL plugin: name its zips in OPENSEARCH_PLUGINS, or a scratch node that has it in PPLPROXY_TEST_NODE")
	}
	return node
}

// Peers are the official plugin and a proxy before its node.
type Peers struct {
	Plugin, Proxy Endpoint
	counts        map[string]int // of queries, by outcome
}

const sameAnswer = "same answer"

// StartPeers starts the proxy. At its end the test logs a tally, and fails if no answers agreed.
func StartPeers(t testing.TB) *Peers {
	t.Helper()
	node := PluginNode(t)
	p := &Peers{Plugin: node, Proxy: StartProxy(t, node.URL, "").Endpoint, counts: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("tally: %v", p.counts)
		if p.counts[sameAnswer] == 0 {
			t.Error("the plugin and the proxy agreed on no answer")
		}
	})
	return p
}

// Compare sends a query to both, and logs how the answers differ in more than row
// order and rounding. It reports whether they agree.
func (p *Peers) Compare(t testing.TB, query string) bool {
	t.Helper()
	outcome, theirs, ours := difference(p.Plugin.PPL(t, query), p.Proxy.PPL(t, query))
	p.counts[outcome]++
	if theirs != ours {
		t.Logf("%s: %s\nplugin: %.400s\n proxy: %.400s", outcome, strings.TrimSpace(query), theirs, ours)
	}
	return theirs == ours
}

// difference names the first way in which two replies differ, and shows that part of each.
func difference(plugin, proxy Reply) (outcome, theirs, ours string) {
	switch pluginFails, proxyFails := plugin.Status != http.StatusOK, proxy.Status != http.StatusOK; {
	case pluginFails && plugin.Status == proxy.Status:
		return "same refusal", "", ""
	case pluginFails && proxyFails:
		return "status", summary(plugin), summary(proxy)
	case pluginFails:
		return "only the plugin fails", summary(plugin), summary(proxy)
	case proxyFails:
		return "only the proxy fails", summary(plugin), summary(proxy)
	}
	if theirs, ours = schemaOf(plugin), schemaOf(proxy); theirs != ours {
		return "schema", summary(plugin), summary(proxy)
	}
	a, b := rowsOf(plugin), rowsOf(proxy)
	if slices.Equal(a, b) {
		return sameAnswer, "", ""
	}
	return "rows", surplus(a, b), surplus(b, a)
}

func summary(reply Reply) string {
	if reply.Status != http.StatusOK {
		return fmt.Sprintf("%d %.200s", reply.Status, reply.Get("[error.reason,error.details]").Raw)
	}
	return schemaOf(reply) + " " + surplus(rowsOf(reply), nil)
}

func schemaOf(reply Reply) string {
	var columns []string
	for _, column := range reply.Get("schema").ForEach {
		columns = append(columns, column.Get("name").Str+":"+column.Get("type").Str)
	}
	return strings.Join(columns, ", ")
}

func rowsOf(reply Reply) []string {
	var rows []string
	for _, row := range reply.Get("datarows").ForEach {
		rows = append(rows, rounded(row))
	}
	slices.Sort(rows)
	return rows
}

// surplus shows the sorted rows that others lacks.
func surplus(rows, others []string) string {
	var only []string
	for _, row := range rows {
		at, found := slices.BinarySearch(others, row)
		others = others[at:]
		if found {
			others = others[1:]
		} else {
			only = append(only, row)
		}
	}
	return fmt.Sprintf("%d of %d rows: %s", len(only), len(rows), strings.Join(only, " "))
}

// rounded prints a value with its members sorted, and fractions to a float's precision.
func rounded(v gjson.Result) string {
	var parts []string
	switch {
	case v.IsArray():
		for _, item := range v.ForEach {
			parts = append(parts, rounded(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case v.IsObject():
		for name, member := range v.ForEach {
			parts = append(parts, name.Str+":"+rounded(member))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case v.Type == gjson.String:
		return strconv.Quote(v.Str)
	case v.Type != gjson.Number || !strings.ContainsAny(v.Raw, ".eE"):
		return v.Raw
	case math.Abs(v.Num) < 1e-9:
		return "0"
	}
	near, _ := strconv.ParseFloat(strconv.FormatFloat(v.Num, 'g', 6, 64), 64)
	return strconv.FormatFloat(near, 'f', -1, 64)
}
