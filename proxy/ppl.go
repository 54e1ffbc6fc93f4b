package proxy

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/engine"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func (s *Server) routePPL() {
	var handler http.Handler = http.HandlerFunc(s.query)
	for _, wrap := range slices.Backward(s.Queries) {
		handler = wrap(handler)
	}
	s.Router.Handle("/_plugins/_ppl", handler).Methods(http.MethodPost)
	s.Router.Handle("/_plugins/_ppl/_explain", handler).Methods(http.MethodPost)
}

func readRequest(r *http.Request) (engine.Request, error) {
	var body struct {
		Query *string `json:"query"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Query == nil {
		return engine.Request{}, diag.New(diag.Syntax, `the body must be JSON like {"query": "source=logs | head"}`)
	}
	params := r.URL.Query()
	request := engine.Request{
		Text: *body.Query, NoPushdown: params.Get("pushdown") == "false", Force: params.Get("strategy"),
		UnmappedFields: cmp.Or(params.Get("unmapped_fields"), "auto"), Without: map[string]bool{},
	}
	for name := range strings.SplitSeq(params.Get("without"), ",") {
		request.Without[name] = true
	}
	if !slices.Contains([]string{"auto", "load", "null", "error"}, request.UnmappedFields) {
		return request, diag.New(diag.Semantic, "unmapped_fields must be auto, load, null or error")
	}
	return request, nil
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	request, err := readRequest(r)
	if err == nil {
		err = s.answer(w, r, request)
	}
	if err != nil {
		writeQueryError(w, err, request.Text)
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, request engine.Request) error {
	q, err := s.Engine.Prepare(r.Context(), request)
	if err != nil {
		return err
	}
	if q.Explain != "" || strings.HasSuffix(r.URL.Path, "/_explain") {
		explanation, err := q.Explanation(r.Context())
		if err != nil {
			return err
		}
		WriteJSON(w, http.StatusOK, map[string]any{
			"calcite":  map[string]string{"logical": plan.Format(explanation.Logical), "physical": plan.Format(explanation.Physical)},
			"pplproxy": explanation,
		})
		return nil
	}
	result, err := s.Engine.Answer(r.Context(), q)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		w.Header().Add("Warning", "299 pplproxy "+strconv.QuoteToASCII(warning))
	}
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(appendJDBC(nil, result)) // the client has gone
	return nil
}

func appendJDBC(out []byte, result *engine.Result) []byte {
	columns := make([]value.Value, len(result.Columns))
	for i, column := range result.Columns {
		columns[i] = value.OfStruct([]value.Member{
			{Name: "name", Value: value.OfString(column.Name)}, {Name: "type", Value: value.OfString(column.Type.String())},
		})
	}
	rows := make([]value.Value, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = value.OfArray(row)
	}
	body := []value.Member{
		{Name: "schema", Value: value.OfArray(columns)}, {Name: "datarows", Value: value.OfArray(rows)},
		{Name: "total", Value: value.OfInt(len(rows))}, {Name: "size", Value: value.OfInt(len(rows))},
	}
	if len(result.Warnings) > 0 {
		var warnings []value.Value
		for _, warning := range result.Warnings {
			warnings = append(warnings, value.OfString(warning))
		}
		body = append(body, value.Member{Name: "warnings", Value: value.OfArray(warnings)})
	}
	return value.AppendJSON(out, value.OfStruct(body))
}
