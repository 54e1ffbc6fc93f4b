package proxy

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
)

// routeWorkbench covers what Query Workbench needs of a cluster with no SQL plugin.
// Each request goes to the upstream first.
func (s *Server) routeWorkbench() {
	for _, root := range pluginRoots {
		s.route(root+"/_sql", s.sql, http.MethodPost)
		s.route(root+"/_sql/_explain", s.sql, http.MethodPost)
	}
	s.route("/_plugins/_query/_datasources", s.dataSources, http.MethodGet)
	s.route("/_cat/plugins", s.plugins, http.MethodGet)
}

func (s *Server) dataSources(w http.ResponseWriter, r *http.Request) {
	if answer := s.ask(r, nil); lacksPlugin(answer) {
		WriteJSON(w, http.StatusOK, []any{})
	} else {
		relay(w, r, answer)
	}
}

// plugins lists the proxy as the SQL plugin. Dashboards checks the JSON form, and
// opensearchsql the text.
func (s *Server) plugins(w http.ResponseWriter, r *http.Request) {
	const name, component = "pplproxy", "opensearch-sql"
	answer, params := s.ask(r, nil), r.URL.Query()
	var rows []object
	switch {
	case answer.Status != http.StatusOK || params.Has("h") || params.Has("help") || strings.Contains(answer.Body.String(), component):
	case strings.HasPrefix(answer.Headers.Get("Content-Type"), "text/plain"):
		answer.Body.WriteString(name + " " + component + " " + pluginVersion + "\n")
	case answer.Decode(&rows):
		amend(w, r, answer, append(rows, object{"name": name, "component": component, "version": pluginVersion}))
		return
	}
	relay(w, r, answer)
}

// pluginVersion is the release of the plugin whose language the proxy speaks.
const pluginVersion = "3.8.0.0"

var showTables = regexp.MustCompile(`(?i)^\s*show\s+tables\s+like\s+['"]?([^'"\s;]*)['"]?[\s;]*$`)

func (s *Server) sql(w http.ResponseWriter, r *http.Request) {
	body, err := s.readBody(r)
	if err != nil {
		WriteError(w, err)
		return
	}
	if answer := s.ask(r, body); !lacksPlugin(answer) {
		relay(w, r, answer)
		return
	}
	statement := showTables.FindStringSubmatch(gjson.GetBytes(body, "query").Str)
	if statement == nil || strings.Contains(r.URL.Path, "/_explain") {
		WriteError(w, diag.New(diag.Unsupported, "only PPL is served here: the cluster behind pplproxy has no SQL plugin").
			Hint("switch the editor to PPL, or post a query such as source=logs | head to /_plugins/_ppl"))
		return
	}
	result, err := s.tables(r.Context(), statement[1])
	if err != nil {
		WriteError(w, err)
		return
	}
	if format := r.URL.Query().Get("format"); format == "csv" || format == "raw" {
		lines := lineFormatOf(format, true)
		text := lines.appendRows(lines.appendHeader(nil, result.Columns), result.Columns, result.Rows)
		writeBody(w, r, http.StatusOK, textLabel(r, lines.mediaType), text)
		return
	}
	writeJSONBody(w, r, mergeObjects(appendJDBC(nil, result), []byte(`{"status":200}`)))
}

// tableColumns are those of JDBC's getTables.
var tableColumns = []string{
	"TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS", "TYPE_CAT", "TYPE_SCHEM", "TYPE_NAME",
	"SELF_REFERENCING_COL_NAME", "REF_GENERATION",
}

// tables lists the caller's indices, aliases and data streams that match a LIKE pattern.
func (s *Server) tables(ctx context.Context, like string) (*engine.Result, error) {
	upstream, names := s.Engine.Clusters.Upstream(), map[string]bool{}
	listing, err := upstream.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_resolve/index/*"})
	for _, name := range gjson.Get(listing, "[indices.#.name,aliases.#.name,data_streams.#.name]|@flatten").Array() {
		names[name.Str] = true
	}
	if cluster.HasStatus(err, http.StatusForbidden) {
		// The plugin's stock role may read settings, but not resolve.
		listing, err = upstream.Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: "/*/_settings/index.uuid", Query: url.Values{"expand_wildcards": {"open"}},
		})
		for name := range gjson.Parse(listing).Map() {
			names[name] = true
		}
	}
	if cluster.HasStatus(err, http.StatusForbidden) {
		err = s.ownIndices(ctx, names, err)
	}
	if err != nil {
		return nil, err
	}
	result := &engine.Result{}
	for _, name := range tableColumns {
		result.Columns = append(result.Columns, engine.Column{Name: name, Type: value.String})
	}
	catalog := value.OfString(s.Engine.ClusterName(ctx))
	pattern := strings.NewReplacer(`\_`, "_", `\%`, "%", "%", "*", "_", "?").Replace(cmp.Or(strings.ToLower(like), "%"))
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if match.Match(strings.ToLower(name), pattern) {
			row := make(value.Row, len(tableColumns))
			copy(row, value.Row{catalog, value.Null, value.OfString(name), value.OfString("BASE TABLE")})
			result.Rows = append(result.Rows, row)
		}
	}
	return result, nil
}

// ownIndices serves a role that may not ask about all indices at once. Resolving a
// pattern is refused whole, so each index that the proxy itself can list is tried.
func (s *Server) ownIndices(ctx context.Context, names map[string]bool, refusal error) error {
	const mostTried, concurrentTries = 1000, 8
	upstream := s.Engine.Clusters.Upstream()
	listing, err := upstream.Do(cluster.WithCaller(ctx, cluster.Service()), cluster.Request{Method: http.MethodGet, Path: "/_resolve/index/*"})
	all := gjson.Get(listing, "[indices.#.name,aliases.#.name,data_streams.#.name]|@flatten").Array()
	if err != nil || len(all) > mostTried {
		return refusal
	}
	readable := make([]bool, len(all))
	var tries errgroup.Group
	tries.SetLimit(concurrentTries)
	for i, name := range all {
		tries.Go(func() error {
			_, err := upstream.Search(ctx, cluster.Search{Indices: name.Str, Body: dsl.Object{"size": 0, "query": dsl.MatchNone()}})
			readable[i] = err == nil
			return nil
		})
	}
	err = tries.Wait()
	for i, name := range all {
		if readable[i] {
			names[name.Str] = true
		}
	}
	return err
}
