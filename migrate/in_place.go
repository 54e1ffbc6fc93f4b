package migrate

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"

	"pplproxy/internal/rest"
)

// WhileMoving is for a proxy with one cluster. It leaves requests to the passthrough, unread, unless indices are being reshaped.
func (r *Router) WhileMoving() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		view, _ := r.Moves.Known()
		if !view.Active() && rest.TargetOf(request).WritesDocuments() {
			view = r.Moves.Recent()
		}
		if view.Active() {
			r.ServeHTTP(w, request)
		} else {
			r.Passthrough[Upstream].ServeHTTP(w, request)
		}
	})
}

// AwaitNames keeps a query from beginning just as a switch in place replaces indices.
func (r *Router) AwaitNames(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if view, _ := r.Moves.Known(); view.Active() {
			r.Moves.AwaitNames(request.Context(), "*")
		}
		next.ServeHTTP(w, request)
	})
}

// routeRead sends a read again if a switch in place may have deleted an index under it, which fails it or leaves shards out.
func (x *exchange) routeRead() error {
	expression := "*"
	if x.Scope == rest.OfPath {
		expression = x.aliases.Load().withIndices(cmp.Or(x.Index, "*"))
	}
	if _, isSwitching := x.view.SwitchingInPlace(expression); !isSwitching || !x.Repeatable() {
		return x.route()
	}
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	for {
		x.routeBy(x.Moves.AwaitNames(x.r.Context(), expression))
		before, isSwitching := x.view.SwitchingInPlace(expression)
		attempt := *x
		attempt.r = x.r.Clone(x.r.Context())
		if len(body) > 0 {
			attempt.setBody(bytes.Clone(body))
		}
		if !isSwitching {
			return attempt.route()
		}
		if isAnswered, err := attempt.readWithin(before.ID, before.Turn); isAnswered {
			return err
		}
	}
}

// readWithin answers only if a move is still in its turn when the reply is whole.
func (x *exchange) readWithin(move string, turn int) (isAnswered bool, err error) {
	client, held := x.w, &heldReply{Reply: rest.NewReply()}
	body := x.spool.NewBuffer()
	defer body.Close()
	held.body = body
	x.w = held
	err = x.route()
	if view, _ := x.Moves.Read(x.r.Context(), x.view.Record(move).Serving()); view.Record(move).Turn > turn {
		return false, nil
	} else if err != nil {
		return true, err
	}
	whole, err := body.Reader()
	if err != nil {
		return true, err
	}
	maps.Copy(client.Header(), held.Headers)
	client.WriteHeader(held.Status)
	_, _ = io.Copy(client, whole) // the client has gone
	return true, nil
}

// heldReply keeps its body within the router's budget.
type heldReply struct {
	*rest.Reply
	body io.Writer
}

func (h *heldReply) WriteHeader(status int)         { h.Status = status }
func (h *heldReply) Write(data []byte) (int, error) { return h.body.Write(data) }
