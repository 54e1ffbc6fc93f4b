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
		if err := decodeSpec(r, &spec, "index, from and to, and perhaps settings and mappings"); err != nil {
			return nil, err
		}
		for param := range r.URL.Query() {
			if strings.HasPrefix(strings.ToLower(param), "dry") && param != "dry_run" { // a slip must not start the move
				return nil, diag.New(diag.Semantic, "there is no parameter %q; did you mean dry_run?", param)
			}
		}
		isDryRun, err := moveFlagOf(r, "dry_run")
		if err != nil {
			return nil, err
		} else if !isDryRun {
			return router.StartMove(r.Context(), name, spec)
		}
		patience, err := movePatienceOf(r)
		if err != nil {
			return nil, err
		}
		return router.PlanMove(r.Context(), name, spec, patience)
	})
	for action, back := range map[string]bool{"/switch": false, "/revert": true} {
		s.manage(http.MethodPost, one+action, func(r *http.Request, name string) (any, error) {
			patience, err := movePatienceOf(r)
			if err != nil {
				return nil, err
			}
			choices := move.Choices{Ignored: strings.Split(r.URL.Query().Get("ignore"), ",")}
			if choices.SetsAside, err = moveFlagOf(r, "set_aside"); err != nil {
				return nil, err
			}
			return router.Moves.Switch(r.Context(), name, back, patience, choices)
		})
	}
	s.manage(http.MethodDelete, one, func(r *http.Request, name string) (any, error) {
		return map[string]bool{"acknowledged": true}, router.Moves.End(r.Context(), name)
	})
}

func movePatienceOf(r *http.Request) (time.Duration, error) {
	patience, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("timeout"), move.DefaultPatience.String()))
	if err != nil || patience <= 0 || patience > move.LongestPatience {
		return 0, diag.New(diag.Semantic, "timeout must be a time such as 30s, and at most %s", move.LongestPatience)
	}
	return patience, nil
}

// moveFlagOf takes a parameter without a value for true, as a cluster does.
func moveFlagOf(r *http.Request, name string) (bool, error) {
	text := r.URL.Query().Get(name)
	if text != "" && text != "true" && text != "false" {
		return false, diag.New(diag.Semantic, "%s must be true or false, not %q", name, text)
	}
	return r.URL.Query().Has(name) && text != "false", nil
}
