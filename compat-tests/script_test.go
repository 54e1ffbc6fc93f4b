// Package compat tests pplproxy end to end, on a real node.
package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/tidwall/gjson"

	"pplproxy/compat-tests/harness"
)

// crampedConfig makes every query page and spill.
const crampedConfig = "page_size: 2\nlimits: {spill_after: 1}\n"

var queryOptions = []string{"unordered", "fires", "skips", "strategy", "force", "unmapped"}

// TestScripts runs the files in testdata. In them, ~name is an index of that file.
//
//	load index=NAME [shards=N]   documents, one a line; first, optionally, `mapping {...}`
//	http METHOD PATH             sends the input to the node, and must succeed
//	query [options]              a query and its answer
//	sql [options]                the same in SQL; a last line `parameters [...]` gives those of the request
//
// A query runs with pushdown on and off, through a default and a cramped proxy,
// and all must give the one answer. Its options:
//
//	unordered           compare the rows sorted
//	fires=(a,b)         these pushdown rules apply; skips=(a,b), these do not
//	strategy=NAME       one of its reads uses this strategy
//	force=(a,b)         it also runs with each of these strategies forced, and a read then uses it
//	unmapped=MODE       sets ?unmapped_fields
func TestScripts(t *testing.T) {
	node := harness.Node(t)
	roomy, cramped := harness.StartProxy(t, node.URL, ""), harness.StartProxy(t, node.URL, crampedConfig)
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{node: node, prefix: node.Prefix(t)}
		s.roomy, s.cramped = roomy.Endpoint, cramped.Uncached() // so that cached answers are compared with fresh ones
		datadriven.RunTest(t, path, s.run)
	})
}

type script struct {
	node, roomy, cramped harness.Endpoint
	prefix               string
	oneShard             bool // whatever a load asks for
}

var scriptIndex = regexp.MustCompile(`(^|[\s=,"/\x60])~([a-z*])`)

func (s *script) expand(text string) string {
	return scriptIndex.ReplaceAllString(text, "${1}"+s.prefix+"${2}")
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "load":
		index, shards, mapping := "", 1, ""
		d.ScanArgs(t, "index", &index)
		d.MaybeScanArgs(t, "shards", &shards)
		lines := slices.DeleteFunc(strings.Split(d.Input, "\n"), func(line string) bool { return line == "" })
		if len(lines) > 0 && strings.HasPrefix(lines[0], "mapping ") {
			mapping, lines = strings.TrimPrefix(lines[0], "mapping "), lines[1:]
		}
		if *onElasticsearch && strings.Contains(mapping, `"constant_keyword"`) {
			t.Skip("the Elasticsearch under test has only the core field types")
		} else if *onElasticsearch {
			mapping = withCoreTypes(mapping)
		}
		if s.oneShard {
			shards = 1
		}
		s.node.Load(t, s.prefix+index, shards, mapping, lines)
	case "http":
		s.node.Must(t, d.CmdArgs[0].Key, s.expand(d.CmdArgs[1].String()), s.expand(d.Input))
	case "query", "sql":
		return s.query(t, d)
	default:
		d.Fatalf(t, "unknown directive %q", d.Cmd)
	}
	return ""
}

func (s *script) query(t *testing.T, d *datadriven.TestData) string {
	query, unmapped := s.expand(d.Input), "auto"
	d.MaybeScanArgs(t, "unmapped", &unmapped)
	unmapped = "unmapped_fields=" + unmapped
	modes := []string{"pushdown=true", "pushdown=false"}
	for _, strategy := range argValues(d, "force") {
		modes = append(modes, "strategy="+strategy)
	}
	var answer string
	for _, mode := range modes {
		for _, proxy := range []harness.Endpoint{s.roomy, s.cramped} {
			got := s.render(send(t, proxy, d.Cmd, "", query, mode, unmapped), query, d.HasArg("unordered"))
			if answer != "" && got != answer {
				d.Fatalf(t, "%s (cramped: %t) gives\n%s\nbut the default gives\n%s", mode, proxy.URL == s.cramped.URL, got, answer)
			}
			answer = got
		}
	}
	s.checkNames(t, d)
	if *onElasticsearch && withSortedMembers(answer) == withSortedMembers(d.Expected) {
		return d.Expected
	}
	if d.HasArg("fires") || d.HasArg("skips") || d.HasArg("strategy") {
		checkPushed(t, d, send(t, s.roomy, d.Cmd, "/_explain", query, unmapped).Get("pplproxy"))
	}
	for _, strategy := range argValues(d, "force") {
		checkForced(t, d, strategy, send(t, s.roomy, d.Cmd, "/_explain", query, unmapped, "strategy="+strategy).Get("pplproxy"))
	}
	return answer
}

