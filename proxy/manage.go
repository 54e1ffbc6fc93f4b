package proxy

import (
	"encoding/json"
	"net/http"

	"github.com/gorilla/mux"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

// manage adds a route that takes a name and a small body, and answers with JSON.
func (s *Server) manage(method, path string, answer func(r *http.Request, name string) (any, error)) {
	const largestBody = 64 << 10
	s.route(path, func(w http.ResponseWriter, r *http.Request) {
		ctx, warnings := diag.WithWarnings(r.Context())
		r.Body = http.MaxBytesReader(w, r.Body, largestBody)
		body, err := answer(r.WithContext(ctx), mux.Vars(r)["name"])
		if err != nil {
			WriteError(w, err)
			return
		}
		rest.Warn(w.Header(), diag.Messages(warnings.List())...)
		writeJSONBody(w, r, encodeJSON(body))
	}, method)
}

// decodeSpec reads a request's body, and refuses any member that spec lacks.
func decodeSpec(r *http.Request, spec any, members string) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(spec); err != nil {
		return diag.New(diag.Semantic, "the body must be a JSON object with %s: %s", members, err)
	}
	return nil
}
