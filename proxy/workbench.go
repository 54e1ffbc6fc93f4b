package proxy

import (
	"net/http"
	"strings"
)

// routeWorkbench covers what Query Workbench needs of a cluster with no SQL plugin.
// Each request goes to the upstream first.
func (s *Server) routeWorkbench() {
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
