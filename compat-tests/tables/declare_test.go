package tables

import (
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestBadDeclarationsNameTheProperty(t *testing.T) {
	f := setUp(t)
	for properties, mentions := range map[string]string{
		`"table.merge-engine": "first_row"`:                                "table.primary-key is missing",
		`"table.primary-key": "idd"`:                                       "table.primary-key names [idd]",
		`"table.primary-key": "id, id"`:                                    "table.primary-key names [id] twice",
		`"table.primary-key": "mean"`:                                      "mapped as double",
		`"table.primary_key": "id"`:                                        "did you mean table.primary-key",
		`"table.primary-key": "id", "table.merge-engine": "newest"`:        "table.merge-engine is [newest]",
		`"table.primary-key": "id", "table.merge-engine": "version"`:       "table.merge-engine.version.column is missing",
		strings.Replace(byVersion, `"ts"`, `"note"`, 1):                    "table.merge-engine.version.column names [note]",
		firstRow + `, "table.merge-engine.aggregate.n": "sum"`:             "table.merge-engine.aggregate.n needs",
		aggregate + `, "table.merge-engine.aggregate.note": "sum"`:         "table.merge-engine.aggregate.note names [note]",
		aggregate + `, "table.merge-engine.aggregate.ts": "median"`:        "table.merge-engine.aggregate.ts is [median]",
		aggregate + `, "index.table.merge-engine.aggregate.id": "max"`:     "table.merge-engine.aggregate.id names a column of the key",
		`"index": {"table": {"primary-key": "id"}, "final_pipeline": "p"}`: "index.final_pipeline",
	} {
		f.refused(http.MethodPut, "/"+f.index, declaration(properties), mentions)
	}
	f.refused(http.MethodPut, "/"+f.prefix+"other", declaration(firstRow), "--tables")
	if made := f.node.Must(t, http.MethodGet, "/"+f.prefix+"*", nil).Body; made != "{}" {
		t.Errorf("a refused declaration made an index: %s", made)
	}
}

func TestNoTemplateGivesATableAPipeline(t *testing.T) {
	f := setUp(t)
	add := func(path, body string) {
		f.node.Must(t, http.MethodPut, path, body)
		t.Cleanup(func() { f.node.Do(t, http.MethodDelete, path, nil) })
	}
	settings := `"settings": {"final_pipeline": "` + f.prefix + `"}`
	add("/_ingest/pipeline/"+f.prefix, `{"processors": [{"set": {"field": "id", "value": 9}}]}`)
	add("/_index_template/"+f.prefix+"new", `{"index_patterns": ["`+f.index+`1"], "template": {`+settings+`}}`)
	add("/_template/"+f.prefix+"legacy", `{"index_patterns": ["`+f.index+`2"], `+settings+`}`)
	f.refused(http.MethodPut, "/"+f.index+"1", declaration(firstRow), "a template sets index.final_pipeline")
	for index, properties := range map[string]string{f.index + "1": firstRow + `, "final_pipeline": "_none"`, f.index + "2": firstRow} {
		f.proxy.Must(t, http.MethodPut, "/"+index, declaration(properties))
		f.proxy.Must(t, http.MethodPost, "/"+index+"/_doc?refresh=true", `{"id": 1}`)
		if reply := f.proxy.PPL(t, "source="+index+" | fields id"); reply.Get("datarows").Raw != "[[1]]" {
			t.Errorf("%s holds %s", index, reply.Body)
		}
	}
}

func TestPropertiesShowAndCannotChange(t *testing.T) {
	f := withTable(t, byVersion)
	path := "/" + f.index
	f.refused(http.MethodPut, path+"/_settings", `{"index": {"table.merge-engine": "first_row"}}`, "table.merge-engine")
	f.refused(http.MethodPut, path+"/_mapping", `{"_meta": {"pplproxy_table": {}}}`, "cannot be changed")
	f.proxy.Must(t, http.MethodPut, path+"/_mapping", `{"_meta": {"owner": "billing"}}`)
	f.proxy.Must(t, http.MethodPut, path+"/_settings", `{"refresh_interval": "2s"}`)

	for request, at := range map[string]string{
		path + "/_settings":                    `*.settings.index.table.merge-engine\.version\.column`,
		path:                                   `*.settings.index.table.merge-engine\.version\.column`,
		path + "/_settings?flat_settings=true": `*.settings.index\.table\.merge-engine\.version\.column`,
	} {
		if reply := f.proxy.Must(t, http.MethodGet, request, nil); reply.Get(at).Str != "ts" {
			t.Errorf("GET %s: %s", request, reply.Body)
		}
	}
	meta := f.node.Must(t, http.MethodGet, path+"/_mapping", nil).Get("*.mappings._meta")
	if meta.Get("owner").Str != "billing" || meta.Get("pplproxy_table.format_version").Int() != 3 {
		t.Errorf("_meta is %s", meta.Raw)
	}
}

func TestWhatWouldBreakTheKeyIsRefused(t *testing.T) {
	f := withTable(t, firstRow)
	path, row := "/"+f.index, `{"id": 1}`
	f.proxy.Must(t, http.MethodPut, path+"/_alias/"+f.prefix+"current", nil)
	f.proxy.Must(t, http.MethodPut, path+"/_alias/"+f.prefix+"routed", `{"routing": "a"}`)
	f.refused(http.MethodPost, path+"/_doc?routing=a", row, "routing")
	f.refused(http.MethodPost, path+"/_doc?routing=_none", row, "routing")
	if reply := f.proxy.Do(t, http.MethodPost, path+"/_bulk?pipeline=p", `{"index": {"pipeline": "_none"}}`+"\n"+row+"\n"); !strings.Contains(reply.Body, "[pipeline] is refused") {
		t.Errorf("an action hides the request's pipeline: %s", reply.Body)
	}
	f.refused(http.MethodPost, "/"+f.prefix+"routed/_doc", row, "routing")
	f.refused(http.MethodDelete, path+"/_doc/1?routing=a", "", "routing")
	f.refused(http.MethodPost, path+"/_doc?pipeline=p", row, "pipeline")
	f.refused(http.MethodPut, path+"/_doc/2", row, "_id is [1]")
	f.refused(http.MethodPost, path+"/_doc", `{"id": 1, "_pplproxy": {}}`, "reserved")
	f.refused(http.MethodPost, path+"/_update/1", `{"doc": {"id": 2}}`, "update")
	f.refused(http.MethodPost, "/"+f.prefix+"*/_update_by_query", "", "update")
	f.refused(http.MethodPost, "/"+f.prefix+"current/_rollover/"+f.index+"2", "", "rollover")
	f.refused(http.MethodPost, "/_reindex", `{"source": {"index": "x"}, "dest": {"index": "`+f.index+`"}}`, "reindex")
	f.refused(http.MethodPost, "/_plugins/_sql", `{"query": "DELETE FROM `+f.index+`"}`, "merge engine")
	f.expect("stats count()", "[[0]]")
}

func TestWithoutTheFlagNothingIsInspected(t *testing.T) {
	f := withTable(t, firstRow)
	f.proxy = harness.StartProxy(t, f.node.URL, "").Endpoint
	f.write("created created", `{"id": 1}`, `{"id": 1}`)
	f.refused(http.MethodPut, "/"+f.index+"2", declaration(firstRow), "unknown setting")
}

func TestALaterFormatIsNotWrittenByTodaysRules(t *testing.T) {
	f := setUp(t)
	f.node.Load(t, f.index, 1, `{"_meta": {"pplproxy_table": {"format_version": 4}}}`, nil)
	f.refused(http.MethodPost, "/"+f.index+"/_doc", `{"id": 1}`, "format version 4")
}
