package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"pplproxy/cluster"
	"pplproxy/internal/schema"
)

// Sight is what a caller sees of some cells of a table. It names no caller: two with the same sight
// of an index read the same values from the same documents, if the table maps those cells whole.
type Sight struct {
	Table *schema.Table
	// Documents has, for each index, the evidence of which documents the caller sees, and that none is masked.
	Documents map[string]Key
}

// SightOf asks the cluster, as the caller.
func (c *Catalog) SightOf(ctx context.Context, t *schema.Table) (Sight, error) {
	access, err := c.Access(ctx, t)
	switch {
	case err != nil:
		return Sight{}, err
	case access.DocumentRules: // no sign tells of a change to such a rule, or to a mask
		return Sight{}, Unprovable("document-rules")
	case access.Masking:
		return Sight{}, Unprovable("masking")
	}
	sight := Sight{Table: t, Documents: map[string]Key{}}
	for _, name := range t.Indices {
		index := t.Index(name)
		seen := []string{t.Cluster, name, index.Identity}
		for number := range index.Shards {
			seen = append(seen, access.filters[Shard{name, number}])
		}
		sight.Documents[name] = KeyOf(seen...)
	}
	return sight, nil
}

// Of returns the evidence for some cells of one index.
func (s Sight) Of(index string, cells ...schema.Cell) Key {
	seen := []string{string(s.Documents[index])}
	for _, cell := range cells {
		seen = append(seen, s.Table.Reading(cell, index))
	}
	return KeyOf(seen...)
}

// Whole returns the evidence for all fields of one index.
func (s Sight) Whole(index string) Key {
	return KeyOf(s.Documents[index], Key(s.Table.Index(index).Layout.Digest))
}

// Changed asks the cluster afresh, and returns those of some cells that the caller no longer sees so in some indices.
// What one caller read may serve another only if none changed: a rule may have come or gone during the read.
func (c *Catalog) Changed(ctx context.Context, s Sight, indices []string, cells []schema.Cell) ([]schema.Cell, error) {
	if c.IsUnsecured(ctx, s.Table.Cluster) {
		return nil, nil
	}
	afresh := *c
	afresh.asked = nil
	mapped := Beside(func() (*schema.Table, error) { return afresh.remapped(ctx, s.Table, indices, cells) })
	now, err := afresh.SightOf(ctx, s.Table)
	table, failure := mapped()
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if table == s.Table && maps.Equal(now.Documents, s.Documents) {
		return nil, nil
	}
	now.Table = table
	return slices.DeleteFunc(slices.Clone(cells), func(cell schema.Cell) bool {
		return !slices.ContainsFunc(indices, func(index string) bool { return now.Of(index, cell) != s.Of(index, cell) })
	}), nil
}

// remapped returns a table with some of its indices as they map some cells now.
func (c *Catalog) remapped(ctx context.Context, t *schema.Table, names []string, cells []schema.Cell) (*schema.Table, error) {
	fields := []string{}
	for _, cell := range cells {
		fields = append(fields, cmp.Or(cell.Path, "_id"))
	}
	all, earlier := map[string]schema.Index{}, map[string]schema.Index{}
	for _, name := range t.Indices {
		all[name] = t.Index(name)
	}
	for _, name := range names {
		earlier[name] = all[name]
	}
	now, err := c.currentOf(ctx, t.Cluster, earlier, fields)
	if cluster.IsDenied(err) { // a role may cover an alias, and not its indices
		now, err = c.current(ctx, t.Cluster, t.Pattern, all, fields)
	}
	if err != nil {
		return nil, err
	}
	isSame := true
	for _, name := range names {
		if now[name].Layout == nil || now[name].Settings != all[name].Settings {
			return nil, ErrOutdated
		}
		isSame = isSame && now[name] == all[name]
		all[name] = now[name]
	}
	if isSame {
		return t, nil
	}
	return schema.Merge(t.Cluster, t.Pattern, slices.Collect(maps.Values(all))), nil
}
