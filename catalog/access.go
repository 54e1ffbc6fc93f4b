package catalog

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// Access is what the cluster shows of the rules under which a caller reads a table.
// Field-level rules are not here: they show in the caller's mappings.
type Access struct {
	// DocumentRules is set if some documents may be hidden. Nothing else can then be known, so Masking is set too.
	DocumentRules bool
	// Masking is set unless the cluster has shown that it masks no field of these indices.
	Masking bool
	// filters has what each shard runs in place of match_all, which shows an alias's filter.
	// A shard that an alias's routing leaves out is missing.
	filters map[Shard]string
}

// Access asks the cluster, once for each query. It also wakes a shard that is idle.
func (c *Catalog) Access(ctx context.Context, t *schema.Table) (Access, error) {
	return once(ctx, c, [2]string{"access", t.Identity()}, func(ctx context.Context) (Access, error) {
		return c.askAccess(ctx, t)
	})
}

// Rules is the dependency on what the caller may see of a table.
type Rules struct {
	Catalog *Catalog
	Table   *schema.Table
}

// Check implements Dependency. A caller who has lost the right to search is refused here.
func (r Rules) Check(ctx context.Context) (Evidence, error) {
	sight, err := r.Catalog.SightOf(ctx, r.Table)
	if err != nil {
		return Evidence{}, err
	}
	var all []Key
	for _, name := range r.Table.Indices {
		all = append(all, sight.Whole(name))
	}
	return Evidence{Access: KeyOf(all...)}, nil
}

// NoSecurity is the dependency of an answer that reads unmapped fields, since no mapping shows their rules.
type NoSecurity struct {
	Catalog *Catalog
	Cluster string
}

// Check implements Dependency.
func (n NoSecurity) Check(ctx context.Context) (Evidence, error) {
	if n.Catalog.IsUnsecured(ctx, n.Cluster) {
		return Evidence{}, nil
	}
	return Evidence{}, Unprovable("unmapped-fields-under-security")
}

// askAccess needs to visit every shard only for the filters of aliases. The other signs are of the whole request.
func (c *Catalog) askAccess(ctx context.Context, t *schema.Table) (Access, error) {
	const fewShards = 8
	isDirect := namesDirectly(t.Pattern, t.Indices)
	if isDirect && t.Shards() > fewShards && t.Extent != schema.Filtered {
		access, reply, err := c.profile(ctx, t, t.Indices[len(t.Indices)-1:])
		// An empty shard shows no sign, and the security plugin may leave out an index in silence.
		isTelling := !strings.Contains(reply, emptyShard) && int(gjson.Get(reply, "_shards.total").Int()) == t.Shards()
		if err != nil || access.DocumentRules || isTelling {
			access.filters = nil
			return access, err
		}
	}
	access, _, err := c.profile(ctx, t, t.Indices)
	if isDirect && len(access.filters) == t.Shards() {
		access.filters = nil
	}
	return access, err
}

// profile searches a table, of which it visits only some indices.
func (c *Catalog) profile(ctx context.Context, t *schema.Table, visited []string) (_ Access, reply string, err error) {
	in := c.Clusters[t.Cluster]
	search := profiledSearch()
	search.Of = t.Live()
	if len(visited) < len(t.Indices) {
		search.Body["query"] = dsl.InIndices(visited)
		search.Query.Set("pre_filter_shard_size", "1")
	}
	if !in.IsElasticsearch() { // which masks nothing
		search.Body["aggs"] = maskingSigns
	}
	reply, err = in.Search(ctx, search)
	if cluster.HasStatus(err, http.StatusBadRequest) && c.IsUnsecured(ctx, t.Cluster) {
		delete(search.Body, "aggs")
		reply, err = in.Search(ctx, search)
	}
	if cluster.Classify(err).Has(cluster.DocumentRules) {
		return Access{DocumentRules: true, Masking: true}, "", nil
	} else if err != nil {
		return Access{Masking: true}, "", err
	}
	access := Access{filters: shardQueries(reply, visited)}
	access.Masking = len(access.filters) == 0 || (search.Body["aggs"] != nil && showsMasking(reply))
	return access, reply, nil
}

// maskingSigns rest on this: for a caller with any masked field, the security plugin overrules a request
// for global ordinals, and the profile names what ran. It does so since 2.0. An older cluster refuses multi_terms.
var maskingSigns = dsl.Object{
	"masking": dsl.Object{"terms": dsl.Object{"field": "_index", "execution_hint": "global_ordinals"}},
	"version": dsl.Object{"multi_terms": dsl.Object{"terms": []dsl.Object{{"field": "_index"}, {"field": "_index"}}}},
}

func showsMasking(reply string) bool {
	for _, shard := range gjson.Get(reply, "profile.shards").ForEach {
		ran := shard.Get(`aggregations.#(description=="masking").type`).Str
		if hasDocuments := ran != emptyShard; hasDocuments && !slices.Contains(byOrdinals, ran) {
			return true
		}
	}
	return false
}

// emptyShard is what runs where there is no document.
const emptyShard = "NonCollectingAggregator"

var byOrdinals = []string{"GlobalOrdinalsStringTermsAggregator", "GlobalOrdinalsStringTermsAggregator.LowCardinality"}

// profiledSearch looks at one document of each shard.
func profiledSearch() cluster.Search {
	const shard = ",profile.shards."
	return cluster.Search{
		Query: url.Values{
			"filter_path": {"timed_out,_shards.failed,_shards.total" + shard + "id" + shard + "searches.query.description" +
				shard + "aggregations.type" + shard + "aggregations.description"},
			"pre_filter_shard_size": {"1000000"}, "request_cache": {"false"},
		},
		Body: dsl.Object{"size": 0, "terminate_after": 1, "track_total_hits": false, "profile": true},
	}
}

var profiledShard = regexp.MustCompile(`^\[[^\]]*\]\[(.*)\]\[(\d+)\]$`)

// shardQueries reads the reply of a profiledSearch, for some indices in sorted order.
func shardQueries(reply string, indices []string) map[Shard]string {
	queries := map[Shard]string{}
	for _, profile := range gjson.Get(reply, "profile.shards").ForEach {
		id := profiledShard.FindStringSubmatch(profile.Get("id").Str)
		if id == nil {
			return nil
		}
		if at, found := slices.BinarySearch(indices, id[1]); found {
			number, _ := strconv.Atoi(id[2]) // it is digits
			queries[Shard{indices[at], number}] = strings.Clone(profile.Get("searches.0.query.#.description").Raw)
		}
	}
	return queries
}

// secured has the clusters that lately named a caller. It only spares a request whose answer could allow a shortcut.
var secured = NewFact[bool](time.Hour)

// IsUnsecured reports whether a cluster says that it has no security plugin. It asks once for each query.
func (c *Catalog) IsUnsecured(ctx context.Context, clusterName string) bool {
	in := c.Clusters[clusterName]
	if in.IsElasticsearch() {
		return !in.KnowsUser(ctx)
	}
	if isSecured, _ := secured.Recall(c, ClusterKey(clusterName)); isSecured {
		return false
	}
	hasNone, _ := once(ctx, c, [2]string{"unsecured", clusterName}, func(ctx context.Context) (bool, error) {
		_, err := in.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_plugins", "_security", "authinfo")})
		if err == nil {
			secured.Remember(c, ClusterKey(clusterName), true)
		}
		return cluster.Classify(err).Has(cluster.NoRoute), nil
	})
	return hasNone
}
