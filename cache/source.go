package cache

import (
	"maps"
	"slices"

	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// Source is one table that a query reads.
type Source struct {
	Table *schema.Table
	// Paths has an empty one if values are read that no path names, such as highlights.
	Paths []string
}

// Sources lists what the plans read, subqueries included, in a fixed order.
func Sources(plans ...plan.Node) []Source {
	tables, paths := map[string]*schema.Table{}, map[string][]string{}
	for _, root := range plans {
		plan.Walk(root, nil, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok {
				name := scan.Table.String()
				tables[name] = scan.Table
				for _, f := range scan.Fields {
					if f.Kind != schema.Match {
						paths[name] = append(paths[name], f.Path)
					}
				}
			}
		})
	}
	var sources []Source
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		sources = append(sources, Source{Table: tables[name], Paths: slices.Compact(slices.Sorted(slices.Values(paths[name])))})
	}
	return sources
}
