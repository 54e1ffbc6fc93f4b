// Package shape works out the settings and mappings that a move's copy gets: those of the original,
// without what belongs to one cluster or product, and with the user's laid over them. It does no I/O.
package shape

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
)

// Overlay is what a user wants to be otherwise on the new side. A null takes something away.
type Overlay struct {
	settings Settings
	// mappings has no dots in the names of fields.
	mappings rest.Object
}

// Parse reads the members of a move's body, each of which may be missing.
func Parse(settings, mappings json.RawMessage) (Overlay, error) {
	for name, member := range map[string]json.RawMessage{"settings": settings, "mappings": mappings} {
		if given := gjson.ParseBytes(member); given.Type != gjson.Null && !given.IsObject() {
			return Overlay{}, diag.New(diag.Semantic, "%s must be an object, as in the body that creates an index", name)
		}
	}
	o := Overlay{settings: Flatten(gjson.ParseBytes(settings)), mappings: rest.DecodeObject(mappings)}
	for _, key := range slices.Sorted(maps.Keys(o.settings)) {
		if key == Hidden || strings.HasPrefix(key, "index.table.") || (!IsCopied(key) && !IsForCreation(key)) {
			return Overlay{}, diag.New(diag.Semantic, "a move cannot change the setting [%s]", key)
		}
	}
	if _, isSet := o.mappings["_source"]; isSet {
		return Overlay{}, diag.New(diag.Semantic, "a move cannot change _source, since the way back needs all of it")
	}
	if meta, isSet := o.mappings["_meta"]; isSet && (objectOf(meta) == nil || objectOf(meta)[primarykey.MetaKey] != nil) {
		return Overlay{}, diag.New(diag.Semantic, "_meta must be an object, and a move cannot change its member %s", primarykey.MetaKey)
	}
	return o, nestFields(o.mappings)
}

func objectOf(member any) rest.Object {
	object, _ := member.(rest.Object)
	return object
}

// nestFields turns a field a.b into a field b of a field a.
func nestFields(mapping rest.Object) error {
	fields := objectOf(mapping["properties"])
	if _, isSet := mapping["properties"]; isSet && fields == nil {
		return diag.New(diag.Semantic, "in mappings, properties must be an object")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] != nil && objectOf(fields[name]) == nil {
			return diag.New(diag.Semantic, `the mapping of [%s] must be an object, such as {"type": "keyword"}`, name)
		}
		if outer, inner, isDotted := strings.Cut(name, "."); isDotted {
			within(within(fields, outer), "properties")[inner] = fields[name]
			delete(fields, name)
		}
	}
	for _, field := range fields {
		if err := nestFields(objectOf(field)); err != nil {
			return err
		}
	}
	return nil
}

// within returns an object's member, which it makes an object if it is none.
func within(object rest.Object, name string) rest.Object {
	if objectOf(object[name]) == nil {
		object[name] = rest.Object{}
	}
	return objectOf(object[name])
}

// IsEmpty reports whether it changes nothing.
func (o Overlay) IsEmpty() bool { return len(o.settings) == 0 && len(o.mappings) == 0 }

// Setting returns what it has for a key, or "".
func (o Overlay) Setting(key string) string { return o.settings[key] }

// OverSettings returns some settings with the overlay's.
func (o Overlay) OverSettings(settings Settings) Settings {
	changed := Settings{}
	maps.Copy(changed, settings)
	for key, setting := range o.settings {
		if setting == Null { // which may stand for a whole analyser
			maps.DeleteFunc(changed, func(other, _ string) bool { return isWithin(other, key) })
		}
	}
	maps.Copy(changed, o.settings)
	maps.DeleteFunc(changed, func(_, setting string) bool { return setting == Null })
	return changed
}

func isWithin(key, group string) bool { return key == group || strings.HasPrefix(key, group+".") }

// ChangesSetting reports whether a key may be otherwise on the new side.
func (o Overlay) ChangesSetting(key string) bool {
	for changed := range o.settings {
		if isWithin(key, changed) {
			return true
		}
	}
	return false
}

// SettingsBack returns those of the new side as the old side takes them. It keeps its own where the overlay has changed them.
func (o Overlay) SettingsBack(newer, older Settings) Settings {
	back := maps.Clone(newer)
	maps.DeleteFunc(back, func(key, _ string) bool { return o.ChangesSetting(key) })
	for key, setting := range older {
		if o.ChangesSetting(key) {
			back[key] = setting
		}
	}
	return back
}

