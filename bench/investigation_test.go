package bench

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

// BenchmarkInvestigation counts the CPU time of node and proxy for queries that are each asked once, with default settings.
// BENCH_OUTAGE_DOCS (1000000) sizes the data. The node should have no other work.
func BenchmarkInvestigation(b *testing.B) {
	s := &Suite{B: b, Node: harness.Node(b)}
	v := &investigation{Suite: s, loader: s, users: [2]harness.Endpoint{s.Node.As("ana", "ana"), s.Node.As("ben", "ben")}}
	v.run()
}

// BenchmarkInvestigationSignedIn does so before the security plugin, with the official plugin's stock role.
func BenchmarkInvestigationSignedIn(b *testing.B) {
	const password = "kiln-Otter-58-quartz"
	secured := harness.StartSecuredNode(b, "4g")
	secured.Configure(b, http.MethodPut, "roles/ppl_full_access", harness.PluginRole)
	v := &investigation{Suite: &Suite{B: b, Node: secured.Admin}, config: "connection.ca_cert: " + secured.Authority.CertFile + "\n"}
	for i, user := range []string{"ana", "ben"} {
		secured.Configure(b, http.MethodPut, "internalusers/"+user,
			map[string]any{"password": password, "opendistro_security_roles": []string{"ppl_full_access"}})
		v.users[i] = secured.Node.As(user, password)
	}
	v.loader = &Suite{B: b, Node: harness.Endpoint{URL: v.Distant(0).URL}} // the sample loader knows no certificates
	v.run()
}

const ownName, baselineName, pluginName = "pplproxy", "baseline", "plugin"

type investigation struct {
	*Suite
	loader *Suite
	users  [2]harness.Endpoint // the node, as two users with the same rights
	config string
	node   int // its process
}

// firstQueries are each asked of a proxy that has just started.
var firstQueries = []struct {
	question
	what   string
	target float64
}{
	{rareLike, "with a literal in 0.2% of the lines", 10},
	{rareRex, "with a literal in 0.2% of the lines", 10},
	{withoutLiteral, "with no literal", 1 / 1.1},
}

func (v *investigation) run() {
	v.node = v.NodeProcess()
	documents := number("BENCH_OUTAGE_DOCS", 1_000_000)
	whole, tenth := v.load(documents), v.load(documents/10)
	v.askDuckDB(startDuckDB(v.Suite, outage(tenth.documents)), tenth, chain)
	duck := startDuckDB(v.Suite, outage(documents))
	v.askDuckDB(duck, whole, dashboard)
	v.askDuckDB(duck, whole, chain)

	// The baseline comes first, since it is the reference for what DuckDB cannot be asked.
	var baseline, baselineFirst []cost
	if binary := os.Getenv("BENCH_BASELINE"); binary != "" {
		start := func() asker { return v.startProxy(baselineName, binary) }
		baseline = v.measure(start, whole, tenth)
		for i := 0; i < len(firstQueries) && v.Wants("first query"); i++ {
			baselineFirst = append(baselineFirst, v.askOnce(start, whole, firstQueries[i].question)...)
		}
	}
	v.askOnce(v.own, tenth, chain...)
	for i, theirs := range baselineFirst {
		q := firstQueries[i]
		ours := totalOf(v.askOnce(v.own, whole, q.question))
		v.cheaper(fmt.Sprintf("a first query %s: %s", q.what, q.name), ours, baselineName, theirs.total(), q.target)
	}
	if v.Wants("dashboard") {
		v.compareUsers(whole)
	}
	if !v.Wants("chain") {
		return
	}
	ours, notes := v.measureChain(duck, whole, tenth)
	if baseline != nil {
		v.cheaper("the chain, with filling the columns", totalOf(ours), baselineName, totalOf(baseline), 6)
		note(notes, baselineName, baseline)
	}
	if v.users[0].PPL(v.B, tenth.ppl+" | head 1").Status == http.StatusOK {
		plugin := v.measure(func() asker { return asker{name: pluginName, at: v.users[0]} }, whole, tenth)
		v.comparePlugin(ours, plugin)
		note(notes, pluginName, plugin)
	}
	for i, q := range chain {
		v.Figure("the chain: "+q.name, notes[i], "reported", true)
	}
}

// measure asks another side. Like this build, it first runs the chain on the smaller data, so that the node has compiled its code.
func (v *investigation) measure(start func() asker, whole, tenth week) (costs []cost) {
	v.askOnce(start, tenth, chain...)
	if v.Wants("chain") {
		costs = v.askOnce(start, whole, chain...)
	}
	return costs
}

func (v *investigation) load(documents int) week {
	return week{
		documents: documents, ppl: v.loader.Outage(documents), answers: map[string]harness.Reply{},
		sql: fmt.Sprintf("SELECT * FROM logs WHERE ts >= '%s' AND ts < '%s'", outageFrom, outageTo),
	}
}

