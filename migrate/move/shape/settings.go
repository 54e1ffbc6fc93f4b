package shape

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/internal/value"
)

// Settings are an index's, by their whole keys. Each is JSON, spelled in one way: a string, a list of strings, or Null.
type Settings map[string]string

// Null takes a setting away.
const Null = "null"

// Keys that a move treats in a way of their own.
const (
	Hidden        = "index.hidden"
	Shards        = "index.number_of_shards"
	RoutingShards = "index.number_of_routing_shards"
)

// Flatten reads settings in any of the forms that a cluster takes.
func Flatten(settings gjson.Result) Settings {
	flat := Settings{}
	flat.add("", settings)
	return flat
}

func (s Settings) add(prefix string, object gjson.Result) {
	for name, member := range object.Map() {
		if member.IsObject() {
			s.add(prefix+name+".", member)
		} else {
			s["index."+strings.TrimPrefix(prefix+name, "index.")] = spell(member)
		}
	}
}

func spell(setting gjson.Result) string {
	switch {
	case setting.Type == gjson.Null:
		return Null
	case setting.IsArray():
		var items []string
		for _, item := range setting.Array() {
			items = append(items, spell(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case setting.Type == gjson.String:
		return value.Quote(setting.Str)
	}
	return value.Quote(setting.Raw)
}

// Text returns a setting without its quotes.
func (s Settings) Text(key string) string { return gjson.Parse(s[key]).Str }

// Only returns those whose keys pass a test.
func (s Settings) Only(passes func(key string) bool) Settings {
	kept := Settings{}
	for key, setting := range s {
		if passes(key) {
			kept[key] = setting
		}
	}
	return kept
}

// Body returns them for a request.
func (s Settings) Body() dsl.Object {
	body := dsl.Object{}
	for key, setting := range s {
		body[key] = json.RawMessage(setting)
	}
	return body
}

// ownSettings are what each cluster sets for itself.
var ownSettings = []string{
	"index.uuid", "index.creation_date*", "index.provided_name", "index.version.*", "index.history.*", "index.resize.*",
	"index.shrink.*", "index.routing.allocation.*", "index.blocks.*", "index.verified_*", "index.replication.type",
	"index.remote_store.*", Shards, RoutingShards,
}

// lifecycleSettings put an index under a policy, which would roll a copy over or delete it.
var lifecycleSettings = []string{
	"index.lifecycle.*", "index.*.index_state_management.policy_id", "index.*.index_state_management.auto_manage",
}

var filterSettings = []string{
	"index.routing.allocation.include.*", "index.routing.allocation.exclude.*", "index.routing.allocation.require.*",
	"index.routing.allocation.total_shards_per_node",
}

// IsLifecycle reports whether a setting is about a lifecycle policy.
func IsLifecycle(key string) bool { return indexname.MatchesAny(lifecycleSettings, key) }

// IsFilter reports whether a setting is a user's choice of the nodes for an index.
func IsFilter(key string) bool {
	return indexname.MatchesAny(filterSettings, key) && !strings.Contains(key, ".pplproxy_")
}

// IsCopied reports whether a setting is kept alike on both sides.
func IsCopied(key string) bool {
	return key == indexname.CreatedAs || (!indexname.MatchesAny(ownSettings, key) && !IsLifecycle(key))
}

// IsForCreation reports whether a copy may be created with a setting that it then keeps to itself.
func IsForCreation(key string) bool {
	return key == Shards || key == RoutingShards || key == "index.replication.type" || IsFilter(key)
}

// impliedSettings have the value that holds without them. One product or version writes them out, and another does not know them.
var impliedSettings = Settings{
	"index.mode": `"standard"`, "index.frozen": `"false"`, "index.search.throttled": `"false"`, "index.routing_partition_size": `"1"`,
	"index.soft_deletes.enabled": `"true"`,
}

// Portable returns the settings that a copy on any cluster takes from an index or a template.
func (s Settings) Portable() Settings {
	return s.Only(func(key string) bool { return IsCopied(key) && s[key] != Null && s[key] != impliedSettings[key] })
}
