package catalog

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
)

var backingIndex = regexp.MustCompile(`^\.ds-(.*?)(-\d{4}\.\d\d\.\d\d)?-\d+$`)

// namesDirectly reports whether the pattern reaches the indices without an alias, which could filter them.
func (n *Narrowing) namesDirectly(names []string) bool {
	terms := strings.Split(n.whole.Written, ",")
	return !slices.ContainsFunc(terms, func(term string) bool { return strings.HasPrefix(term, "-") }) &&
		!slices.ContainsFunc(names, func(name string) bool {
			name = backingIndex.ReplaceAllString(name, "$1")
			return !slices.ContainsFunc(terms, func(term string) bool { return value.MatchesPattern(term, name) })
		})
}

var plainAliases = NewFact[bool](time.Hour)

// hasPlainAliases reports whether the indices have aliases, and none that filters or routes searches.
func (n *Narrowing) hasPlainAliases(ctx context.Context, c *Catalog, names []string, guess bool) bool {
	key := CallerKey(ctx, n.whole.Cluster, n.whole.Written, names)
	plain, remembered := plainAliases.Recall(c, key)
	if remembered && guess {
		return plain
	}
	plain, seen := true, map[string]bool{}
	terms := strings.Split(n.whole.Written, ",")
	answered, err := c.Optional(ctx, func() error {
		return c.Clusters[n.whole.Cluster].EachIndex(ctx, strings.Join(names, ","), []string{"_alias"}, func(index string, body gjson.Result) {
			for name, alias := range body.Get("aliases").ForEach {
				if slices.ContainsFunc(terms, func(term string) bool { return value.MatchesPattern(term, name.Str) }) {
					plain, seen[index] = plain && !alias.Get("filter").Exists() && !alias.Get("search_routing").Exists(), true
				}
			}
		})
	}, "aliases", n.whole.Cluster, n.whole.Written)
	plain = plain && answered && len(seen) == len(names)
	if !answered && err == nil {
		plain = n.searchesAlike(ctx, c, names)
	}
	plainAliases.Remember(c, key, plain)
	return plain
}

// searchesAlike serves the stock roles, which may not read aliases. A search of the indices
// by name must reach the same shards, with the same query, as one through the source.
func (n *Narrowing) searchesAlike(ctx context.Context, c *Catalog, names []string) bool {
	queries := func(indices string) (map[Shard]string, error) {
		search := profiledSearch(indices)
		search.Body["query"] = dsl.InIndices(names)
		search.Query.Set("pre_filter_shard_size", "1")
		reply, err := c.Clusters[n.whole.Cluster].Search(ctx, search)
		return shardQueries(reply, names), err
	}
	byName := Beside(func() (map[Shard]string, error) { return queries(strings.Join(names, ",")) })
	through, err := queries(n.whole.Written)
	direct, failure := byName()
	return err == nil && failure == nil && len(direct) > 0 && maps.Equal(through, direct)
}