// OverMappings returns some mappings with the overlay's.
func (o Overlay) OverMappings(mappings string) string {
	if len(o.mappings) == 0 {
		return mappings
	}
	return encode(layOver(rest.DecodeObject([]byte(mappings)), o.mappings))
}

func encode(object rest.Object) string {
	text, _ := json.Marshal(object) // of what was decoded
	return string(text)
}

// layOver merges objects member by member. It may change base.
func layOver(base, over rest.Object) rest.Object {
	if kind, isGiven := over["type"].(string); isGiven && kind != typeOf(base) {
		base = keptFor(kind, base)
	}
	if base == nil {
		base = rest.Object{}
	}
	for name, member := range over {
		if member == nil {
			delete(base, name)
		} else if inner := objectOf(member); inner != nil {
			base[name] = layOver(objectOf(base[name]), inner)
		} else {
			base[name] = member
		}
	}
	return base
}

func typeOf(field rest.Object) string {
	if kind, isGiven := field["type"].(string); isGiven {
		return kind
	}
	return "object"
}

// keptFor returns what a field keeps when it gets another type. Its other parameters belong to the old type.
func keptFor(kind string, field rest.Object) rest.Object {
	names := []string{"fields", "copy_to", "meta"}
	if kind == "object" || kind == "nested" {
		names = []string{"properties", "dynamic"}
	} else if !slices.Contains(typesWithSubFields, kind) {
		names = nil
	}
	kept := rest.Object{}
	for _, name := range names {
		if field[name] != nil {
			kept[name] = field[name]
		}
	}
	return kept
}

var typesWithSubFields = strings.Fields(`text match_only_text keyword wildcard ip boolean date date_nanos
	long integer short byte unsigned_long double float half_float scaled_float`)

// MappingsBack returns those of the new side as the old side takes them: without the fields that the overlay has changed.
func (o Overlay) MappingsBack(newer, older string) string {
	if len(o.mappings) == 0 {
		return newer
	}
	return encode(takeBack(rest.DecodeObject([]byte(newer)), rest.DecodeObject([]byte(older)), o.mappings))
}

func takeBack(newer, older, over rest.Object) rest.Object {
	for name := range over {
		if name == "properties" {
			continue
		}
		if newer[name] = older[name]; older[name] == nil {
			delete(newer, name)
		}
	}
	fields, oldFields := objectOf(newer["properties"]), objectOf(older["properties"])
	for name, changes := range objectOf(over["properties"]) {
		field, oldField := objectOf(fields[name]), objectOf(oldFields[name])
		if field["properties"] != nil && oldField["properties"] != nil {
			takeBack(field, oldField, objectOf(changes))
		} else {
			delete(fields, name)
		}
	}
	return newer
}

// ChangesMapping reports whether what is at a path, such as properties.price.type, may be otherwise on the new side.
func (o Overlay) ChangesMapping(path string) bool {
	steps := strings.Split(path, ".")
	for over := o.mappings; ; steps = steps[2:] {
		member, isSet := over[steps[0]]
		if !isSet || steps[0] != "properties" || len(steps) == 1 {
			return isSet
		}
		field, isSet := objectOf(member)[steps[1]]
		if over = objectOf(field); !isSet || len(steps) == 2 || over["properties"] == nil {
			return isSet
		}
	}
}

// RetypedField returns one of some top-level fields whose type or format is otherwise with the overlay, or "".
func (o Overlay) RetypedField(mappings string, fields []string) string {
	changed := o.OverMappings(mappings)
	for _, name := range fields {
		path := "properties." + strings.ReplaceAll(gjson.Escape(name), `\.`, ".properties.") + ".[type,format]"
		if gjson.Get(mappings, path).Raw != gjson.Get(changed, path).Raw {
			return name
		}
	}
	return ""
}

// Judged returns the top-level fields whose values the new side may reject although the old one took them.
// If that may be any field, it reports so.
func (o Overlay) Judged() (fields []string, isAny bool) {
	for key := range o.settings {
		isAny = isAny || indexname.MatchesAny(judgingSettings, key)
	}
	for name := range o.mappings {
		isAny = isAny || (name != "properties" && name != "_meta")
	}
	return slices.Sorted(maps.Keys(objectOf(o.mappings["properties"]))), isAny
}

var judgingSettings = []string{
	"index.analysis.*", "index.mapping.coerce", "index.mapping.ignore_malformed", "index.mapping.nested_objects.limit",
}
