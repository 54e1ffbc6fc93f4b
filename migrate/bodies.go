package migrate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
	"pplproxy/migrate/named"
)

// routeByBody is for a request that names its indices in its body or its parameters.
func (x *exchange) routeByBody() error {
	switch x.API {
	case "_mget":
		return x.split(multiGet)
	case "_mtermvectors":
		if body, _ := x.peekBody(rest.LongestBody); !bytes.Contains(body, []byte(`"docs"`)) { // ids may come with parameters for all
			return x.routeByPath()
		}
		return x.split(multiGet)
	case "_cat/aliases":
		return x.listAliases()
	case "_aliases":
		return x.withJSONBody(x.changeAliases)
	case "_reindex":
		return x.withJSONBody(x.reindex)
	case "_snapshot":
		if x.Reads() || x.Method == http.MethodDelete {
			x.passTo(x.Home())
			return nil
		}
		return x.withJSONBody(x.snapshot)
	case "_snapshot/_restore":
		return x.withJSONBody(x.restore)
	case "_plugins/_sql/_explain":
		return x.routeSQL()
	case "_plugins/_ppl", "_plugins/_ppl/_explain":
		return x.withJSONBody(x.routePPL)
	case "_plugins/_asynchronous_search":
		return x.withJSONBody(x.searchLater)
	}
	return x.routeUnknown()
}

// jsonBody returns an empty object for no body.
func (x *exchange) jsonBody() (gjson.Result, error) {
	body, err := x.wholeBody()
	if err != nil {
		return gjson.Result{}, err
	}
	text := cmp.Or(strings.TrimSpace(jsondoc.WithoutComments(string(body))), "{}")
	if !jsondoc.Valid(text) || text[0] != '{' {
		return gjson.Result{}, errNotJSON(x.API)
	}
	return gjson.Parse(text), nil
}

// withJSONBody passes the request to the cluster that choose names.
func (x *exchange) withJSONBody(choose func(body gjson.Result) (string, error)) error {
	body, err := x.jsonBody()
	if err != nil {
		return err
	}
	on, err := choose(body)
	if err == nil {
		x.passTo(on)
	}
	return err
}

// expressionOf joins a text or a list of them.
func expressionOf(names ...gjson.Result) string {
	var terms []string
	for _, each := range names {
		terms = append(terms, textsOf(each)...)
	}
	return strings.Join(terms, ",")
}

// editBody is for a pattern that must leave out the stale copies on its cluster.
func (x *exchange) editBody(body gjson.Result, edit func(rest.Object)) {
	edited := rest.DecodeObject([]byte(body.Raw))
	edit(edited)
	text, _ := json.Marshal(edited) // it was read from JSON
	x.setBody(text)
}

// indicesOfActions returns the index expression of each action on aliases.
func indicesOfActions(body gjson.Result) (expressions []string) {
	for _, action := range body.Get("actions").Array() {
		expressions = append(expressions, expressionOf(action.Get("*.index"), action.Get("*.indices")))
	}
	return expressions
}

func (x *exchange) changeAliases(body gjson.Result) (string, error) {
	var shares []*share
	given, isEdited := indicesOfActions(body), false
	for i, expression := range given {
		to, err := x.oneShare(expression)
		if err != nil {
			return "", err
		} else if i > 0 && to.cluster != shares[0].cluster {
			return "", errSpans(given[0]+","+expression, []*share{shares[0], to})
		}
		shares = append(shares, to)
		isEdited = isEdited || to.expression() != expression
	}
	if len(shares) == 0 {
		return x.Home(), nil
	}
	if isEdited {
		x.editBody(body, func(edited rest.Object) {
			actions, _ := edited["actions"].([]any)
			for i, action := range actions {
				kinds, _ := action.(rest.Object)
				for kind := range kinds {
					delete(rest.Child(kinds, kind), "index")
					rest.Child(kinds, kind)["indices"] = shares[i].terms
				}
			}
		})
	}
	return shares[0].cluster, x.checkServed(shares[0].cluster, named.InSearch([]byte(body.Get("actions.#.*.filter").Raw)))
}

func (x *exchange) reindex(body gjson.Result) (string, error) {
	destination, source := body.Get("dest.index").Str, expressionOf(body.Get("source.index"))
	to, err := x.oneShare(destination)
	if err != nil {
		return "", err
	}
	if script := body.Get("script"); setsIndex.MatchString(script.Raw) || x.scriptMayReroute(to.cluster, script.Get("id").Str) {
		return "", errMayReroute("its script")
	}
	if err := x.checkStaysInIndex(to, body.Get("dest.pipeline").Str); err != nil || body.Get("source.remote").Exists() {
		return to.cluster, err
	}
	from, err := x.oneShare(source)
	if err != nil {
		return "", err
	} else if from.cluster != to.cluster {
		return "", errSpans(destination+","+source, []*share{to, from})
	}
	if from.expression() != source {
		x.editBody(body, func(edited rest.Object) { rest.Child(edited, "source")["index"] = from.terms })
	}
	return to.cluster, x.checkServed(to.cluster, named.InSearch([]byte(body.Get("source.query").Raw)))
}

// snapshot is refused if its indices are on several clusters, since it would lack some, or hold stale copies of them.
func (x *exchange) snapshot(body gjson.Result) (string, error) {
	given := cmp.Or(expressionOf(body.Get("indices")), "*")
	shares, err := x.sharesOf(given)
	if err != nil {
		return "", err
	} else if len(shares) > 1 {
		return "", diag.New(diag.Unsupported, "[%s] is on the clusters %s and %s, and a snapshot holds the indices of one",
			given, shares[0].cluster, shares[1].cluster).
			Hint("take one of each: list its indices, or write them as in %s:*", shares[0].cluster)
	}
	if shares[0].expression() != given {
		x.editBody(body, func(edited rest.Object) { edited["indices"] = shares[0].expression() })
	}
	return shares[0].cluster, nil
}

// restoredBy returns the terms for the indices that a restore makes.
func restoredBy(body gjson.Result) (terms []string) {
	renaming, err := regexp.Compile(body.Get("rename_pattern").Str)
	replacement := regexp.MustCompile(`\$(\d)`).ReplaceAllString(body.Get("rename_replacement").Str, `$${$1}`)
	for term := range strings.SplitSeq(cmp.Or(expressionOf(body.Get("indices")), "*"), ",") {
		switch {
		case strings.HasPrefix(term, "-"):
		case !body.Get("rename_pattern").Exists():
			terms = append(terms, term)
		case err != nil || indexname.IsPattern(term):
			terms = append(terms, "*")
		default:
			terms = append(terms, renaming.ReplaceAllString(term, replacement))
		}
	}
	return terms
}

// restore goes by the routes alone, since its indices need not exist.
func (x *exchange) restore(body gjson.Result) (string, error) {
	terms := append(restoredBy(body), "*")
	on := x.candidatesOf("", terms[0])[0].Cluster
	return on, x.checkServed(on, named.Indices{Read: terms[:max(len(terms)-1, 1)]})
}

// searchLater starts an asynchronous search.
func (x *exchange) searchLater(body gjson.Result) (string, error) {
	params := x.r.URL.Query()
	given := cmp.Or(params.Get("index"), "*")
	to, err := x.oneShare(given)
	if err != nil {
		return "", err
	}
	if to.expression() != given {
		params.Set("index", to.expression())
		x.setParams(params)
	}
	return to.cluster, x.checkServed(to.cluster, named.InSearch([]byte(body.Raw)))
}
