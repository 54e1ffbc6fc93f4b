package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pplproxy/internal/indexname"
)

// Route says where the indices that match a pattern are.
type Route struct {
	Index string `yaml:"index" json:"index"`
	// Cluster takes every request, or with Both every request but PPL.
	Cluster string `yaml:"cluster" json:"cluster"`

	Both          []string `yaml:"both" json:"both,omitempty"`
	Winner        string   `yaml:"winner" json:"winner,omitempty"`
	VersionColumn string   `yaml:"version_column" json:"version_column,omitempty"`

	Shadow string   `yaml:"shadow" json:"shadow,omitempty"`
	Sample *float64 `yaml:"sample" json:"sample,omitempty"`

	// Move names the move that the route comes from.
	Move string `yaml:"-" json:"move,omitempty"`
	// isOfAlias is set for the route that an alias has through its indices. refusal is why it cannot be used, if so.
	isOfAlias bool
	refusal   error
}

const (
	firstRowWins  = "first_row"
	versionWins   = "version"
	defaultSample = 0.1
)

// routes have one pattern each, and end with toUpstream. The first match counts.
type routes []*Route

var toUpstream = &Route{Index: "*", Cluster: Upstream}

// SetRoutes puts routes in force for the requests that start from now on. If one
// is wrong, nothing changes.
func (r *Router) SetRoutes(given []Route) error {
	var all routes
	for i, route := range given {
		if err := r.complete(&route); err != nil {
			return fmt.Errorf("route %d (%s): %w", i+1, route.Index, err)
		}
		for pattern := range strings.SplitSeq(route.Index, ",") {
			single := route
			single.Index = strings.TrimSpace(pattern)
			if !indexPattern.MatchString(single.Index) {
				return fmt.Errorf("route %d: index %q is not a lower-case name or a pattern with *", i+1, single.Index)
			}
			if at := slices.IndexFunc(all, func(earlier *Route) bool { return indexname.Matches(earlier.Index, single.Index) }); at >= 0 {
				return fmt.Errorf("route %d (%s) would never apply, since %s comes before it", i+1, single.Index, all[at].Index)
			}
			all = append(all, &single)
		}
	}
	r.routes.Store(new(append(all, toUpstream)))
	r.refusal.Store(nil)
	return nil
}

var indexPattern = regexp.MustCompile(`^[^-_+A-Z\\/?"<>|\s#:][^A-Z\\/?"<>|\s#:]*$`)

// complete checks a route and fills in its defaults.
func (r *Router) complete(route *Route) error {
	for _, name := range append([]string{cmp.Or(route.Cluster, Upstream), cmp.Or(route.Shadow, Upstream)}, route.Both...) {
		if !r.knows(name) {
			return fmt.Errorf("no cluster is named %q; there are %s, and adding one takes a restart", name, strings.Join(r.names(), ", "))
		}
	}
	if len(route.Both) > 0 {
		route.Cluster, route.Winner = cmp.Or(route.Cluster, route.Both[0]), cmp.Or(route.Winner, firstRowWins)
	}
	if route.Shadow != "" {
		route.Cluster, route.Sample = cmp.Or(route.Cluster, Upstream), cmp.Or(route.Sample, new(defaultSample))
	}
	switch both := len(route.Both) > 0; {
	case route.Cluster == "":
		return errors.New("it needs cluster, both or shadow")
	case both && (len(route.Both) != 2 || route.Both[0] == route.Both[1]):
		return errors.New("both takes two different clusters")
	case both && !slices.Contains(route.Both, route.Cluster):
		return errors.New("cluster must be one of both")
	case both && route.Shadow != "":
		return errors.New("it cannot have both and shadow")
	case !both && route.Winner != "":
		return errors.New("winner needs both")
	case both && route.Winner != firstRowWins && route.Winner != versionWins:
		return fmt.Errorf("winner must be %s or %s", firstRowWins, versionWins)
	case (route.Winner == versionWins) != (route.VersionColumn != ""):
		return errors.New("winner: version and version_column go together")
	case route.Shadow == route.Cluster:
		return errors.New("shadow must be another cluster")
	case route.Sample != nil && (route.Shadow == "" || !(*route.Sample >= 0 && *route.Sample <= 1)):
		return errors.New("sample needs shadow, and is a share from 0 to 1")
	}
	return nil
}

// names lists the clusters, the upstream first.
func (r *Router) names() []string {
	names := slices.Sorted(maps.Keys(r.Clusters))
	names[0] = Upstream
	return names
}

// of returns the route of a name. For a pattern, it is the first that covers it all.
func (rs routes) of(name string) *Route {
	name = indexname.StreamOf(name)
	earlier := indexname.Unmarked(name) // an index that was reshaped in place keeps its route
	return rs[slices.IndexFunc(rs, func(route *Route) bool {
		return indexname.Matches(route.Index, name) || (earlier != name && indexname.Matches(route.Index, earlier))
	})]
}

// candidates returns the routes that a name, or something a pattern matches, may take.
func (rs routes) candidates(pattern string) (found routes) {
	last, streams := rs.of(pattern), indexname.StreamsOf(pattern)
	for _, route := range rs[:slices.Index(rs, last)] {
		if indexname.Overlap(route.Index, indexname.StreamOf(pattern)) || (streams != "" && indexname.Overlap(route.Index, streams)) {
			found = append(found, route)
		}
	}
	return append(found, last)
}

func (route *Route) isFromFile() bool {
	return route != toUpstream && route.Move == "" && !route.isOfAlias
}
