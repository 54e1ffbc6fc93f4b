package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
)

// mayName reports whether a search of some indices by name reads what one through their source does.
// An alias may filter or route it.
func (c *Catalog) mayName(ctx context.Context, s Source, names []string) bool {
	return indexname.Fits(strings.Join(names, ",")) &&
		(namesDirectly(s.Pattern, names) || c.hasPlainAliases(ctx, s, strings.Split(s.Pattern, ","), names))
}

// namesDirectly reports whether a pattern reaches some indices without an alias.
func namesDirectly(pattern string, names []string) bool {
	terms := strings.Split(pattern, ",")
	return !slices.ContainsFunc(terms, func(term string) bool { return strings.HasPrefix(term, "-") }) &&
		!slices.ContainsFunc(names, func(name string) bool {
			return !slices.Contains(terms, name) && !indexname.MatchesAny(terms, indexname.StreamOf(name))
		})
}

// hasPlainAliases reports whether the indices have aliases, and none that filters or routes searches.
func (c *Catalog) hasPlainAliases(ctx context.Context, s Source, terms, names []string) bool {
	plain, seen := true, map[string]bool{}
	answered, err := c.Optional(ctx, func() error {
		return c.Clusters[s.Cluster].EachIndex(ctx, strings.Join(names, ","), []string{"_alias"}, nil, func(index string, body gjson.Result) {
			for name, alias := range body.Get("aliases").ForEach {
				if indexname.MatchesAny(terms, name.Str) {
					plain = plain && !alias.Get("filter").Exists() && !alias.Get("search_routing").Exists()
					seen[index] = true
				}
			}
		})
	}, "aliases", s.Cluster, s.Pattern)
	if !answered && err == nil {
		return c.searchesAlike(ctx, s, names)
	}
	return plain && answered && len(seen) == len(names)
}

// searchesAlike serves the stock roles, which may not read aliases. A search of the indices
// by name must reach the same shards, with the same query, as one through the source.
func (c *Catalog) searchesAlike(ctx context.Context, s Source, names []string) bool {
	queries := func(indices string) (map[Shard]string, error) {
		search := profiledSearch()
		search.Indices = indices
		search.Body["query"] = dsl.InIndices(names)
		search.Query.Set("pre_filter_shard_size", "1")
		reply, err := c.Clusters[s.Cluster].Search(ctx, search)
		return shardQueries(reply, names), err
	}
	byName := Beside(func() (map[Shard]string, error) { return queries(strings.Join(names, ",")) })
	through, err := queries(s.Pattern)
	direct, failure := byName()
	return err == nil && failure == nil && len(direct) > 0 && maps.Equal(through, direct)
}
