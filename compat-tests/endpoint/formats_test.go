package endpoint

import (
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

func TestFormats(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	const jsonType, textType = "application/json; charset=UTF-8", "text/plain; charset=UTF-8"
	query := f.query("| sort id | head 2 | fields id, note, geo")
	for _, c := range []struct{ params, contentType, body string }{
		{"", jsonType, `{"schema":[{"name":"id","type":"int"},{"name":"note","type":"string"},{"name":"geo","type":"struct"}],` +
			`"datarows":[[1,"=SUM(A1)",{"city":"Oslo"}],[2,"say \"hi\", a|b",null]],"total":2,"size":2}`},
		{"format=viz", jsonType, `{"data":{"id":[1,2],"note":["=SUM(A1)","say \"hi\", a|b"],"geo":[{"city":"Oslo"},null]},"metadata":{"fields":` +
			`[{"name":"id","type":"integer"},{"name":"note","type":"keyword"},{"name":"geo","type":"object"}]},"status":200,"size":2}`},
		{"format=ndjson", textType, `{"id":1,"note":"=SUM(A1)","geo":{"city":"Oslo"}}` + "\n" + `{"id":2,"note":"say \"hi\", a|b","geo":null}` + "\n"},
		{"filter_path=total,schema.n*", jsonType, `{"schema":[{"name":"id"},{"name":"note"},{"name":"geo"}],"total":2}`},
		{"filter_path=-datarows,-**.type,-size", jsonType, `{"schema":[{"name":"id"},{"name":"note"},{"name":"geo"}],"total":2}`},
		{"filter_path=size&pretty&human=true&error_trace=true&fetch_size=1", jsonType, "{\n  \"size\": 1\n}\n"},
	} {
		reply := proxy.PPL(t, query, c.params)
		equal(t, c.params, reply.Body, c.body)
		equal(t, c.params, reply.Header.Get("Content-Type"), c.contentType)
		contains(t, c.params, reply.Header.Get("Cache-Status"), "pplproxy; ")
	}
	query = f.query("| sort id | head 3 | fields id, note | rename id as `@id`")
	for params, want := range map[string]string{
		"format=CSV":                "'@id,note\n1,'=SUM(A1)\n2,\"say \"\"hi\"\", a|b\"\n3,",
		"format=csv&export=true":    "'@id,note\n1,'=SUM(A1)\n2,\"say \"\"hi\"\", a|b\"\n3,",
		"format=csv&sanitize=false": "@id,note\n1,=SUM(A1)\n2,\"say \"\"hi\"\", a|b\"\n3,",
		"format=raw":                "@id|note\n1|=SUM(A1)\n2|\"say \"\"hi\"\", a|b\"\n3|",
	} {
		equal(t, params, proxy.PPL(t, query, params).Body, want)
	}
	equal(t, "asked for", proxy.With("Accept", "text/csv").PPL(t, query, "format=csv").Header.Get("Content-Type"), "text/csv; charset=UTF-8")
	refused(t, proxy.PPL(t, query, "format=json"), 400, "explain only")
	refused(t, proxy.PPL(t, query, "format=cvs"), 400, `did you mean "csv"`)
	refused(t, proxy.PPL(t, query, "export=true"), 400, "format=csv")
}

func TestRequests(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	body := `{"query": "` + f.query("| sort id | fields id") + `", "fetch_size": 2, "format": "csv", "sessionId": null}`
	for _, path := range []string{ppl, ppl + "/", "/_opendistro/_ppl", ppl + "?fetch_size=3"} {
		equal(t, path, proxy.Must(t, "POST", path, body).Get("datarows").Raw, "[[1],[2]]")
	}
	equal(t, "requests so far", proxy.Must(t, "GET", ppl+"/stats", nil).Get("ppl_request_total").Int(), 4)
	equal(t, "gzip body", proxy.With("Content-Encoding", "gzip").Must(t, "POST", ppl, zipped(t, body)).Get("size").Int(), 2)
	equal(t, "raw line breaks", proxy.Must(t, "POST", ppl, "\uFEFF"+strings.ReplaceAll(body, "| ", "\r\n\t| ")).Get("size").Int(), 2)
	equal(t, "opaque id", proxy.With("X-Opaque-Id", "q7").Do(t, "POST", ppl, "{}").Header.Get("X-Opaque-Id"), "q7")

	long := f.query("| eval padding = '" + strings.Repeat("x", 1000) + "'| sort id")
	for _, params := range []string{"", "format=ndjson&export=true"} {
		equal(t, "gzip answer", unzipped(t, proxy.With("Accept-Encoding", "gzip").PPL(t, long, params).Body), proxy.PPL(t, long, params).Body)
	}

	refused(t, proxy.Do(t, "POST", ppl, "source=logs"), 400, "not a JSON object")
	refused(t, proxy.Do(t, "POST", ppl, `{"query": 1}`), 400, `no "query" string`)
	refused(t, proxy.Do(t, "POST", ppl, `{"query": "source=x", "fetch_size": "ten"}`), 400, "fetch_size must be a whole number")
	refused(t, proxy.Do(t, "POST", ppl, `{"query": "source=x", "highlight": {"fields": {"*": {}}, "fragment_size": 0}}`), 400, "fragment_size")
	refused(t, proxy.With("Content-Encoding", "gzip").Do(t, "POST", ppl, zipped(t, strings.Repeat(" ", 20<<20))), 413, "larger than")
	refused(t, proxy.PPL(t, "source="+f.prefix+"missing.2024"), 404, "no such index")
	equal(t, "plain errors", f.proxy(t, f.node.URL, "plain_errors: true").PPL(t, "nonsense |").Header.Get("Content-Type"), "text/plain; charset=UTF-8")
}

func TestQueriesAsPeopleTypeThem(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	clean := f.query("| where host = 'a' and id > 1 | sort - id | fields id")
	for name, query := range map[string]string{
		"clean":               clean,
		"mixed case":          strings.NewReplacer("source", "SOURCE", "where", "Where", "and", "AND", "sort", "sOrT").Replace(clean),
		"mark and CRLF":       "\uFEFF" + strings.ReplaceAll(clean, " |", "\r\n|") + "\r\n",
		"comments":            "// errors\n" + strings.ReplaceAll(clean, " |", " /* then */ |") + " // done",
		"semicolons":          clean + " ;;\n",
		"non-breaking spaces": strings.ReplaceAll(clean, " ", "\u00A0"),
	} {
		equal(t, name, proxy.PPL(t, query).Get("datarows").Raw, "[[4],[3]]")
	}
	for _, rest := range []string{"| where host = ‘a’", "| eval x = “a”", "host=“a”"} {
		refused(t, proxy.PPL(t, f.query(rest)), 400, "curly quote")
	}
}

func TestExplainModes(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	query := f.query("| where id > 1 | fields host")
	standard := proxy.Explain(t, query)
	contains(t, "the DSL", standard.Get("calcite.physical").Str, `{"range":{"id":`)
	equal(t, "explain command", proxy.PPL(t, "explain "+query).Body, standard.Body)
	const simple = `{"calcite":{"logical":"Project\n  Filter\n    Scan\n"}}`
	equal(t, "mode", proxy.Explain(t, query, "mode=simple").Body, simple)
	equal(t, "mode as format", proxy.Explain(t, query, "format=simple").Body, simple)
	equal(t, "mode in the query", proxy.PPL(t, "EXPLAIN simple "+query).Body, simple)
	contains(t, "extended", proxy.Explain(t, query, "mode=extended").Get("calcite.extended").Str, "pushed: ")
	equal(t, "tree", proxy.Explain(t, query, "format=json_tree").Get("calcite.logical.rels.#.relOp").Raw, `["Scan","Filter","Project"]`)
	var fromYAML struct{ Calcite struct{ Logical string } }
	text := proxy.Explain(t, query, "format=yaml").Body
	check(t, yaml.Unmarshal([]byte(text), &fromYAML))
	contains(t, "blocks", text, "calcite:\n  logical: |\n")
	equal(t, "yaml", fromYAML.Calcite.Logical, standard.Get("calcite.logical").Str)
}

func TestProfile(t *testing.T) {
	f := newFixture(t)
	reply := f.proxy(t, f.node.URL, "").Must(t, "POST", ppl+"?pushdown=false", map[string]any{"query": f.query("| where id > 1 | fields host"), "profile": true})
	equal(t, "rows", reply.Get("size").Int(), 3)
	equal(t, "rows read", reply.Get("operator_tree.0.[is_pushed_down,actual_rows]").Raw, "[true,4]")
	equal(t, "rows out", reply.Get("profile.plan.rows").Int(), 3)
	for _, path := range []string{"summary.cluster_time_ms", "summary.coordinator_time_ms", "summary.cluster_requests", "phases.execute.time_ms", "plan.time_ms"} {
		equal(t, path+" is measured", reply.Get("profile."+path).Num > 0, true)
	}
}

func TestExport(t *testing.T) {
	f := newFixture(t)
	var failing atomic.Bool
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !failing.Load() || !isSearch(r) {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		return strings.Contains(string(body), "search_after") && answer(w, 500, `{"error": {"type": "io", "reason": "disk \"sda\" died"}}`)
	})
	proxy := f.proxy(t, upstream, "page_size: 100")
	f.node.Load(t, f.prefix+"many", 1, "", strings.Fields(strings.Repeat(`{"n":1} `, 3000)))
	query := "source=" + f.prefix + "many"
	proxy.Must(t, "PUT", "/_plugins/_query/settings", `{"transient": {"plugins.query.size_limit": 2}}`)

	cut := proxy.PPL(t, query, "format=csv")
	equal(t, "cut", cut.Body, "n\n1\n1")
	contains(t, "warning", cut.Header.Get("Warning"), "cut at 2 rows")
	equal(t, "whole", proxy.PPL(t, query, "format=ndjson&export=true").Body == strings.Repeat(`{"n":1}`+"\n", 3000), true)
	equal(t, "empty", proxy.PPL(t, query+" | where n = 2", "format=csv&export=true").Body, "n")
	refused(t, proxy.PPL(t, query+" | fields nope", "format=csv&export=true"), 400, "nope")

	failing.Store(true)
	for _, format := range []string{"csv", "ndjson"} {
		reply, err := proxy.Try("POST", ppl+"?export=true&format="+format, map[string]string{"query": query})
		equal(t, format+" transfer is broken", errors.Is(err, io.ErrUnexpectedEOF), true)
		lines := strings.Split(strings.TrimSpace(reply.Body), "\n")
		last := lines[len(lines)-1]
		if format == "ndjson" {
			equal(t, "last line", gjson.Get(last, "error.reason").Str, `disk "sda" died`)
		} else {
			equal(t, "last line", last, `"#EXPORT FAILED: disk 'sda' died`)
			_, err := csv.NewReader(strings.NewReader(reply.Body)).ReadAll()
			equal(t, "a CSV reader fails", errors.Is(err, csv.ErrQuote), true)
		}
	}
}
