package mirror

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/migrate/move/shape"
)

// What a copy should be. On the way out it gets the overlay, and on the way back it keeps what that has changed.

func (m *Mirror) isOnTheWayOut() bool { return m.record.Turn%2 == 0 }

// settingsFor returns those that an index's copy is kept to.
func (m *Mirror) settingsFor(name string) shape.Settings {
	settings := m.originals[name].settings
	if m.overlay.IsEmpty() {
		return settings
	}
	if m.isOnTheWayOut() {
		settings = m.overlay.OverSettings(settings).Portable()
	} else if copied := m.copies[name]; copied != nil {
		settings = m.overlay.SettingsBack(settings, copied.settings)
	}
	if m.record.InPlace() {
		settings = maps.Clone(settings)
		settings[shape.Hidden] = `"true"`
	}
	return settings
}

func (m *Mirror) mappingsFor(name string) string {
	mappings := m.originals[name].mappings.Raw
	if m.isOnTheWayOut() {
		return m.overlay.OverMappings(mappings)
	} else if copied := m.copies[name]; copied != nil {
		return m.overlay.MappingsBack(mappings, copied.mappings.Raw)
	}
	return mappings
}

// definition is what an index is created with.
type definition struct {
	settings shape.Settings
	mappings string
}

func (d definition) body() dsl.Object {
	return dsl.Object{"settings": d.settings.Body(), "mappings": json.RawMessage(d.mappings)}
}

func (d definition) shards() int { return max(int(gjson.Parse(d.settings[shape.Shards]).Int()), 1) }

// definitionFor returns that of an index's copy.
func (m *Mirror) definitionFor(name string) definition {
	original := m.originals[name]
	spell := func(number int64) string { return value.Quote(strconv.FormatInt(number, 10)) }
	settings := shape.Settings{shape.Shards: spell(original.layout[0]), shape.RoutingShards: spell(slices.Max(original.layout[:]))}
	if m.record.InPlace() {
		maps.Copy(settings, original.own.Only(shape.IsForCreation))
	}
	if m.isOnTheWayOut() {
		if m.overlay.ChangesSetting(shape.Shards) {
			delete(settings, shape.RoutingShards)
		}
		settings = m.overlay.OverSettings(settings).Only(shape.IsForCreation)
	}
	maps.Copy(settings, m.settingsFor(name))
	delete(settings, finalPipeline)
	return definition{settings: settings, mappings: m.mappingsFor(name)}
}

// fieldsOf returns the definitions in a mapping by their paths, those of objects too.
func fieldsOf(mapping gjson.Result) map[string]gjson.Result {
	fields := map[string]gjson.Result{}
	var add func(prefix string, object gjson.Result)
	add = func(prefix string, object gjson.Result) {
		for name, field := range object.Get("properties").ForEach {
			fields[prefix+name.Str] = field
			add(prefix+name.Str+".", field)
		}
	}
	add("", mapping)
	return fields
}

func typeOf(field gjson.Result) string {
	if kind := field.Get("type").Str; kind != "" {
		return kind
	}
	return "object"
}
