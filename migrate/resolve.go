package migrate

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// place is where a request goes: one cluster, or two that hold copies.
type place struct {
	cluster, second string
	versionColumn   string
}

func (p place) clusters() []string {
	if p.second == "" {
		return []string{p.cluster}
	}
	return []string{p.cluster, p.second}
}

func primaryPlace(route *Route) place { return place{cluster: route.Cluster} }

// share is the part of an index expression that goes to one place.
type share struct {
	place
	terms []string
	// routes are those that the terms may take.
	routes routes
}

func (s *share) expression() string { return strings.Join(s.terms, ",") }

// resolver splits index expressions under one set of routes.
type resolver struct {
	*Router
	routes  routes
	placeOf func(*Route) place
}

var dateMath = regexp.MustCompile(`^<([^{]*)\{.*\}([^}]*)>$`)

// resolve returns at least one share. It asks the clusters, as the caller, only
// about a pattern that routes cut across.
func (r resolver) resolve(ctx context.Context, terms []string) ([]*share, error) {
	var shares []*share
	add := func(at place, by routes, terms ...string) {
		i := slices.IndexFunc(shares, func(s *share) bool { return s.place == at })
		if i < 0 {
			i, shares = len(shares), append(shares, &share{place: at})
		}
		shares[i].terms, shares[i].routes = append(shares[i].terms, terms...), append(shares[i].routes, by...)
	}
	nothing := &share{place: place{cluster: Upstream}, terms: terms}
	for i, term := range terms {
		name, rest, excluded := r.parse(term)
		if excluded && i > 0 {
			for _, s := range shares {
				if (name == "" || name == s.cluster) && strings.Contains(s.expression(), "*") {
					s.terms = append(s.terms, "-"+rest)
				}
			}
			continue
		}
		candidates := r.candidatesOf(name, rest)
		if route := candidates[0]; route.isMissing && route.Index == rest {
			return nil, diag.New(diag.Conflict, "the indices of the alias [%s] are routed to %s, which has no such alias; add it there", rest, route.Cluster)
		}
		if at := r.placeOf(candidates[0]); !slices.ContainsFunc(candidates, func(c *Route) bool { return r.placeOf(c) != at }) {
			if name == "" {
				rest = term
			}
			add(at, candidates, rest)
			continue
		}
		parts, err := r.divide(ctx, rest, candidates, terms[i+1:])
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			nothing = part
			if len(part.routes) > 0 {
				add(part.place, part.routes, part.terms...)
			}
		}
	}
	if len(shares) == 0 {
		return []*share{nothing}, nil
	}
	return shares, nil
}

// parse takes off a term's minus, and its prefix if that names a configured cluster.
func (r resolver) parse(term string) (clusterName, rest string, excluded bool) {
	rest, excluded = strings.CutPrefix(term, "-")
	if prefix, after, ok := strings.Cut(rest, ":"); ok && r.knows(prefix) {
		after, minus := strings.CutPrefix(after, "-")
		return prefix, after, excluded || minus
	}
	return "", rest, excluded
}

func (r resolver) candidatesOf(clusterName, term string) routes {
	switch {
	case clusterName != "":
		return routes{{Cluster: clusterName}}
	case term == "_all":
		return r.routes.candidates("*")
	case strings.HasPrefix(term, "<"):
		return r.routes.candidates(dateMath.ReplaceAllString(term, "$1*$2"))
	case strings.Contains(term, ":"): // for cross-cluster search
		return routes{toUpstream}
	}
	return r.routes.candidates(term)
}

// longestExpression keeps a request line well within a cluster's 4 KB.
const longestExpression = 2000

// divide gives each place the pattern, less what is there but routed elsewhere. A
// share that would read nothing has no routes.
func (r resolver) divide(ctx context.Context, pattern string, candidates routes, later []string) (shares []*share, err error) {
	if pattern == "_all" {
		pattern = "*"
	}
	for _, candidate := range candidates {
		s := &share{place: r.placeOf(candidate), terms: []string{pattern}}
		if slices.ContainsFunc(shares, func(other *share) bool { return other.place == s.place }) {
			continue
		}
		names, err := r.namesAt(ctx, s.place, pattern)
		if err != nil {
			return nil, err
		}
		var own []string
		for _, name := range names {
			if route := r.routes.candidates(name)[0]; r.placeOf(route) != s.place {
				s.terms = append(s.terms, "-"+name)
			} else if !isExcluded(name, later) {
				own, s.routes = append(own, name), append(s.routes, route)
			}
		}
		if len(own) > 0 && len(s.expression()) > longestExpression && len(own) < len(s.terms) {
			s.terms = own
		}
		if len(own) > 0 || len(shares) == 0 || strings.Contains(pattern, "*") {
			shares = append(shares, s)
		}
	}
	return shares, nil
}

func isExcluded(name string, terms []string) bool {
	return slices.ContainsFunc(terms, func(term string) bool {
		return strings.HasPrefix(term, "-") && value.MatchesPattern(term[1:], name)
	})
}

// namesAt lists what a pattern matches, but for aliases that add no index to it.
func (r resolver) namesAt(ctx context.Context, at place, pattern string) (names []string, err error) {
	for _, name := range at.clusters() {
		reply, err := r.Engine.Clusters[engineName(name)].Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_resolve", "index", pattern)})
		if err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
			return nil, err
		}
		direct := map[string]bool{}
		for _, found := range slices.Concat(gjson.Get(reply, "indices.#.name").Array(), gjson.Get(reply, "data_streams.#.name").Array()) {
			direct[found.Str], names = true, append(names, found.Str)
		}
		for _, alias := range gjson.Get(reply, "aliases").ForEach {
			if slices.ContainsFunc(alias.Get("indices").Array(), func(index gjson.Result) bool { return !direct[index.Str] }) {
				names = append(names, alias.Get("name").Str)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
