package endpoint

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

const sqlRoute = "/_plugins/_sql"

// sql makes a body of a statement and more members. In both, ~ is the prefix of the test's indices.
func (f fixture) sql(statement string, members ...string) string {
	return strings.ReplaceAll("{"+strings.Join(append(members, fmt.Sprintf(`"query": %q`, statement)), ", ")+"}", "~", f.prefix)
}

// sqlRows checks an answer with pushdown on and off.
func sqlRows(t *testing.T, proxy harness.Endpoint, body, want string) {
	t.Helper()
	for _, params := range []string{"", "?pushdown=false"} {
		reply := proxy.Do(t, "POST", sqlRoute+params, body)
		equal(t, body+params+reply.Get("error.details").Str, reply.Get("datarows").Raw, want)
	}
}

func TestSQLReplies(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	body := f.sql("SELECT id, host AS h, note FROM ~events WHERE id = 1;")
	for _, route := range []string{sqlRoute, sqlRoute + "/?format=jdbc", "/_opendistro/_sql"} {
		equal(t, route, proxy.Must(t, "POST", route, body).Body, `{"schema":[{"name":"id","type":"integer"},`+
			`{"name":"host","alias":"h","type":"keyword"},{"name":"note","type":"text"}],`+
			`"datarows":[[1,"a","=SUM(A1)"]],"total":1,"size":1,"status":200}`)
	}
	for params, want := range map[string]string{
		"format=csv": "id,h,note\n1,a,'=SUM(A1)", "format=csv&sanitize=false": "id,h,note\n1,a,=SUM(A1)",
		"format=raw":                "id|h|note\n1|a|=SUM(A1)",
		"format=ndjson&export=true": `{"id":1,"h":"a","note":"=SUM(A1)"}` + "\n",
	} {
		equal(t, params, proxy.Must(t, "POST", sqlRoute+"?"+params, body).Body, want)
	}
	sqlRows(t, proxy, f.sql("SELECT ts FROM ~events WHERE ts < '2024-02-01 09:15:00'", `"time_zone": "Europe/Berlin"`),
		`[["2024-02-01 09:10:00"]]`)

	explained := proxy.Must(t, "POST", sqlRoute+"/_explain", body)
	equal(t, "the plugin's tree", explained.Get("root.@keys").Raw, `["name","description","children"]`)
	contains(t, "the search", explained.Get("pplproxy.reads.0.requests").Raw, `"id":`)

	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT id\nFROM ~events WHERE AND")), 400, "line 2, column")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT hots FROM ~events")), 400, `did you mean "host"`)
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT * FROM ~missing")), 404, "no such index")
	refused(t, proxy.Do(t, "POST", sqlRoute+"?format=json", body), 400, "format=json")
	refused(t, proxy.Do(t, "POST", sqlRoute, `{}`), 400, `no "query"`)
	equal(t, "counted apart", proxy.Must(t, "GET", sqlRoute+"/stats", nil).Get("[request_total,ppl_request_total]").Raw, "[15,0]")
}

func TestSQLSettings(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.query.size_limit": 3, "plugins.ppl.enabled": false}}`)
	for _, statement := range []string{"SELECT id FROM ~events", "SELECT a.id FROM ~events a JOIN ~events b ON a.host = b.host LIMIT 9"} {
		cut := proxy.Must(t, "POST", sqlRoute, f.sql(statement))
		equal(t, "keys", cut.Get("[@keys,size]").Raw, `[["schema","datarows","total","size","status"],3]`)
		contains(t, "warning", cut.Header.Get("Warning"), "cut at 3 rows")
	}
	sqlRows(t, proxy, f.sql("SELECT count(*) FROM (SELECT a.id FROM ~events a JOIN ~events b ON a.host = b.host) AS pairs"), "[[10]]")

	proxy.Must(t, "PUT", settingsRoute, `{"transient": {"plugins.sql.enabled": false, "plugins.ppl.enabled": null}}`)
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT 1")), 400, "plugins.sql.enabled")
	equal(t, "PPL", f.rowsThrough(t, proxy), 3)
}

func TestSQLParameters(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	with := func(statement, kind, value string, more ...string) string {
		return f.sql(statement, append(more, `"parameters": [{"type": "`+kind+`", "value": `+value+`}]`)...)
	}
	const where = "SELECT id FROM ~events WHERE "
	for _, c := range [][4]string{
		{"id > ? ORDER BY id", "integer", "2", "[[3],[4]]"},
		{"id > ? ORDER BY id", "LONG", `"3"`, "[[4]]"},
		{"id < ?", "double", "1.5", "[[1]]"},
		{"host = ? AND '?' != 'x'", "keyword", `"b"`, "[[2]]"},
		{"host = ?", "string", `"b' OR '1' = '1"`, "[]"},
		{"host = ?", "keyword", "null", "[]"},
		{"ts >= ?", "date", `"2024-02-02"`, "[[4]]"},
		{"ts = ?", "timestamp", `"2024-02-01 08:20:00"`, "[[2]]"},
		{"? AND id = 1", "boolean", "true", "[[1]]"},
	} {
		sqlRows(t, proxy, with(where+c[0], c[1], c[2]), c[3])
	}
	sqlRows(t, proxy, with(where+"ts = ?", "timestamp", `"2024-02-01 09:20:00"`, `"time_zone": "+01:00"`), "[[2]]")
	sqlRows(t, proxy, with("SELECT ?", "string", `"a\\'\"\n?"`), `[["a\\'\"\n?"]]`)
	sqlRows(t, proxy, with("SELECT ?", "long", "9007199254740993"), `[[9007199254740993]]`)
	for body, mention := range map[string]string{
		with(where+"id = ?", "integer", `"1 OR true"`):  "parameter 1 is not of the type integer",
		with(where+"id = ?", "integer", "1.5"):          "parameter 1 is not of the type integer",
		with(where+"id = ?", "whole", "1"):              `unknown type "whole"`,
		with(where+"id IN (?, ?)", "integer", "1"):      "parameter",
		f.sql(where+"id = ?", `"parameters": [1]`):      "needs a type and a value",
		f.sql(where+"id = ?", `"parameters": {"a": 1}`): "must be a list",
	} {
		refused(t, proxy.Do(t, "POST", sqlRoute, body), 400, mention)
	}
}

