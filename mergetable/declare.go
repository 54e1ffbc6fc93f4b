package mergetable

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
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
	deleteProperty    = "table.delete.column"
	deleteValue       = "table.delete.value"
	// retentionProperty is the index's own gc_deletes, so it can be changed.
	retentionProperty = "table.delete.retention"
	// externalProperty says nothing of the stored rows, so it can be changed too.
	externalProperty = "table.external-version"
)

var namedProperties = []string{
	keyProperty, engineProperty, versionProperty, deleteProperty, deleteValue, retentionProperty, externalProperty,
}

// defaultRetention outlasts a connector's restart.
const defaultRetention = "1h"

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
	if !x.catalog.matches(x.Index) {
		return fmt.Errorf("[%s] cannot have %s: its name does not match --tables %s", x.Index, keyProperty, x.catalog.patterns)
	}
	if err := declareIn(body, settings, properties); err != nil {
		return err
	}
	if err := x.shutOutPipelines(settings); err != nil {
		return err
	}
	return x.forward(body)
}

// declareIn puts a table's declaration into the settings and mappings of an index or a template.
func declareIn(index, settings object, properties map[string]string) error {
	declaration, err := declare(properties)
	if err != nil {
		return err
	}
	mappings := rest.Child(index, "mappings")
	if err := cmp.Or(checkSettings(settings), reserve(mappings, declaration)); err != nil {
		return err
	}
	if retention := properties[retentionProperty]; retention != "" || (declaration.VersionColumn != "" && settings["gc_deletes"] == nil) {
		settings["gc_deletes"] = cmp.Or(retention, defaultRetention)
	}
	index["settings"] = settings
	_, err = openTable("the new table", gjson.Parse(encode(mappings)))
	return err
}

// putTemplate does for a template of any kind what create does for an index.
func (x *exchange) putTemplate() error {
	body, err := x.bodyObject()
	index := body
	if x.API != "_template" {
		index, _ = body["template"].(object)
	}
	settings := flatten(index["settings"])
	properties := takeProperties(settings)
	if err != nil || len(properties) == 0 {
		if err == nil {
			err = x.pass()
		}
		return err
	}
	if body["data_stream"] != nil {
		return fmt.Errorf("a data stream cannot have %s: %w", keyProperty, errRollover)
	}
	for _, pattern := range gjson.Get(encode(body), "index_patterns").Array() {
		if !x.catalog.matches(pattern.Str) {
			return fmt.Errorf("[%s] cannot have %s: it is not within --tables %s", pattern.Str, keyProperty, x.catalog.patterns)
		}
	}
	if err := declareIn(index, settings, properties); err != nil {
		return err
	}
	for _, name := range pipelineSettings {
		settings[name] = "_none"
	}
	return x.forward(body)
}

// templateMayDeclare reports whether a template may make a missing index a table.
func (x *exchange) templateMayDeclare(name string) bool {
	simulated := x.send(http.MethodPost, "/_index_template/_simulate_index/"+url.PathEscape(name), nil, nil)
	if simulated.Status != http.StatusOK {
		return true
	}
	if template := simulated.Get("template"); template.Exists() {
		return template.Get("mappings._meta." + primarykey.MetaKey).Exists()
	}
	legacy := x.send(http.MethodGet, "/_template", url.Values{"filter_path": {"*.index_patterns,*.mappings._meta"}}, nil)
	matches := func(pattern gjson.Result) bool { return indexname.Matches(pattern.Str, name) }
	for _, template := range gjson.ParseBytes(legacy.Body.Bytes()).ForEach {
		if template.Get("mappings._meta."+primarykey.MetaKey).Exists() && slices.ContainsFunc(template.Get("index_patterns").Array(), matches) {
			return true
		}
	}
	return legacy.Status != http.StatusOK && legacy.Status != http.StatusNotFound
}

var pipelineSettings = []string{"default_pipeline", "final_pipeline"}

// shutOutPipelines refuses one that a template would give a new table, unless its settings
// turn it off. They do so in any case, as the caller may not see every template.
func (x *exchange) shutOutPipelines(settings object) error {
	simulated := x.send(http.MethodPost, "/_index_template/_simulate_index/"+url.PathEscape(x.Index), nil, nil)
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
		case name == deleteProperty:
			d.DeleteColumn = text
		case name == deleteValue:
			for part := range strings.SplitSeq(text, ",") {
				d.DeleteValues = append(d.DeleteValues, strings.TrimSpace(part))
			}
		case name == externalProperty:
			d.ExternalVersion = strings.ToLower(text)
		case name == retentionProperty:
		case isAggregate:
			d.Aggregates[column] = strings.ToLower(text)
		default:
			if closest, ok := diag.Closest(name, namedProperties); ok {
				return nil, fmt.Errorf("unknown property %s; did you mean %s?", name, closest)
			}
			return nil, fmt.Errorf("unknown property %s", name)
		}
	}
	if len(d.Key) == 0 {
		return nil, fmt.Errorf("%s is missing, and the other table properties need it", keyProperty)
	}
	if (d.DeleteColumn == "") != (d.DeleteValues == nil) {
		return nil, fmt.Errorf("%s and %s go together", deleteProperty, deleteValue)
	}
	return d, nil
}

// propertiesOf is the reverse of declare.
func propertiesOf(d *primarykey.Declaration) map[string]string {
	properties := map[string]string{keyProperty: strings.Join(d.Key, ","), engineProperty: d.Engine}
	if d.VersionColumn != "" {
		properties[versionProperty] = d.VersionColumn
	}
	if d.DeleteColumn != "" {
		properties[deleteProperty], properties[deleteValue] = d.DeleteColumn, strings.Join(d.DeleteValues, ",")
	}
	if d.ExternalVersion != "" {
		properties[externalProperty] = d.ExternalVersion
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
