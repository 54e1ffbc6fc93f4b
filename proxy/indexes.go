package proxy

import (
	"net/http"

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
		if err := decodeSpec(r, &spec, "source, path and perhaps input"); err != nil {
			return nil, err
		}
		created, err := m.Put(r.Context(), name, spec)
		if err != nil {
			return nil, err
		}
		doubts := m.Doubts(r.Context(), spec)
		for _, doubt := range doubts {
			diag.Warn(r.Context(), "%s", doubt)
		}
		return definedIndex{Acknowledged: true, Created: created, Warnings: doubts}, nil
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