func (v *investigation) own() asker { return v.startProxy(ownName, harness.Binary(v.B)) }

func (v *investigation) startProxy(name, binary string) asker {
	const variable = "PPLPROXY_TEST_BINARY"
	defer v.B.Setenv(variable, os.Getenv(variable))
	v.B.Setenv(variable, binary)
	proxy := harness.StartProxy(v.B, v.Node.URL, v.config)
	maps.Copy(proxy.Header, v.users[0].Header)
	return asker{name: name, at: proxy.Endpoint, proxy: proxy}
}

// askOnce asks a side that has just started.
func (v *investigation) askOnce(start func() asker, w week, questions ...question) []cost {
	side := start()
	if side.proxy != nil {
		defer side.proxy.Kill()
	}
	return v.askAll(side, w, questions)
}

// cheaper reports how many times less CPU time this build took than another side.
func (v *investigation) cheaper(work string, ours time.Duration, side string, theirs time.Duration, target float64) {
	ratio := float64(theirs) / float64(ours)
	said, wanted := fmt.Sprintf("%.3g× less CPU", ratio), fmt.Sprintf("%.3g× less", target)
	if target < 1 {
		said = fmt.Sprintf("%.2f× the CPU", 1/ratio)
		wanted = fmt.Sprintf("at most %.3g×", 1/target)
	}
	v.Figure(work, fmt.Sprintf("%s against %s %s: %s", milliseconds(ours), side, milliseconds(theirs), said), wanted, ratio >= target)
}

// measureChain returns what the chain costs this build at first, and a note on each query.
func (v *investigation) measureChain(duck *duckDB, whole, tenth week) ([]cost, []string) {
	small := totalOf(v.askOnce(v.own, tenth, chain...))
	side := v.own()
	ours := v.askAll(side, whole, chain)

	// One more condition, which no line fails, makes every query new to the caches of results and slices.
	narrowed := week{documents: whole.documents, answers: maps.Clone(whole.answers)}
	narrowed.ppl = whole.ppl + " and level != 'TRACE'"
	narrowed.sql = whole.sql + " AND level != 'TRACE'"
	ducks := v.askDuckDB(duck, narrowed, chain)
	kept := v.askAll(side, narrowed, chain)
	memory := v.PeakMemory(side.proxy)
	side.proxy.Kill()

	notes := make([]string, len(chain))
	var keptTotal, duckTotal time.Duration
	for i, q := range chain {
		notes[i] = fmt.Sprintf("%s (node %s); with columns kept %s (node %s)",
			ours[i], milliseconds(ours[i].node), kept[i], milliseconds(kept[i].node))
		if q.sql != "" {
			notes[i] += "; DuckDB " + milliseconds(ducks[i])
			keptTotal += kept[i].total()
			duckTotal += ducks[i]
		}
	}
	v.cheaper("the chain with its columns kept, where DuckDB has the query", keptTotal, "DuckDB", duckTotal, 1/1.5)
	v.cheaper("the chain on ten times the documents", totalOf(ours), "a tenth", small, 1/11.0)
	const settingsMiB = 1024 + 256
	v.Figure("the chain, twice", fmt.Sprintf("%.0f MiB resident at most", memory),
		"within limits.memory and cache.size", memory <= settingsMiB)
	return ours, notes
}

func note(notes []string, side string, costs []cost) {
	for i, c := range costs {
		notes[i] += fmt.Sprintf("; %s %s", side, c)
	}
}

// comparePlugin leaves out the queries that the plugin fails, and counts those that it answers differently.
func (v *investigation) comparePlugin(ours, theirs []cost) {
	logSum, compared, worst := 0.0, 0.0, math.Inf(1)
	for i := range ours {
		if !strings.Contains(theirs[i].flaw, "fails") {
			ratio := float64(theirs[i].total()) / float64(ours[i].total())
			logSum += math.Log(ratio)
			compared++
			worst = min(worst, ratio)
		}
	}
	mean := math.Exp(logSum / compared)
	v.Figure(fmt.Sprintf("the chain against the plugin, geometric mean of the %.0f that it answers", compared),
		fmt.Sprintf("%.3g× less CPU; the worst at %.2g×", mean, worst), "20× less, and none more", mean >= 20 && worst >= 1)
}

func (v *investigation) compareUsers(w week) {
	side := v.own()
	defer side.proxy.Kill()
	first := v.askAll(side, w, dashboard)
	side.at = side.at.With("Authorization", v.users[1].Header.Get("Authorization"))
	second := v.askEach(side, w, dashboard)
	v.cheaper("a dashboard of 12 panels, opened by a second user", totalOf(second), "the first", totalOf(first), 10)
}
