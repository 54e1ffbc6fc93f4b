package cache

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

const (
	// securedLifetime bounds the one change that a witness can miss: a masking
	// pattern that leaves the witness as it was and alters other values.
	securedLifetime     = 5 * time.Minute
	mostWitnessSearches = 16
	mostWitnesses       = 10_000
)

// fieldRules covers field-level security. A hidden mapped field is missing from
// the caller's mapping already. Masking shows only in values, so each text that the
// query reads gets a witness from every index.
func (r *probe) fieldRules(ctx context.Context) (evidence, error) {
	user := catalog.Beside(func() (string, error) { return r.Catalog.User(ctx, r.Table.Cluster) })
	if !r.Catalog.IsSecured(r.Table.Cluster) { // else there is no need to wait
		if name, err := user(); name == "" {
			return nil, err
		}
	}
	found, refused := r.witnesses(ctx)
	name, err := user()
	if name == "" {
		return nil, err
	}
	r.lifetime = securedLifetime
	for index := range r.indices {
		found[index] = append(found[index], name)
	}
	return found, refused
}

func (r *probe) witnesses(ctx context.Context) (evidence, error) {
	found := evidence{}
	var texts []string
	for _, path := range r.Paths {
		f := r.Table.Field(path)
		if f == nil || (!f.Meta && r.Table.MayHold(path+".*")) {
			return found, Unprovable("unmapped-fields-under-security") // no mapping shows their rules
		}
		texts = appendTexts(texts, f)
	}
	if len(texts) == 0 {
		return found, nil
	}
	lacking, err := r.addWitnesses(ctx, found, dsl.MatchAll(), texts)
	if len(lacking) > mostWitnessSearches {
		return found, Unprovable("too-many-sparse-fields")
	}
	for i := 0; i < len(lacking) && err == nil; i++ {
		query := dsl.Exists(lacking[i])
		if nested := r.Table.Field(lacking[i]).NestedIn; nested != "" {
			query = dsl.Object{"nested": dsl.Object{"path": nested, "query": query, "ignore_unmapped": true}}
		}
		_, err = r.addWitnesses(ctx, found, query, lacking[i:i+1])
	}
	return found, err
}

func appendTexts(paths []string, f *schema.Field) []string {
	for _, child := range f.Children {
		paths = appendTexts(paths, child)
	}
	if f.Meta || len(f.Children) > 0 || f.Type.IsNumeric() || f.Type == value.Boolean {
		return paths
	}
	if f.AliasOf != "" {
		return append(paths, f.AliasOf)
	}
	return append(paths, f.Path)
}

// addWitnesses reads the first matching document of each shard, and returns the
// paths for which some index gave no value.
func (r *probe) addWitnesses(ctx context.Context, found evidence, query dsl.Object, paths []string) ([]string, error) {
	shards := r.Table.Shards()
	if shards > mostWitnesses {
		return nil, Unprovable("too-many-shards")
	}
	reply, err := r.cluster.Search(ctx, cluster.Search{
		Indices: r.Table.Pattern, Query: url.Values{"filter_path": {"timed_out,_shards.failed,hits.hits._index,hits.hits._source"}},
		Body: dsl.Object{"query": query, "size": shards, "terminate_after": 1, "track_total_hits": false, "_source": paths},
	})
	sources := map[string][]value.Value{}
	for _, hit := range gjson.Get(reply, "hits.hits").ForEach {
		name := hit.Get("_index").Str
		if r.indices[name] == nil {
			return nil, errChanged
		}
		found[name] = append(found[name], hit.Get("_source").Raw)
		sources[name] = append(sources[name], value.FromJSON(hit.Get("_source")))
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		for _, witnesses := range sources {
			if value.OfArray(witnesses).At(path).IsNull() {
				return false
			}
		}
		return true
	}), err
}
