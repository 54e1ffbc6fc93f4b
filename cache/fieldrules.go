package cache

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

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

// user returns who the security plugin takes the caller for, or "" without that plugin.
func (r *probe) user(ctx context.Context) (string, error) {
	unsecured := KeyOf("no security plugin", r.Table.Cluster)
	if r.Notes.Noted(unsecured) {
		return "", nil
	}
	reply, err := r.Cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_plugins", "_security", "authinfo")})
	switch {
	case cluster.HasStatus(err, http.StatusBadRequest), cluster.HasStatus(err, http.StatusNotFound), cluster.HasStatus(err, http.StatusMethodNotAllowed):
		r.Notes.Note(unsecured)
		return "", nil
	case cluster.HasStatus(err, http.StatusForbidden):
		return "unknown", nil // a gateway hides the route; the witnesses still tell
	}
	return gjson.Get(reply, "[user_name,roles,backend_roles]").Raw, err
}

// addFieldRules covers field-level security. A hidden mapped field is missing from
// the caller's mapping already. Masking shows only in values, so each text that the
// query reads gets a witness from every index.
func (r *probe) addFieldRules(ctx context.Context, user string) error {
	r.lifetime = securedLifetime
	var texts []string
	for _, path := range r.Paths {
		f := r.Table.Field(path)
		if f == nil || (!f.Meta && r.Table.MayHold(path+".*")) {
			return Unprovable("unmapped-fields-under-security") // no mapping shows their rules
		}
		texts = appendTexts(texts, f)
	}
	for _, index := range r.indices {
		index.access = append(index.access, user)
	}
	if len(texts) == 0 {
		return nil
	}
	lacking, err := r.addWitnesses(ctx, dsl.MatchAll(), texts)
	if len(lacking) > mostWitnessSearches {
		return Unprovable("too-many-sparse-fields")
	}
	for i := 0; i < len(lacking) && err == nil; i++ {
		query := dsl.Exists(lacking[i])
		if nested := r.Table.Field(lacking[i]).NestedIn; nested != "" {
			query = dsl.Object{"nested": dsl.Object{"path": nested, "query": query, "ignore_unmapped": true}}
		}
		_, err = r.addWitnesses(ctx, query, lacking[i:i+1])
	}
	return err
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
func (r *probe) addWitnesses(ctx context.Context, query dsl.Object, paths []string) ([]string, error) {
	shards := 0
	for _, index := range r.indices {
		shards += index.shards
	}
	if shards > mostWitnesses {
		return nil, Unprovable("too-many-shards")
	}
	reply, err := r.Cluster.Search(ctx, cluster.Search{
		Indices: r.Table.Pattern, Query: url.Values{"filter_path": {"timed_out,_shards.failed,hits.hits._index,hits.hits._source"}},
		Body: dsl.Object{"query": query, "size": shards, "terminate_after": 1, "track_total_hits": false, "_source": paths},
	})
	sources := map[string][]value.Value{}
	for _, hit := range gjson.Get(reply, "hits.hits").ForEach {
		name := hit.Get("_index").Str
		if r.indices[name] == nil {
			return nil, errChanged
		}
		r.indices[name].access = append(r.indices[name].access, hit.Get("_source").Raw)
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
