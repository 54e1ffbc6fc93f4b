package proxy

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/migrate"
	"pplproxy/migrate/move"
	"pplproxy/migrate/move/route"
)

// RouteMoves adds the routes that manage moves.
func (s *Server) RouteMoves(router *migrate.Router) {
	const all, one = "/_pplproxy/moves", "/_pplproxy/moves/{name}"
	s.manage(http.MethodGet, all, func(r *http.Request, _ string) (any, error) {
		moves, err := router.Moves.List(r.Context(), "")
		return map[string]any{"moves": moves}, err
	})
	s.manage(http.MethodGet, one, func(r *http.Request, name string) (any, error) {
		moves, err := router.Moves.List(r.Context(), name)
		if err != nil {
			return nil, err
		}
		return moves[0], nil
	})
	s.manage(http.MethodPut, one, func(r *http.Request, name string) (any, error) {
		var spec route.Spec
		if err := decodeSpec(r, &spec, "index, from and to"); err != nil {
			return nil, err
		}
		return router.StartMove(r.Context(), name, spec)
	})
	for action, back := range map[string]bool{"/switch": false, "/revert": true} {
		s.manage(http.MethodPost, one+action, func(r *http.Request, name string) (any, error) {
			patience, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("timeout"), move.DefaultPatience.String()))
			if err != nil || patience <= 0 || patience > move.LongestPatience {
				return nil, diag.New(diag.Semantic, "timeout must be a time such as 30s, and at most %s", move.LongestPatience)
			}
			return router.Moves.Switch(r.Context(), name, back, patience, strings.Split(r.URL.Query().Get("ignore"), ",")...)
		})
	}
	s.manage(http.MethodDelete, one, func(r *http.Request, name string) (any, error) {
		return map[string]bool{"acknowledged": true}, router.Moves.End(r.Context(), name)
	})
}
