package mergetable

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
	"pplproxy/internal/sqltext"
)

// What would break the key or go around the merge engine.
var (
	errUpdate   = errors.New("an update would go around the merge engine; write a row with the same key instead, or use doc_as_upsert")
	errReindex  = errors.New("a reindex would go around the merge engine; send the rows through _bulk instead")
	errRollover = errors.New("a rollover would let a key be in two indices")
	errRouting  = errors.New("custom routing would let a key be in two shards")
	errPipeline = errors.New("an ingest pipeline could change the key after it is read")
	errVersions = errors.New("the merge engine decides between versions")

	errSQLDelete = errors.New("a DELETE in SQL would go around the merge engine; use _delete_by_query instead")
)

// refusedOption may not be given with a write, as a parameter or in a bulk action.
type refusedOption struct {
	name     string
	why      error
	onDelete bool
}

var refusedOptions = []*refusedOption{
	{"if_primary_term", errVersions, false}, {"if_seq_no", errVersions, false}, {"pipeline", errPipeline, false},
	{"routing", errRouting, true},
}

var internalVersion = &refusedOption{"version", errVersions, true}

// versionAmong returns an action's external version and its type, or "".
func versionAmong(options gjson.Result, params url.Values) (version, kind string) {
	return cmp.Or(options.Get("version").String(), params.Get("version")), cmp.Or(options.Get("version_type").Str, params.Get("version_type"))
}

// refusedAmong returns the first refused option that an action has, or its request.
func refusedAmong(action string, options gjson.Result, params url.Values) *refusedOption {
	for _, option := range refusedOptions {
		given := func(text string) bool { return text != "" && (option.name != "pipeline" || text != "_none") }
		if (option.onDelete || action != "delete") && (given(options.Get(option.name).String()) || given(params.Get(option.name))) {
			return option
		}
	}
	if version, kind := versionAmong(options, params); version != "" {
		if _, err := strconv.ParseUint(version, 10, 63); err != nil || (kind != "external" && kind != "external_gte") {
			return internalVersion
		}
	}
	return nil
}

func refusal(index string, why error) error {
	return fmt.Errorf("[%s] has a primary key: %w", index, why)
}

func firstName[T any](tables map[string]T) string {
	return slices.Min(slices.Collect(maps.Keys(tables)))
}

func (x *exchange) refuseOnTable(expression string, why error) error {
	tables, _, err := x.mappings(expression)
	if err != nil {
		return err
	}
	if len(tables) > 0 {
		return refusal(firstName(tables), why)
	}
	return x.pass()
}

func (x *exchange) reindex() error {
	body, err := x.body()
	if err != nil {
		return err
	}
	if index := gjson.GetBytes(body, "dest.index").Str; index != "" {
		return x.refuseOnTable(index, errReindex)
	}
	return x.pass()
}

// guardSQL looks at a statement on its way to the cluster's plugin.
func (x *exchange) guardSQL() error {
	body, err := x.body()
	if err != nil {
		return err
	}
	if statement := gjson.GetBytes(body, "query").Str; sqltext.Deletes(statement) {
		return x.refuseOnTable(sqltext.Changed(statement), errSQLDelete)
	}
	return x.pass()
}

func (x *exchange) changeAliases() error {
	defer x.catalog.forgetAliases()
	return x.pass()
}

func (x *exchange) updateSettings() error {
	body, err := x.bodyObject()
	if err != nil {
		return err
	}
	settings := flatten(body)
	if wrapped, ok := body["settings"]; ok {
		settings = flatten(wrapped)
	}
	properties := takeProperties(settings)
	if retention, given := properties[retentionProperty]; given && len(properties) == 1 && checkSettings(settings) == nil {
		settings["gc_deletes"] = retention
		return x.forward(settings)
	}
	if unit, given := properties[externalProperty]; given {
		if len(properties)+len(settings) > 1 {
			return fmt.Errorf("change %s in a request of its own", externalProperty)
		}
		return x.declareExternalVersion(strings.ToLower(unit))
	}
	if len(properties) > 0 {
		return fmt.Errorf("%s can be set only when an index is created, and never changed", firstName(properties))
	}
	if err := checkSettings(settings); err != nil {
		return x.refuseOnTable(x.Index, errPipeline)
	}
	return x.pass()
}