func TestSQLFilterReachesEveryTable(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	const onA = `"filter": {"term": {"host": "a"}}`
	for statement, want := range map[string]string{
		"SELECT id FROM ~events WHERE id < 4 ORDER BY id":                                        "[[1],[3]]",
		"SELECT host, count(*) FROM ~events GROUP BY host":                                       `[["a",3]]`,
		"SELECT count(*), count(b.id) FROM ~events a LEFT JOIN ~events b ON b.id = a.id + 1":     "[[3,1]]",
		"SELECT (SELECT sum(id) FROM ~events)":                                                   "[[8]]",
		"WITH w AS (SELECT host FROM ~events) SELECT host FROM w UNION SELECT host FROM ~events": `[["a"]]`,
	} {
		sqlRows(t, proxy, f.sql(statement, onA), want)
	}
	sqlRows(t, proxy, f.sql("SELECT count(*) FROM ~events", `"filter": {}`), "[[4]]")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT id FROM ~events", `"filter": "host:a"`)), 400, "one query")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT id FROM ~events", `"filter": {"trem": {"host": "a"}}`)), 400, "trem")
}

// A stand-in has the plugin's routes, and refuses what the plugin would.
func TestSQLIsForwarded(t *testing.T) {
	f := newFixture(t)
	upstream := f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/_plugins/_query/_datasources/") {
			return strings.HasSuffix(r.URL.Path, "/prom") && answer(w, 200, `{}`)
		}
		if !strings.HasPrefix(r.URL.Path, sqlRoute) {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "SELEC ") {
			return answer(w, 400, `{"error": {"reason": "Invalid SQL query", "details": "must start with SELECT"}, "status": 400}`)
		}
		return answer(w, 200, fmt.Sprintf(`{"got": %q}`, r.Header.Get("Authorization")+" "+r.URL.RequestURI()+" "+string(body)))
	})
	proxy := f.proxy(t, upstream, "").With("Authorization", "ann")
	reaches := func(proxy harness.Endpoint, route, body string) harness.Reply {
		t.Helper()
		reply := proxy.Do(t, "POST", route, body)
		equal(t, body+reply.Get("error").Raw, reply.Get("got").Str, "ann "+route+" "+body)
		return reply
	}
	own, foreign := f.sql("SELECT count(*) FROM ~events"), "SELECT no_such_function(id) FROM ~events"
	sqlRows(t, proxy, own, "[[4]]")
	contains(t, "warning", reaches(proxy, sqlRoute, f.sql(foreign)).Header.Get("Warning"), "no_such_function")
	reaches(proxy, sqlRoute+"/_explain", f.sql(foreign))
	reaches(proxy, sqlRoute, f.sql("DELETE FROM ~events WHERE id = 1"))
	reaches(proxy, sqlRoute, f.sql("SELECT * FROM prom.up"))
	reaches(proxy, sqlRoute+"?format=json", own)
	reaches(proxy, sqlRoute, `{"cursor": "n:1f8b08"}`)
	reaches(proxy, sqlRoute+"/close", `{"cursor": "d:eyJh"}`)
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELEC 1")), 400, "line 1, column 1")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELEC 1")), 400, "must start with SELECT")
	refused(t, proxy.Do(t, "POST", sqlRoute, f.sql("SELECT hots FROM ~events")), 400, "hots")
	for _, ignored := range []string{`"filter": {"term": {"host": "a"}}`, `"time_zone": "Asia/Tokyo"`} {
		refused(t, proxy.Do(t, "POST", sqlRoute, f.sql(foreign, ignored)), 400, "no_such_function")
	}

	reaches(f.proxy(t, upstream, "forward_sql: true").With("Authorization", "ann"), sqlRoute+"?format=table", own)
	alone := f.proxy(t, f.node.URL, "forward_sql: true")
	refused(t, alone.Do(t, "POST", sqlRoute, own), 400, "forward_sql")
	equal(t, "tables", alone.Must(t, "POST", sqlRoute, f.sql("SHOW TABLES LIKE '~%'")).Get("datarows.0.2").Str, f.index)
}
