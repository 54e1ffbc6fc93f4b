package migrate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

// exchange is one ordinary request on its way.
type exchange struct {
	resolver
	w http.ResponseWriter
	r *http.Request
	// segments are those of the path, still escaped. The one at indexAt, unless that
	// is -1, is an index expression.
	segments []string
	indexAt  int
	api      string
}

// ServeHTTP routes every request but PPL.
func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	view := r.Moves.Current()
	x := &exchange{resolver: resolver{Router: r, routes: r.routesAt(view), placeOf: primaryPlace}, w: w, r: request.WithContext(request.Context())}
	x.parsePath()
	answer := x.route
	if view.Active() && x.isWrite() {
		answer = x.write
	}
	if err := answer(); err != nil {
		r.WriteError(w, err)
	}
	// The reply is small enough to be still in the buffer, so its client finds the alias routed.
	if first, _, _ := strings.Cut(x.api, "/"); x.isWrite() && slices.Contains([]string{"", "_alias", "_aliases", "_rollover"}, first) {
		r.ReadAliases(request.Context())
	}
}

// indexAfter lists the paths that are followed by an index expression.
var indexAfter = []string{
	"_cat/indices", "_cat/count", "_cat/shards", "_cat/segments", "_cat/recovery", "_cluster/health", "_resolve/index", "_data_stream", "_alias",
}

func (x *exchange) parsePath() {
	x.segments, x.indexAt = strings.Split(strings.Trim(x.r.URL.EscapedPath(), "/"), "/"), -1
	api := x.segments
	if first := api[0]; first == "_all" || (first != "" && !strings.HasPrefix(first, "_")) {
		x.indexAt, api = 0, api[1:]
	}
	for n := 1; x.indexAt < 0 && n < len(api); n++ {
		if slices.Contains(indexAfter, strings.Join(api[:n], "/")) && !strings.HasPrefix(api[n], "_") {
			x.indexAt, api = n, api[:n]
		}
	}
	x.api = strings.Join(api, "/")
}

func (x *exchange) index() string {
	if x.indexAt < 0 {
		return ""
	}
	index, _ := url.PathUnescape(x.segments[x.indexAt]) // the server has checked it
	return index
}

func (x *exchange) route() error {
	switch first, _, _ := strings.Cut(x.api, "/"); {
	case rest.IndexRouteOf(x.r.Context()) != "":
		x.Passthrough[x.routes.candidates(rest.IndexRouteOf(x.r.Context()))[0].Cluster].ServeHTTP(x.w, x.r)
	case x.indexAt < 0 && x.holdsHandle():
		x.findHandle()
	case len(x.routes) == 1 && !strings.Contains(x.index(), ":"):
		x.Passthrough[Upstream].ServeHTTP(x.w, x.r)
	case x.r.Method == http.MethodOptions || (x.api == "_alias" && strings.Contains(x.index(), "*") && x.indexAt > 0):
		x.Passthrough[x.Home()].ServeHTTP(x.w, x.r)
	case x.isBulk():
		return x.split(bulk)
	case first == "_msearch":
		return x.split(multiSearch)
	case x.api == "_mget" || x.api == "_mtermvectors":
		return x.split(multiGet)
	case x.indexAt >= 0:
		return x.routeByPath()
	case x.changesSharedDefinition():
		return x.broadcast()
	case (first == "_search" && !strings.HasPrefix(x.api, "_search/pipeline")) || first == "_count" || first == "_stats":
		x.segments, x.indexAt = append([]string{"_all"}, x.segments...), 0
		return x.routeByPath()
	case x.api == "_cat/indices":
		x.segments, x.indexAt = append(x.segments, "*"), len(x.segments)
		return x.routeByPath()
	case first == "_snapshot" && len(x.segments) == 3 && x.r.Method != http.MethodGet && x.r.Method != http.MethodDelete && x.segments[2][0] != '_':
		return x.snapshot()
	case slices.Contains(indexAfter, x.api) || x.api == "_cluster/stats" || x.api == "_segments":
		x.passWithWarning("*")
	case x.api == "_reindex":
		return x.routeByBody("dest.index", "[source].#(remote==~false)#.index")
	case x.api == "_aliases" && x.r.Method == http.MethodPost:
		return x.routeByBody("actions.#.*.index", "actions.#.*.indices")
	default:
		x.Passthrough[x.Home()].ServeHTTP(x.w, x.r)
	}
	return nil
}

func (x *exchange) routeByPath() error {
	shares, err := x.resolve(x.r.Context(), strings.Split(x.index(), ","))
	switch {
	case err != nil:
		return err
	case len(shares) > 1 && x.api == "_search":
		return x.searchAcross(shares)
	case len(shares) > 1 && x.api == "_cat/indices":
		return x.listAcross(shares)
	case len(shares) > 1 && x.isMergeable():
		return x.gather(shares)
	case len(shares) > 1:
		return errSpans(x.index(), shares)
	}
	x.r.URL = x.urlFor(shares[0])
	x.pass(shares[0])
	return nil
}

func (x *exchange) urlFor(s *share) *url.URL {
	if s.expression() == x.index() {
		return x.r.URL
	}
	segments, address := slices.Clone(x.segments), *x.r.URL
	segments[x.indexAt] = url.PathEscape(s.expression())
	address.RawPath = "/" + strings.Join(segments, "/")
	address.Path, _ = url.PathUnescape(address.RawPath)
	return &address
}

func errSpans(expression string, shares []*share) error {
	return diag.New(diag.Unsupported, "[%s] is on the clusters %s and %s, and this request can go to only one", expression, shares[0].cluster, shares[1].cluster).
		Hint("name the indices of one cluster, or use PPL, which reads both")
}

// routeByBody is for a request that names its indices at some paths of its body.
func (x *exchange) routeByBody(paths ...string) error {
	body, _ := x.peekBody(largestShadowed)
	var terms []string
	var collect func(names gjson.Result, depth int)
	collect = func(names gjson.Result, depth int) {
		const deepest = 3 // a list for each action, or none that the cluster takes
		if names.IsArray() && depth < deepest {
			for _, name := range names.ForEach {
				collect(name, depth+1)
			}
		} else if names.Str != "" {
			terms = append(terms, strings.Split(names.Str, ",")...)
		}
	}
	for _, path := range paths {
		collect(gjson.GetBytes(body, path), 0)
	}
	shares, err := x.resolve(x.r.Context(), terms)
	if err != nil {
		return err
	} else if len(shares) > 1 {
		return errSpans(strings.Join(terms, ","), shares)
	}
	x.Passthrough[shares[0].cluster].ServeHTTP(x.w, x.r)
	return nil
}
