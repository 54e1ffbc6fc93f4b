package mergetable

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
)

// The table properties.
const (
	propertyPrefix    = "table."
	keyProperty       = "table.primary-key"
	engineProperty    = "table.merge-engine"
	versionProperty   = "table.merge-engine.version.column"
	aggregateProperty = "table.merge-engine.aggregate."
)

// create turns the table properties of a new index into its _meta.
func (x *exchange) create() error {
	defer x.catalog.forgetAliases()
	body, err := x.bodyObject()
	if err != nil {
		return err
	}
	settings := flatten(body["settings"])
	properties := takeProperties(settings)
	if len(properties) == 0 {
		return x.pass()
	}
	if !x.catalog.matches(x.index) {
		return fmt.Errorf("[%s] cannot have %s: its name does not match --tables %s", x.index, keyProperty, x.catalog.patterns)
	}
	declaration, err := declare(properties)
	if err != nil {
		return err
	}
	mappings := rest.Child(body, "mappings")
	if err := cmp.Or(checkSettings(settings), reserve(mappings, declaration)); err != nil {
		return err
	}
	encoded, err := json.Marshal(mappings)
	if err != nil {
		return err
	}
	if _, err := openTable(x.index, gjson.ParseBytes(encoded)); err != nil {
		return err
	}
	if err := x.shutOutPipelines(settings); err != nil {
		return err
	}
	body["settings"] = settings
	return x.forward(body)
}

var pipelineSettings = []string{"default_pipeline", "final_pipeline"}

// shutOutPipelines refuses one that a template would give a new table, unless its settings
// turn it off. They do so in any case, as the caller may not see every template.
func (x *exchange) shutOutPipelines(settings object) error {
	simulated := x.send(http.MethodPost, "/_index_template/_simulate_index/"+url.PathEscape(x.index), nil, nil)
	for _, name := range pipelineSettings {
		inherited := gjson.GetBytes(simulated.Body.Bytes(), "template.settings.index."+name).Str
		if settings[name] == nil && inherited != "" && inherited != "_none" {
			return fmt.Errorf("a template sets index.%s, which must be _none with %s: %w", name, keyProperty, errPipeline)
		}
		settings[name] = "_none"
	}
	return nil
}

// flatten returns settings by dotted key, without the optional "index." before it.
func flatten(settings any) object {
	flat := object{}
	nested, _ := settings.(object)
	for key, setting := range nested {
		if _, ok := setting.(object); !ok {
			flat[strings.TrimPrefix(key, "index.")] = setting
		}
		for inner, leaf := range flatten(setting) {
			flat[strings.TrimPrefix(key+"."+inner, "index.")] = leaf
		}
	}
	return flat
}

// takeProperties moves the table properties out of flat settings.
func takeProperties(settings object) map[string]string {
	properties := map[string]string{}
	for key, setting := range settings {
		if !strings.HasPrefix(key, propertyPrefix) {
			continue
		}
		items, isList := setting.([]any)
		if !isList {
			items = []any{setting}
		}
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = strings.TrimSpace(fmt.Sprint(item))
		}
		properties[key] = strings.Join(texts, ",")
		delete(settings, key)
	}
	return properties
}

func declare(properties map[string]string) (*primarykey.Declaration, error) {
	d := &primarykey.Declaration{FormatVersion: primarykey.FormatVersion, Engine: lastRow, Aggregates: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		text := properties[name]
		column, isAggregate := strings.CutPrefix(name, aggregateProperty)
		switch {
		case name == keyProperty:
			for part := range strings.SplitSeq(text, ",") {
				d.Key = append(d.Key, strings.TrimSpace(part))
			}
		case name == engineProperty:
			d.Engine = strings.ToLower(text)
		case name == versionProperty:
			d.VersionColumn = text
		case isAggregate:
			d.Aggregates[column] = strings.ToLower(text)
		default:
			if closest, ok := diag.Closest(name, []string{keyProperty, engineProperty, versionProperty}); ok {
				return nil, fmt.Errorf("unknown property %s; did you mean %s?", name, closest)
			}
			return nil, fmt.Errorf("unknown property %s", name)
		}
	}
	if len(d.Key) == 0 {
		return nil, fmt.Errorf("%s is missing, and the other table properties need it", keyProperty)
	}
	return d, nil
}

// propertiesOf is the reverse of declare.
func propertiesOf(d *primarykey.Declaration) map[string]string {
	properties := map[string]string{keyProperty: strings.Join(d.Key, ","), engineProperty: d.Engine}
	if d.VersionColumn != "" {
		properties[versionProperty] = d.VersionColumn
	}
	for column, function := range d.Aggregates {
		properties[aggregateProperty+column] = function
	}
	return properties
}

func checkSettings(settings object) error {
	for _, name := range pipelineSettings {
		if pipeline := settings[name]; pipeline != nil && pipeline != "_none" {
			return fmt.Errorf("index.%s cannot go with %s: %w", name, keyProperty, errPipeline)
		}
	}
	return nil
}

// reserve adds the declaration and the reserved fields to a new index's mappings.
func reserve(mappings object, d *primarykey.Declaration) error {
	source := rest.Child(mappings, "_source")
	if len(source) > 0 {
		return fmt.Errorf("%s needs the whole _source, so the mapping cannot configure it", keyProperty)
	}
	if mappings["_routing"] != nil {
		return fmt.Errorf("_routing cannot go with %s: %w", keyProperty, errRouting)
	}
	source["excludes"] = []string{primarykey.Marker}
	rest.Child(mappings, "_meta")[primarykey.MetaKey] = d
	properties := rest.Child(mappings, "properties")
	properties[primarykey.Marker] = object{"type": "boolean", "doc_values": false}
	if d.Engine == aggregate {
		properties[primarykey.State] = object{"type": "object", "enabled": false}
	}
	return nil
}
