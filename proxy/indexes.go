package proxy

import (
	"encoding/json"
	"net/http"

	"github.com/gorilla/mux"

	"pplproxy/internal/diag"
	"pplproxy/secondary"
)

// RouteIndexes adds the routes that manage secondary indices.
func (s *Server) RouteIndexes(m *secondary.Manager) {
	const all, one = "/_pplproxy/indexes", "/_pplproxy/indexes/{name}"
	s.manage(http.MethodGet, all, func(r *http.Request, _ string) (any, error) {
		indexes, err := m.List(r.Context())
		if err != nil {
			return nil, err
		}
		return map[string]any{"indexes": indexes, "suggestions": m.Suggestions(r.Context())}, nil
	})
	s.manage(http.MethodGet, one, func(r *http.Request, name string) (any, error) { return m.Get(r.Context(), name) })
	s.manage(http.MethodPut, one, func(r *http.Request, name string) (any, error) {
		var spec secondary.Spec
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&spec); err != nil {
			return nil, diag.New(diag.Semantic, "the body must be a JSON object with source, path and perhaps input: %s", err)
		}
		created, err := m.Put(r.Context(), name, spec)
		if err != nil {
			return nil, err
		}
		return definedIndex{Acknowledged: true, Created: created, Warnings: m.Doubts(r.Context(), spec)}, nil
	})
	s.manage(http.MethodDelete, one, func(r *http.Request, name string) (any, error) {
		return map[string]bool{"acknowledged": true}, m.Delete(r.Context(), name)
	})
}

type definedIndex struct {
	Acknowledged bool     `json:"acknowledged"`
	Created      bool     `json:"created"`
	Warnings     []string `json:"warnings,omitempty"`
}

// manage adds a route that takes a name and a small body, and answers with JSON.
func (s *Server) manage(method, path string, answer func(r *http.Request, name string) (any, error)) {
	const largestBody = 64 << 10
	s.route(path, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, largestBody)
		if body, err := answer(r, mux.Vars(r)["name"]); err != nil {
			WriteError(w, err)
		} else {
			defined, _ := body.(definedIndex)
			addWarnings(w.Header(), "Warning", defined.Warnings)
			writeJSONBody(w, r, encodeJSON(body))
		}
	}, method)
}
