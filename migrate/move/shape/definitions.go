package shape

import (
	"maps"

	"github.com/tidwall/gjson"

	"pplproxy/internal/rest"
)

// Definition returns a template or a pipeline, as a GET has shown it, in a form that Elasticsearch and OpenSearch
// both take. It leaves out lifecycles, what only a GET returns, and what says the same as its absence.
func Definition(shown string) rest.Object {
	definition := rest.DecodeObject([]byte(shown))
	for _, name := range []string{"created_date", "created_date_millis", "modified_date", "modified_date_millis", "deprecated"} {
		delete(definition, name)
	}
	if definition["allow_auto_create"] == true { // it only overrides a cluster's action.auto_create_index
		delete(definition, "allow_auto_create")
	}
	delete(definition, "ignore_missing_component_templates") // the caller leaves out those that are missing
	stream := objectOf(definition["data_stream"])
	maps.DeleteFunc(stream, func(name string, option any) bool {
		return option == false || (name == "timestamp_field" && objectOf(option)["name"] == "@timestamp")
	})
	keepPortable(definition, gjson.Get(shown, "settings"))
	if template := objectOf(definition["template"]); template != nil {
		delete(template, "lifecycle")
		keepPortable(template, gjson.Get(shown, "template.settings"))
	}
	return definition
}

func keepPortable(template rest.Object, shown gjson.Result) {
	const tiers = "index.routing.allocation.include._tier_preference"
	all := Flatten(shown)
	kept := all.Only(func(key string) bool { return !IsLifecycle(key) && key != tiers && all[key] != impliedSettings[key] })
	if delete(template, "settings"); len(kept) > 0 {
		template["settings"] = kept.Body()
	}
}

// NearestType names the type of OpenSearch that comes closest to one of Elasticsearch, or is "". None of them answers exactly alike.
func NearestType(kind string) string {
	return map[string]string{
		"flattened": "flat_object", "dense_vector": "knn_vector", "sparse_vector": "rank_features", "version": "keyword",
		"constant_keyword": "keyword", "wildcard": "keyword", "counted_keyword": "keyword", "match_only_text": "text",
		"semantic_text": "text", "point": "xy_point", "shape": "xy_shape",
	}[kind]
}
