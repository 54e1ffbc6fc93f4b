package migrate

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/spool"
	"pplproxy/internal/value"
	"pplproxy/migrate/move/route"
)

// A pipeline that a write names may set _index. The cluster then simulates it first, and the write goes to the
// cluster of the index that comes out. That is only a forecast: checkLanding decides whether the write is acknowledged.

// A simulation ends with the document that reaches one of these.
const mostSimulated, longestSimulated = 500, 1 << 20

// rerouting is whether a pipeline may set _index, and when that was read.
type rerouting struct {
	may  bool
	read time.Time
}

var (
	setsIndex = regexp.MustCompile(`[^{\w]_index\b|"date_index_name"|"reroute"`)
	// called finds the pipelines and stored scripts that processors use.
	called = regexp.MustCompile(`"pipeline":\{[^{}]*?"name":"([^"]*)"|"script":\{(?:[^{}]|\{[^{}]*\})*?"id":"([^"]*)"`)
)

// definition returns "" for one that does not exist.
func (x *exchange) definition(on string, path ...string) (string, error) {
	request := cluster.Request{Method: http.MethodGet, Path: cluster.Path(path...)}
	text, err := x.cluster(on).Do(route.AsService(x.r.Context()), request)
	if cluster.IsDenied(err) {
		text, err = x.cluster(on).Do(x.r.Context(), request)
	}
	if cluster.HasStatus(err, http.StatusNotFound) {
		return "", nil
	}
	return text, err
}

// mayReroute is true of a pipeline that cannot be read.
func (x *exchange) mayReroute(on, pipeline string) bool {
	for names, next := []string{pipeline}, 0; next < len(names); next++ {
		text, err := x.definition(on, "_ingest", "pipeline", names[next])
		if err != nil || setsIndex.MatchString(text) || strings.Contains(names[next], "{{") {
			return true
		}
		for _, call := range called.FindAllStringSubmatch(text, -1) {
			if x.scriptMayReroute(on, call[2]) {
				return true
			} else if call[1] != "" && !slices.Contains(names, call[1]) {
				names = append(names, call[1])
			}
		}
	}
	return false
}

func (x *exchange) scriptMayReroute(on, id string) bool {
	if id == "" {
		return false
	}
	text, err := x.definition(on, "_scripts", id)
	return err != nil || setsIndex.MatchString(text)
}

func namesPipeline(name string) bool { return name != "" && name != "_none" }

// checkStaysInIndex is for a reindex or an update by query, whose reply does not say where its documents went.
// The index's own pipelines are looked up under a move, where the proxy or the caller may read its settings.
func (x *exchange) checkStaysInIndex(to *share, named string) error {
	pipelines := []string{named}
	if len(x.view.Moves) > 0 {
		settings, err := x.definition(to.cluster, to.expression(), "_settings", "index.default_pipeline,index.final_pipeline")
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		for _, index := range gjson.Parse(settings).ForEach {
			pipelines = append(pipelines, cmp.Or(named, index.Get("settings.index.default_pipeline").Str))
			pipelines = append(pipelines, index.Get("settings.index.final_pipeline").Str)
		}
	}
	slices.Sort(pipelines)
	for _, pipeline := range slices.Compact(pipelines) {
		if namesPipeline(pipeline) && x.mayReroute(to.cluster, pipeline) {
			return errMayReroute("the pipeline [" + pipeline + "]")
		}
	}
	return nil
}

func errMayReroute(what string) error {
	return diag.New(diag.Unsupported, "%s may set _index, and so put documents on a cluster that does not serve their index", what).
		Hint("send the documents with _bulk, or send this request to the cluster itself")
}

// forecastsFor reports whether a write to an index through a pipeline is worth simulating.
func (x *exchange) forecastsFor(index, pipeline string) bool {
	if !namesPipeline(pipeline) || x.hasPrefix(index) {
		return false
	}
	key := [2]string{x.candidatesOf("", index)[0].Cluster, pipeline}
	known, _ := x.rerouting.Get(key)
	if time.Since(known.read) > time.Second {
		known = rerouting{x.mayReroute(key[0], pipeline), time.Now()}
		x.rerouting.Add(key, known)
	}
	return known.may
}

