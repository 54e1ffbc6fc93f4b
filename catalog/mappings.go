package catalog

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/internal/schema"
)

// smallMappings is the most bytes of mappings that are simply read again.
const smallMappings = 32 << 10

func areSmall(indices map[string]schema.Index) bool {
	bytes := 0
	for _, index := range indices {
		bytes += index.Layout.Bytes
	}
	return bytes <= smallMappings
}

// current returns the indices of a pattern as they are now in some fields, or with nil in all.
// An earlier one stands if it has the same settings, and maps all those fields as it did.
func (c *Catalog) current(
	ctx context.Context, clusterName, pattern string, earlier map[string]schema.Index, fields []string,
) (map[string]schema.Index, error) {
	in := c.Clusters[clusterName]
	// The mappings of single fields leave out Elasticsearch's runtime fields.
	if fields == nil || areSmall(earlier) || cluster.IsRemote(pattern) || in.IsElasticsearch() {
		return c.read(ctx, clusterName, pattern)
	}
	settings := Beside(func() (map[string]schema.Settings, error) { return c.settings(ctx, clusterName, pattern) })
	patterns := patternsFor(fields, earlier)
	definitions, err := c.fieldMappings(ctx, clusterName, pattern, patterns)
	if err == nil && definitions == nil {
		return c.readWith(ctx, clusterName, pattern, settings)
	}
	all, failure := settings()
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	indices, agreeing := map[string]schema.Index{}, map[[2]string]bool{}
	var suspects []string
	for name, defined := range definitions {
		index := earlier[name]
		if index.Layout != nil && index.Settings == all[name] {
			// Only a whole mapping shows whether a field that it lacks may be in _source.
			pair := [2]string{index.Layout.Digest, defined.Raw}
			agreeing[pair] = agreeing[pair] || (index.Layout.MapsAll(fields) && index.Layout.Defines(patterns, defined))
			if agreeing[pair] {
				indices[name] = index
				continue
			}
		}
		suspects = append(suspects, name)
	}
	fresh, err := c.readNamed(ctx, clusterName, pattern, suspects)
	maps.Copy(indices, fresh)
	return indices, err
}

// patternsFor covers some fields, what they hold, and what they are aliases of.
func patternsFor(fields []string, indices map[string]schema.Index) (patterns []string) {
	for _, name := range fields {
		patterns = append(patterns, name, name+".*")
		for _, index := range indices {
			if m, _ := index.Layout.MappingOf(name); m.Source != "" && !slices.Contains(patterns, m.Source) {
				patterns = append(patterns, m.Source)
			}
		}
	}
	return patterns
}

// fieldMappings returns how each index defines the fields that match some patterns, or nil if that cannot be asked.
func (c *Catalog) fieldMappings(ctx context.Context, clusterName, indices string, patterns []string) (map[string]gjson.Result, error) {
	// Each index has an _id, and so a place in the reply.
	list := strings.Join(append(slices.Clip(patterns), "_id"), ",")
	if !indexname.Fits(indices+list) || strings.Count(list, ",") != len(patterns) {
		return nil, nil
	}
	definitions := map[string]gjson.Result{}
	answered, err := c.Optional(ctx, func() error {
		return c.Clusters[clusterName].EachIndex(ctx, indices, []string{"_mapping", "field", list}, nil, func(name string, body gjson.Result) {
			definitions[name] = body.Get("mappings")
		})
	}, "field mappings", clusterName)
	if !answered {
		return nil, err
	}
	return definitions, nil
}

// readNamed reads some indices of a pattern.
func (c *Catalog) readNamed(ctx context.Context, clusterName, pattern string, names []string) (map[string]schema.Index, error) {
	indices := map[string]schema.Index{}
	for _, list := range indexname.Lists(names) {
		some, err := c.read(ctx, clusterName, list)
		if cluster.IsDenied(err) && list != pattern { // a role may cover an alias, and not its indices
			all, err := c.read(ctx, clusterName, pattern)
			maps.DeleteFunc(all, func(name string, _ schema.Index) bool { return !slices.Contains(names, name) })
			return all, err
		} else if err != nil {
			return nil, err
		}
		maps.Copy(indices, some)
	}
	return indices, nil
}