// send posts a query to the endpoint of its directive's language.
func send(t *testing.T, proxy harness.Endpoint, directive, route, query string, params ...string) harness.Reply {
	language, body := "_ppl", map[string]any{"query": query}
	if directive == "sql" {
		language = "_sql"
		if statement, parameters, ok := strings.Cut(query, "\nparameters "); ok {
			body = map[string]any{"query": statement, "parameters": json.RawMessage(parameters)}
		}
	}
	return proxy.Do(t, http.MethodPost, "/_plugins/"+language+route+"?"+strings.Join(params, "&"), body)
}

// checkForced fails for a strategy that does not apply, since its run would only repeat the default's.
func checkForced(t *testing.T, d *datadriven.TestData, strategy string, explanation gjson.Result) {
	shown := strategy
	if strategy == "leftSideFirst" { // which steers that read once it runs
		shown = "smallSideFirst"
	}
	if used := explanation.Get("reads.#.strategy"); !*onElasticsearch && !used.Get(`#(=="`+shown+`")`).Exists() {
		t.Errorf("%s: force=%s, but the reads are %s", d.Pos, strategy, used.Raw)
	}
}

// checkNames refuses an option or a rule that does not exist, since its check could not fail.
func (s *script) checkNames(t *testing.T, d *datadriven.TestData) {
	for _, arg := range d.CmdArgs {
		if !slices.Contains(queryOptions, arg.Key) {
			d.Fatalf(t, "unknown option %q", arg.Key)
		}
	}
	for _, name := range argValues(d, "skips") {
		if warnings := s.roomy.PPL(t, "makeresults", "without="+name).Get("warnings"); warnings.Exists() {
			d.Fatalf(t, "skips: %s", warnings.Raw)
		}
	}
}

func argValues(d *datadriven.TestData, key string) []string {
	arg, _ := d.Arg(key)
	return arg.Vals
}

func checkPushed(t *testing.T, d *datadriven.TestData, explanation gjson.Result) {
	for _, check := range []struct {
		arg, path string
		present   bool
	}{{"fires", "pushed", true}, {"skips", "pushed", false}, {"strategy", "reads.#.strategy", true}} {
		for _, name := range argValues(d, check.arg) {
			found := slices.ContainsFunc(explanation.Get(check.path).Array(), func(r gjson.Result) bool { return r.Str == name })
			if found != check.present {
				d.Fatalf(t, "%s=%s does not hold in %s", check.arg, name, explanation.Raw)
			}
		}
	}
}

// render prints an answer as a header and a line of JSON cells per row.
func (s *script) render(reply harness.Reply, query string, unordered bool) string {
	var lines []string
	if failure := reply.Get("error"); failure.Exists() {
		place := ""
		if line := int(failure.Get("position.line").Int()); line > 0 {
			column := int(failure.Get("position.column").Int())
			before := string([]rune(strings.Split(query, "\n")[line-1])[:column-1])
			place = fmt.Sprintf(" at %d:%d", line, column-strings.Count(before, s.prefix)*(len(s.prefix)-1))
		}
		lines = append(lines, fmt.Sprintf("error %d%s: %s", reply.Status, place, failure.Get("reason").Str))
		if hint := failure.Get("suggestion").Str; hint != "" {
			lines = append(lines, "hint: "+hint)
		}
	} else {
		lines = append(lines, joinCells(reply.Get("schema"), heading))
		for _, row := range reply.Get("datarows").Array() {
			lines = append(lines, joinCells(row, func(cell gjson.Result) string { return cell.Raw }))
		}
		if unordered {
			slices.Sort(lines[1:])
		}
		for _, warning := range reply.Get("warnings").Array() {
			lines = append(lines, "warning: "+warning.Get("message").Str)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), s.prefix, "~")
}

func heading(column gjson.Result) string {
	name := column.Get("name").Str
	if alias := column.Get("alias"); alias.Exists() {
		name += " AS " + alias.Str
	}
	return name + ":" + column.Get("type").Str
}

func joinCells(list gjson.Result, show func(gjson.Result) string) string {
	var cells []string
	for _, item := range list.Array() {
		cells = append(cells, show(item))
	}
	return strings.Join(cells, " | ")
}
