package migrate

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
	"pplproxy/migrate/move/route"
)

// exchange is one ordinary request on its way.
type exchange struct {
	resolver
	rest.Target
	w    http.ResponseWriter
	r    *http.Request
	view *route.View
	// change is set for a write that is passed through, and must be confirmed.
	change *change
	// aliasCheck is set for a read that is sent again if an alias has changed.
	aliasCheck *aliasCheck
}

// ServeHTTP routes every request but PPL.
func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	x := &exchange{Target: rest.TargetOf(request), w: w, r: request.WithContext(request.Context())}
	x.resolver = resolver{Router: r, placeOf: primaryPlace, hidesNames: true, expandWildcards: request.URL.Query().Get("expand_wildcards")}
	x.listsAliases = x.API == "_resolve/index"
	x.listsStreams = x.listsAliases || strings.HasPrefix(x.API, "_data_stream")
	x.routeBy(r.Moves.Current())
	if err := x.serve(); err != nil {
		refusal := x.errorReply(err)
		x.relay(refusal, refusal.Body.Bytes())
	}
}

func (x *exchange) routeBy(view *route.View) {
	x.view = view
	x.routes = x.routesAt(view)
}

// isAllUpstream reports whether there is no choice of cluster, so that nothing need be understood.
func (x *exchange) isAllUpstream() bool { return len(x.routes) == 1 && !strings.Contains(x.Index, ":") }

// hasSwitched reports whether another cluster serves something now, or did so under a move.
func (x *exchange) hasSwitched() bool {
	return !x.isAllUpstream() || slices.ContainsFunc(x.view.Moves, func(r route.Record) bool { return r.Turn > 0 && !r.InPlace() })
}

func (x *exchange) serve() error {
	switch index := rest.IndexRouteOf(x.r.Context()); {
	case index != "":
		x.passTo(x.candidatesOf("", index)[0].Cluster)
	case x.Method == http.MethodOptions:
		x.passTo(x.Home())
	case x.Scope == rest.OfCluster:
		return x.aboutCluster()
	case x.Scope == rest.OfDefinition && x.Reads():
		x.passTo(x.Home())
	case x.Scope == rest.OfDefinition:
		return x.define()
	case x.Scope == rest.OfHandle:
		return x.findHandle()
	case x.WritesDocuments():
		return x.writeDocuments()
	case !x.Reads() || x.changedBySQL() != "":
		return x.writeOther()
	default:
		return x.readByAliases()
	}
	return nil
}

// route sends a request to the cluster of its indices, or merges the answers of several, or refuses it.
func (x *exchange) route() error {
	if err := x.takeSourceParameter(); err != nil {
		return err
	}
	switch {
	case x.API == "_search" && x.Index == "" && x.hasPointInTime():
		return x.findHandle()
	case strings.HasPrefix(x.API, "_msearch") && x.hasSwitched():
		return x.split(multiSearch)
	case x.API == "_plugins/_sql" && x.hasSwitched():
		return x.routeSQL()
	case x.API == "_rollover" && x.hasSwitched():
		return x.rollOver()
	case x.isAllUpstream():
		x.passTo(Upstream)
		return nil
	case x.Scope == rest.OfPath:
		return x.routeByPath()
	}
	return x.routeByBody()
}

func (x *exchange) routeByPath() error {
	if x.API == "_alias" && x.Index == "" && x.Reads() && x.ID != "" && !strings.Contains(x.ID, "*") {
		if shares, err := x.sharesOf(x.ID); err == nil && len(shares) == 1 && x.ID != "_all" {
			x.passTo(shares[0].cluster)
			return nil
		}
	}
	shares, err := x.sharesOf(cmp.Or(x.Index, "*"))
	if err != nil {
		return err
	}
	for _, s := range shares {
		if err := x.checkOtherIndices(s); err != nil {
			return err
		}
	}
	if len(shares) > 1 {
		return x.merge(shares)
	}
	x.aimAt(shares[0])
	x.pass(shares[0])
	return nil
}

func (x *exchange) sharesOf(expression string) ([]*share, error) {
	shares, err := x.resolve(x.r.Context(), strings.Split(expression, ","))
	if x.aliasCheck != nil {
		x.aliasCheck.relyOn(x.r.Context(), shares)
	}
	return shares, err
}

// oneShare is for a request that no two clusters can answer together.
func (x *exchange) oneShare(expression string) (*share, error) {
	shares, err := x.sharesOf(expression)
	if err != nil {
		return nil, err
	} else if len(shares) > 1 {
		return nil, errSpans(expression, shares)
	}
	return shares[0], nil
}

// pathFor returns the request's path for one share of its indices.
func (x *exchange) pathFor(s *share) string {
	// An index remembers the date math that it was created with.
	createsByDate := x.API == "" && x.Method == http.MethodPut && indexname.IsDateMath(x.Index)
	if s.expression() == cmp.Or(x.Index, "*") || createsByDate {
		return x.r.URL.EscapedPath()
	}
	return x.PathWith(s.expression())
}

func (x *exchange) aimAt(s *share) { x.setPath(x.pathFor(s)) }

func (x *exchange) setPath(escaped string) {
	address := *x.r.URL
	address.RawPath = escaped
	address.Path, _ = url.PathUnescape(address.RawPath) // it was escaped here, or checked by the server
	x.r.URL = &address
}

func errSpans(expression string, shares []*share) error {
	return diag.New(diag.Unsupported, "[%s] is on the clusters %s and %s, and this request can go to only one",
		expression, shares[0].cluster, shares[1].cluster).Hint("name the indices of one cluster, or use PPL, which reads both")
}
