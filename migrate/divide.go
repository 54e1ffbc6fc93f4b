package migrate

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
)

// match is an index, an alias or a data stream that a pattern finds on a cluster.
type match struct {
	name    string
	indices []string
	// aliases are those of an index.
	aliases           []string
	isAlias, isClosed bool
}

// divide gives each place the pattern, less what is there but routed elsewhere. A
// share that would read nothing has no routes.
func (r resolver) divide(ctx context.Context, pattern string, candidates routes, later []string) (shares []*share, err error) {
	pattern = indexname.AsPattern(pattern)
	for _, candidate := range candidates {
		at := r.placeOf(candidate)
		if slices.ContainsFunc(shares, func(other *share) bool { return other.place == at }) {
			continue
		}
		matches, err := r.matchesAt(ctx, at, pattern)
		if err != nil {
			return nil, err
		}
		shares = append(shares, r.shareOf(at, pattern, matches, later))
	}
	return shares, nil
}

func (r resolver) shareOf(at place, pattern string, matches []match, later []string) *share {
	s := &share{place: at}
	// own can stand for the pattern, if all of them are whole. held are all names that lead to an index that is served here.
	var own, held, foreign []string
	areWhole := true
	for _, m := range matches {
		served := 0
		for _, index := range m.indices {
			if route := r.routeThrough(m, index); r.placeOf(route) != at {
				foreign = append(foreign, index)
			} else {
				served++
				held = append(append(held, m.name, index), m.aliases...)
				if !isExcluded(m.name, later) && !slices.Contains(s.routes, route) {
					s.routes = append(s.routes, route)
				}
			}
		}
		if served == 0 && (r.listsAliases || (r.listsStreams && !m.isAlias)) {
			foreign = append(foreign, m.name)
		}
		if served > 0 && !isExcluded(m.name, later) && (!m.isClosed || r.expandWildcards != "") {
			own = append(own, m.name)
			areWhole = areWhole && served == len(m.indices)
		}
	}
	s.terms = append([]string{pattern}, r.exclusions(at, foreign, held)...)
	if !indexname.Fits(s.expression()) && len(own) > 0 && areWhole {
		if instead := r.shortened(pattern, own, matches); len(strings.Join(instead, ",")) < len(s.expression()) {
			s.terms = instead
		}
	}
	return s
}

// routeThrough lets an alias that has a route in the file take along those of its indices that have none.
func (r resolver) routeThrough(m match, index string) *Route {
	route := r.routes.of(index)
	if own := r.routes.of(m.name); route == toUpstream && own.isFromFile() {
		return own
	}
	return route
}

// exclusions name indices, since a cluster leaves in those of an excluded alias or data stream. Where it leaves
// out nothing that is held, a route's own pattern stands for its indices, also for those that are created meanwhile.
func (r resolver) exclusions(at place, foreign, held []string) (terms []string) {
	isSafe := map[*Route]bool{}
	for _, name := range foreign {
		route := r.routes.of(name)
		if _, known := isSafe[route]; !known {
			isSafe[route] = route != toUpstream && indexname.IsPattern(route.Index) &&
				!slices.ContainsFunc(r.routes.candidates(route.Index), func(other *Route) bool { return r.placeOf(other) == at }) &&
				!slices.ContainsFunc(held, func(own string) bool { return indexname.Matches(route.Index, own) })
		}
		if isSafe[route] {
			name = route.Index
		}
		terms = append(terms, "-"+name)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// shortened puts the pattern of a route for its names, where that matches no other name.
func (r resolver) shortened(pattern string, own []string, matches []match) (terms []string) {
	isSafe := map[*Route]bool{}
	for _, name := range own {
		route := r.routes.of(name)
		if _, known := isSafe[route]; !known {
			isSafe[route] = route != toUpstream && indexname.Matches(pattern, route.Index) &&
				!slices.ContainsFunc(matches, func(m match) bool {
					return indexname.Matches(route.Index, m.name) && !m.isClosed && !slices.Contains(own, m.name)
				})
		}
		if isSafe[route] {
			name = route.Index
		}
		terms = append(terms, name)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func isExcluded(name string, terms []string) bool {
	return slices.ContainsFunc(terms, func(term string) bool {
		return strings.HasPrefix(term, "-") && indexname.Matches(term[1:], name)
	})
}

func (r resolver) matchesAt(ctx context.Context, at place, pattern string) (matches []match, err error) {
	for _, name := range at.clusters() {
		request := cluster.Request{
			Method: http.MethodGet, Path: cluster.Path("_resolve", "index", pattern),
			Query: url.Values{"expand_wildcards": {cmp.Or(r.expandWildcards, "open,closed")}},
		}
		reply, err := r.cluster(name).Do(ctx, request)
		if r.hidesNames && cluster.HasStatus(err, http.StatusForbidden) {
			if listed, ownErr := r.cluster(name).Do(cluster.WithCaller(ctx, cluster.Service()), request); ownErr == nil {
				reply, err = listed, nil
			}
		}
		if err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return nil, err
		}
		for kind, list := range gjson.Parse(reply).ForEach {
			for _, found := range list.ForEach {
				m := match{name: found.Get("name").Str, aliases: textsOf(found.Get("aliases")), isAlias: kind.Str == "aliases"}
				m.indices = slices.Concat(textsOf(found.Get("indices")), textsOf(found.Get("backing_indices")))
				if kind.Str == "indices" {
					m.indices = []string{m.name}
					m.isClosed = slices.Contains(textsOf(found.Get("attributes")), "closed")
				}
				matches = append(matches, m)
			}
		}
	}
	return matches, nil
}

// textsOf takes one text as a list of it.
func textsOf(list gjson.Result) (texts []string) {
	for _, each := range list.Array() {
		texts = append(texts, each.String())
	}
	return texts
}
