package migrate

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/named"
)

// withoutSearch are the APIs whose bodies are documents, texts or definitions, in which a cluster looks nothing up.
var withoutSearch = []string{"", "_doc", "_mapping", "_settings", "_analyze", "_termvectors", "_data_stream"}

// checkOtherIndices refuses a request that names, beside those of its path, an index that the cluster does not serve.
func (x *exchange) checkOtherIndices(to *share) error {
	on := to.cluster
	if slices.Contains(withoutSearch, x.API) {
		return nil
	}
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	switch x.API {
	case "_shrink", "_split", "_clone":
		return x.checkServed(on, named.Indices{Read: []string{x.ID}})
	case "_search/template":
		return x.checkTemplate(on, body)
	case "_update_by_query":
		if err := x.checkStaysInIndex(to, x.r.URL.Query().Get("pipeline")); err != nil {
			return err
		}
	case "_alias":
		if index := gjson.Get(jsondoc.WithoutComments(string(body)), "index").Str; index != "" {
			return x.checkServed(on, named.Indices{Read: strings.Split(index, ",")})
		}
	}
	return x.checkServed(on, named.InSearch(body))
}

// checkServed refuses a request that would have a cluster use an index that it does not serve.
func (x *exchange) checkServed(on string, found named.Indices) error {
	for _, term := range found.Read {
		for _, each := range x.candidatesOf("", term) {
			if each.refusal != nil {
				return each.refusal
			} else if each.Cluster != on {
				return diag.New(diag.Unsupported, "this request goes to the cluster %s, but it also uses [%s], which %s serves",
					on, term, each.Cluster).
					Hint("a cluster can use only its own indices; move them together")
			}
		}
	}
	seen := map[string]bool{}
	for _, term := range found.Mentioned {
		if seen[term] {
			continue
		}
		seen[term] = true
		for _, each := range x.candidatesOf("", term) {
			if (each.Cluster != on || each.refusal != nil) && (each != toUpstream || x.hasCopyOn(on, term)) {
				return diag.New(diag.Unsupported, "this request may name [%s], which %s serves, and the proxy cannot route it there",
					term, each.Cluster).Hint("send it to that cluster itself")
			}
		}
	}
	return nil
}

// hasCopyOn reports whether a move has left a copy on a cluster that a term may name.
func (x *exchange) hasCopyOn(on, term string) bool {
	isLeft := func(r route.Record) bool { return r.Copying() == on && !r.InPlace() && r.Concerns(term) }
	return slices.ContainsFunc(x.view.Moves, isLeft)
}

// checkTemplate has the cluster fill in a search template, since only then does it show what is looked up.
func (x *exchange) checkTemplate(on string, body []byte) error {
	var stored string
	var err error
	if id := gjson.Get(jsondoc.WithoutComments(string(body)), "id").Str; id != "" {
		stored, err = x.definition(on, "_scripts", id)
	}
	if err == nil && x.sendsJSON() && !named.MayLookUp(string(body)+stored) {
		return nil
	}
	render := cluster.Request{Method: http.MethodPost, Path: "/_render/template", Body: body}
	search, err := x.cluster(on).Do(x.r.Context(), render)
	if cluster.HasStatus(err, http.StatusForbidden) {
		// The text is not shown, but for the name of an index in a refusal.
		if search, err = x.cluster(on).Do(route.AsService(x.r.Context()), render); err != nil {
			return diag.New(diag.Denied, "while routes are set, this search template needs the right to use _render/template")
		}
	}
	if err != nil {
		return err
	}
	return x.checkServed(on, named.InSearch([]byte(search)))
}

// routeUnknown is for an API that the proxy does not know. It goes by an index at the start of its path, or
// else where most indices are. Any other word in it may name an index, and must not name one that is elsewhere.
func (x *exchange) routeUnknown() error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	if kind := x.r.Header.Get("Content-Type"); strings.Contains(kind, "cbor") || strings.Contains(kind, "smile") {
		return errNotJSON(x.API)
	}
	on, names := x.routes.of("*").Cluster, x.Names()
	if x.Index != "" {
		to, err := x.oneShare(x.Index)
		if err != nil {
			return err
		}
		x.aimAt(to)
		on, names = to.cluster, names[1:]
	} else if on == Upstream {
		on = x.Home()
	}
	words := named.WordsOfBody(bytes.TrimSpace(body))
	for name, values := range x.r.URL.Query() {
		if name != "filter_path" {
			names = append(names, values...)
		}
	}
	for _, text := range names {
		words = append(words, named.Words(text)...)
	}
	if err := x.checkServed(on, named.Indices{Mentioned: words}); err != nil {
		return err
	}
	x.passTo(on)
	return nil
}

func errNotJSON(api string) error {
	return diag.New(diag.Unsupported, "while routes are set, the body of %s must be JSON, and labelled so", api)
}
