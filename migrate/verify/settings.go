package verify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
)

// answerSettings decide what an index makes of a write or a search. Shards, replicas and the like are each cluster's own.
var answerSettings = []string{
	"analysis.*", "similarity.*", "default_pipeline", "final_pipeline", "search.default_pipeline", "query.*", "sort.*", "knn",
	"mapping.coerce", "mapping.ignore_malformed",
}

// compareSettings also compares the pipelines that they name.
func compareSettings(ctx context.Context, from, to *index, report func(detail string)) error {
	var sides [2]gjson.Result
	for i, x := range []*index{from, to} {
		reply, err := x.cluster.Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: cluster.Path(x.name, "_settings", "index."+strings.Join(answerSettings, ",index.")), Query: url.Values{"flat_settings": {"true"}},
		})
		if err != nil {
			return fmt.Errorf("read the settings: %w", err)
		}
		members, newest := []string{}, ""
		for name := range gjson.Parse(reply).ForEach {
			newest = max(newest, name.Str)
		}
		for name, setting := range gjson.Get(reply, gjson.Escape(newest)+".settings").ForEach {
			if setting.Str == "_none" {
				continue
			}
			members = append(members, name.Raw+":"+setting.Raw)
			if strings.HasSuffix(name.Str, "_pipeline") && !strings.Contains(name.Str, "search") {
				reply, err := x.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_ingest", "pipeline", setting.Str)})
				if err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
					return fmt.Errorf("read the pipeline %s: %w", setting.Str, err)
				} else if processors := gjson.Get(reply, "*.processors"); processors.Exists() {
					members = append(members, fmt.Sprintf(`"%s.processors":%s`, name.Str, processors.Raw))
				}
			}
		}
		sides[i] = gjson.Parse("{" + strings.Join(members, ",") + "}")
	}
	compareMappings(sides[0], sides[1], report)
	return nil
}

// compareUnstored counts the documents that have each field which _source leaves out, and so the digests too.
func compareUnstored(ctx context.Context, from, to *index, report func(detail string)) error {
	source := from.mapping.Get("_source")
	var fields []string
	for _, excluded := range source.Get("excludes").Array() {
		fields = append(fields, excluded.Str)
	}
	if source.Get("includes.0").Exists() {
		for name := range from.mapping.Get("properties").ForEach {
			fields = append(fields, name.Str)
		}
	}
	for _, field := range fields {
		var counts [2]int64
		for i, x := range []*index{from, to} {
			var err error
			if counts[i], err = x.count(ctx, dsl.Object{"exists": dsl.Object{"field": field}}); err != nil {
				return err
			}
		}
		what := field + ", which _source leaves out,"
		if counts[0] != counts[1] {
			if field == primarykey.Marker {
				what = "the mark of a row that was written by key"
			}
			report(fmt.Sprintf("%s is in %d documents, and became %d", what, counts[0], counts[1]))
		}
	}
	return nil
}
