package migrate

import (
	"context"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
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
	// expandWildcards is the request's parameter of that name.
	expandWildcards string
	// hidesNames is set where the caller never sees the resolved terms, so that the proxy may list indices for one who may not.
	hidesNames bool
	// listsStreams and listsAliases are set for an API that answers with those, and not with their indices.
	listsStreams, listsAliases bool
}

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
		if name == "" {
			rest = term
		}
		rest, candidates, err := r.routesOf(name, rest)
		if err != nil {
			return nil, err
		}
		if at, isOne := r.onePlace(candidates); isOne {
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

// routesOf returns the routes that a term may take. Date math that routes cut across becomes the name that it has now.
func (r resolver) routesOf(clusterName, term string) (string, routes, error) {
	candidates := r.candidatesOf(clusterName, term)
	if _, isOne := r.onePlace(candidates); !isOne && indexname.IsDateMath(term) {
		name, ok := indexname.At(term, time.Now())
		if !ok {
			return "", nil, diag.New(diag.Unsupported, "[%s] may be on several clusters, and the proxy cannot work out its date", term).
				Hint("name the index, or write the date from now with y, M, d, H, m and s")
		}
		term, candidates = name, r.candidatesOf("", name)
	}
	if len(candidates) == 1 && candidates[0].refusal != nil {
		return "", nil, candidates[0].refusal
	}
	return term, candidates, nil
}

func (r resolver) candidatesOf(clusterName, term string) routes {
	switch {
	case clusterName != "":
		return routes{{Cluster: clusterName}}
	case strings.Contains(term, ":") && !indexname.IsDateMath(term): // for cross-cluster search
		return routes{toUpstream}
	}
	return r.routes.candidates(indexname.AsPattern(term))
}

func (r resolver) onePlace(candidates routes) (place, bool) {
	at := r.placeOf(candidates[0])
	return at, !slices.ContainsFunc(candidates, func(other *Route) bool { return r.placeOf(other) != at || other.refusal != nil })
}
