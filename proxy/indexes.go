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
	const all, one, largestBody = "/_pplproxy/indexes", "/_pplproxy/indexes/{name}", 64 << 10
	handle := func(method, path string, answer func(r *http.Request, name string) (any, error)) {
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
	handle(http.MethodGet, all, func(r *http.Request, _ string) (any, error) {
		indexes, err := m.List(r.Context())
		if err != nil {
			return nil, err
		}
		return map[string]any{"indexes": indexes, "suggestions": m.Suggestions(r.Context())}, nil
	})
	handle(http.MethodGet, one, func(r *http.Request, name string) (any, error) { return m.Get(r.Context(), name) })
	handle(http.MethodPut, one, func(r *http.Request, name string) (any, error) {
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
	handle(http.MethodDelete, one, func(r *http.Request, name string) (any, error) {
		return map[string]bool{"acknowledged": true}, m.Delete(r.Context(), name)
	})
}

type definedIndex struct {
	Acknowledged bool     `json:"acknowledged"`
	Created      bool     `json:"created"`
	Warnings     []string `json:"warnings,omitempty"`
}
