package proxy

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"pplproxy/engine"
	"pplproxy/internal/diag"
)

func cursorIn(body []byte) string { return gjson.GetBytes(body, "cursor").String() }

var errNoCursor = diag.New(diag.Syntax, "the request has no cursor that pplproxy made").Hint(`send {"cursor": "..."}, as a page gave it`)

func (x *exchange) continueCursor(ctx context.Context) error {
	if x.forward(ctx) {
		return nil
	}
	return errNoCursor
}

func (s *Server) closeCursor(w http.ResponseWriter, r *http.Request) {
	body, err := s.readBody(r)
	if err != nil {
		WriteError(w, err)
	} else if answer := s.ask(r, body); lacksPlugin(answer) {
		WriteError(w, errNoCursor)
	} else {
		relay(w, r, answer)
	}
}

// firstPageOf is for a format that has no place for a cursor.
func firstPageOf(result *engine.Result, size int) *engine.Result {
	if size == 0 || len(result.Rows) <= size {
		return result
	}
	page := *result
	page.Rows = result.Rows[:size]
	page.Warnings = append([]diag.Warning{{
		Type:    diag.Truncated,
		Message: fmt.Sprintf("the result was cut at %d rows (fetch_size), since only the format jdbc has a cursor", size),
	}}, result.Warnings...)
	return &page
}
