// Package mergetable gives indices a primary key and a merge rule, by rewriting the
// writes that pass through the proxy. The key becomes the _id, so the cluster
// arbitrates and proxies share no state.
//
// It wraps the passthrough handler and sends all its own requests through it, with
// the caller's headers. Start reading at handler.go, then bulk.go.
package mergetable

import (
	"net/http"

	"pplproxy/internal/rest"
)

// Handler inspects the requests that may touch a table.
type Handler struct {
	next    http.Handler
	catalog *catalog
	// dropped counts a row that an engine drops, by reason.
	dropped func(reason string)
}

// NewHandler guards the indices that match patterns.
func NewHandler(next http.Handler, patterns []string, dropped func(reason string)) *Handler {
	return &Handler{next: next, catalog: newCatalog(patterns), dropped: dropped}
}

// exchange is one request being handled.
type exchange struct {
	*Handler
	w http.ResponseWriter
	r *http.Request
	rest.Target
	targets map[string]*target
	// listing is read once per request.
	listing *aliasListing
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Handler: h, w: w, r: r, Target: rest.TargetOf(r), targets: map[string]*target{}}
	handle := x.route()
	if handle == nil {
		h.next.ServeHTTP(w, r)
	} else if err := handle(); err != nil {
		x.reply(replyOf(err))
	}
}

func (x *exchange) route() func() error {
	if x.API == "_plugins/_sql" && x.r.Method == http.MethodPost {
		return x.guardSQL
	}
	if x.Reads() {
		if x.r.Method == http.MethodGet && (x.API == "_settings" || (x.API == "" && x.Index != "")) {
			return x.showSettings
		}
		return nil
	}
	switch x.API {
	case "":
		if x.r.Method == http.MethodPut && x.Index != "" {
			return x.create
		}
	case "_bulk", "_bulk/stream":
		return x.writeBulk
	case "_index_template", "_component_template", "_template":
		if x.r.Method != http.MethodDelete {
			return x.putTemplate
		}
	case "_doc", "_create", "_update":
		return x.writeDocument
	case "_mapping":
		return x.updateMapping
	case "_settings":
		return x.updateSettings
	case "_update_by_query":
		return func() error { return x.refuseOnTable(x.Index, errUpdate) }
	case "_delete_by_query":
		return x.deleteByQuery
	case "_rollover":
		return func() error { return x.refuseOnTable(x.Index, errRollover) }
	case "_reindex":
		return x.reindex
	case "_alias", "_aliases":
		return x.changeAliases
	}
	return nil
}

func (x *exchange) pass() error {
	x.next.ServeHTTP(x.w, x.r)
	return nil
}