// declareExternalVersion also brings the declaration to the newest format.
func (x *exchange) declareExternalVersion(unit string) error {
	tables, all, err := x.mappings(x.Index)
	if err != nil {
		return err
	}
	if len(tables) != 1 || all != 1 {
		return fmt.Errorf("%s can be changed on one table at a time, and [%s] is not one table", externalProperty, x.Index)
	}
	index := firstName(tables)
	t, err := openTable(index, tables[index])
	if err != nil {
		return err
	}
	t.ExternalVersion, t.FormatVersion = unit, primarykey.FormatVersion
	if err := t.checkUnit(); err != nil {
		return err
	}
	meta := rest.DecodeObject([]byte(tables[index].Get("_meta").Raw))
	meta[primarykey.MetaKey] = t.Declaration
	x.reply(x.send(http.MethodPut, cluster.Path(index, "_mapping"), nil, strings.NewReader(encode(object{"_meta": meta}))))
	return nil
}

// updateMapping keeps the declaration, since the cluster replaces _meta whole.
func (x *exchange) updateMapping() error {
	body, err := x.bodyObject()
	if err != nil {
		return err
	}
	if _, ok := body["_meta"]; !ok {
		return x.pass()
	}
	tables, all, err := x.mappings(x.Index)
	if err != nil {
		return err
	}
	meta := rest.Child(body, "_meta")
	given, declares := meta[primarykey.MetaKey]
	switch {
	case len(tables) == 0 && declares && all > 0:
		return fmt.Errorf("%s can be set only when an index is created", keyProperty)
	case len(tables) == 0:
		return x.pass()
	case all > 1:
		return refusal(firstName(tables), errors.New("change its _meta in a request of its own"))
	}
	stored := rest.DecodeObject([]byte(tables[firstName(tables)].Get("_meta." + primarykey.MetaKey).Raw))
	if declares && !reflect.DeepEqual(given, any(stored)) {
		return fmt.Errorf("_meta.%s holds %s and the merge engine, which cannot be changed", primarykey.MetaKey, keyProperty)
	}
	meta[primarykey.MetaKey] = stored
	return x.forward(body)
}

// showSettings adds the table properties to GET _settings and GET index.
func (x *exchange) showSettings() error {
	tables, _, _ := x.mappings(x.Index) // who may not read mappings gets the plain settings
	if len(tables) == 0 {
		return x.pass()
	}
	answer := x.send(http.MethodGet, x.r.URL.EscapedPath(), rest.Unshaped(x.r), nil)
	indices := rest.DecodeObject(answer.Body.Bytes())
	if answer.Status != http.StatusOK || indices == nil {
		return answer
	}
	wanted, params := strings.Split(cmp.Or(x.ID, "*"), ","), x.r.URL.Query()
	for index, mappings := range tables {
		d, err := primarykey.FromMeta(mappings.Get("_meta").Raw)
		if err != nil {
			continue
		}
		for name, text := range propertiesOf(d) {
			switch {
			case !indexname.MatchesAny(wanted, name) && !indexname.MatchesAny(wanted, "index."+name):
			case params.Has("flat_settings") && params.Get("flat_settings") != "false":
				rest.Child(indices, index, "settings")["index."+name] = text
			default:
				rest.Child(indices, index, "settings", "index", "table")[strings.TrimPrefix(name, propertyPrefix)] = text
			}
		}
	}
	x.reply(rest.JSONReply(http.StatusOK, encode(indices)))
	return nil
}