// read fetches the mappings and settings of a pattern's indices.
func (c *Catalog) read(ctx context.Context, clusterName, pattern string) (map[string]schema.Index, error) {
	settings := Beside(func() (map[string]schema.Settings, error) { return c.settings(ctx, clusterName, pattern) })
	return c.readWith(ctx, clusterName, pattern, settings)
}

func (c *Catalog) readWith(
	ctx context.Context, clusterName, pattern string, settings func() (map[string]schema.Settings, error),
) (map[string]schema.Index, error) {
	found := map[string]schema.Index{}
	refusal := CallerKey(ctx, "mappings", clusterName, pattern)
	onlyReads, wasRefused := refusals.Recall(c, refusal)
	err := c.Clusters[clusterName].EachMapping(ctx, pattern, &onlyReads, func(name string, mappings gjson.Result) {
		all, _ := settings()
		found[name] = schema.Index{Name: name, Layout: schema.ParseLayout(mappings, all[name]), Settings: all[name]}
	})
	if onlyReads && !wasRefused {
		refusals.Remember(c, refusal, true)
	}
	if err == nil {
		_, err = settings()
	}
	return found, err
}

// settings is empty for a caller who may not read them. With names, it has only those.
func (c *Catalog) settings(ctx context.Context, clusterName, pattern string, names ...string) (map[string]schema.Settings, error) {
	found, query := map[string]schema.Settings{}, url.Values{}
	if cluster.IsRemote(pattern) {
		return found, nil
	}
	if len(names) > 0 {
		query.Set("filter_path", "*.settings."+strings.Join(names, ",*.settings."))
	}
	_, err := c.Optional(ctx, func() error {
		return c.Clusters[clusterName].EachIndex(ctx, pattern, []string{"_settings"}, query, func(name string, body gjson.Result) {
			found[name] = schema.ParseSettings(body.Get("settings.index"))
		})
	}, "settings", clusterName, pattern)
	return found, err
}

// mappers has some indices of a source that were seen to map all of some names.
var mappers = NewFact[string](time.Hour)

// MappedElsewhere returns those of some names that any index of a table's source maps.
func (c *Catalog) MappedElsewhere(ctx context.Context, t *schema.Table, names []string) ([]string, error) {
	key := CallerKey(ctx, t.Cluster, t.Written, names)
	if list, remembered := mappers.Recall(c, key); remembered {
		if found, err := c.mappersOf(ctx, t.Cluster, list, names); err == nil && len(found) == len(names) {
			return names, nil
		}
	}
	found, err := c.mappersOf(ctx, t.Cluster, t.Written, names)
	if indices := slices.Compact(slices.Sorted(maps.Values(found))); len(found) == len(names) {
		mappers.Remember(c, key, strings.Join(indices, ","))
	}
	return slices.Collect(maps.Keys(found)), err
}

// mappersOf returns, for each name that some index maps, one such index.
func (c *Catalog) mappersOf(ctx context.Context, clusterName, indices string, names []string) (map[string]string, error) {
	found := map[string]string{}
	definitions, err := c.fieldMappings(ctx, clusterName, indices, patternsFor(names, nil))
	for index, defined := range definitions {
		for path := range defined.ForEach {
			for _, name := range names {
				if path.Str == name || strings.HasPrefix(path.Str, name+".") {
					found[name] = index
				}
			}
		}
	}
	if definitions != nil || err != nil {
		return found, err
	}
	var kept []string
	for _, name := range names {
		top, _, _ := strings.Cut(name, ".")
		kept = append(kept, "*.mappings.properties."+top)
	}
	query := url.Values{"filter_path": {strings.Join(kept, ",")}}
	if !indexname.Fits(indices + query.Get("filter_path")) {
		query = nil
	}
	return found, c.Clusters[clusterName].EachIndex(ctx, indices, []string{"_mapping"}, query, func(index string, body gjson.Result) {
		layout := schema.ParseLayout(body.Get("mappings"), schema.Settings{})
		for _, name := range names {
			if layout.MapsAll([]string{name}) {
				found[name] = index
			}
		}
	})
}