// waitingItem is an item of a bulk that is sent once the simulation of those with a pipeline is over.
type waitingItem struct {
	bulk.Action
	document, pipeline string
	// foreseen is the index that the pipeline gives it, or "".
	foreseen string
}

func (a *bulkAttempt) reroutingPipeline(action bulk.Action) string {
	pipeline := cmp.Or(action.Options.Get("pipeline").Str, a.pipeline)
	if (action.Name == "index" || action.Name == "create") && a.forecastsFor(action.Index, pipeline) {
		return pipeline
	}
	return ""
}

// wait keeps the items in their order, also those without a pipeline.
func (a *bulkAttempt) wait(action bulk.Action, pipeline string, items *bulk.Reader) error {
	document, err := items.Document()
	if err != nil {
		return err
	}
	a.waiting = append(a.waiting, &waitingItem{Action: action, document: document, pipeline: pipeline})
	if a.waitingSize += len(action.Line) + len(document); len(a.waiting) >= mostSimulated || a.waitingSize >= longestSimulated {
		return a.sendWaiting()
	}
	return nil
}

func (a *bulkAttempt) sendWaiting() error {
	groups := map[[2]string][]*waitingItem{}
	for _, each := range a.waiting {
		if each.pipeline != "" {
			key := [2]string{a.candidatesOf("", each.Index)[0].Cluster, each.pipeline}
			groups[key] = append(groups[key], each)
		}
	}
	for key, items := range groups {
		a.foresee(key[0], key[1], items)
	}
	for _, each := range a.waiting {
		err := a.dispatch(each.Action, cmp.Or(each.foreseen, each.Index), func(to io.Writer) error {
			_, err := io.WriteString(to, each.document)
			return err
		})
		if err != nil {
			return err
		}
	}
	a.waiting, a.waitingSize = nil, 0
	return nil
}

// foreseeOne returns the index that the request's pipeline gives its document, or "".
func (x *exchange) foreseeOne(body *spool.Buffer) string {
	pipeline := x.r.URL.Query().Get("pipeline")
	if x.API == "_update" || body.Size() == 0 || !x.forecastsFor(x.Index, pipeline) {
		return ""
	}
	var document strings.Builder
	if reader, err := body.Reader(); err == nil {
		_, _ = io.Copy(&document, reader) // a part is no JSON, and is left out
	}
	only := &waitingItem{Action: bulk.Action{Index: x.Index, ID: x.ID}, document: document.String()}
	x.foresee(x.candidatesOf("", x.Index)[0].Cluster, pipeline, []*waitingItem{only})
	return only.foreseen
}

// foresee runs as the proxy, since a writer seldom may simulate. Nothing is stored or shown.
func (x *exchange) foresee(on, pipeline string, items []*waitingItem) {
	var documents []string
	items = slices.DeleteFunc(items, func(each *waitingItem) bool {
		source := strings.TrimSpace(jsondoc.WithoutComments(each.document))
		if !jsondoc.Valid(source) || source[0] != '{' {
			return true
		}
		id := value.Quote(cmp.Or(each.ID, "_id"))
		documents = append(documents, `{"_index":`+value.Quote(each.Index)+`,"_id":`+id+`,"_source":`+source+"}")
		return false
	})
	reply, _ := x.cluster(on).Do(route.AsService(x.r.Context()), cluster.Request{ // without it, each goes by the index that it names
		Method: http.MethodPost, Path: cluster.Path("_ingest", "pipeline", pipeline, "_simulate"),
		Body: []byte(`{"docs":[` + strings.Join(documents, ",") + "]}"),
	})
	if results := gjson.Get(reply, "docs").Array(); len(results) == len(items) {
		for i, result := range results {
			items[i].foreseen = result.Get("doc._index").Str
		}
	}
}
