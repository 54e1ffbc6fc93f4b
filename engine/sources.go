package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/translate"
)

// pruneIndices names the searching, by their names, of only the indices that a query's time range reaches.
var pruneIndices = pushdown.NewFeature("pruneIndices", pushdown.Rewrite)

// Lookup returns the table of a source on one cluster.
type Lookup func(context.Context, catalog.Source) (*schema.Table, error)

// Resolver turns a source's patterns into one table for each cluster.
type Resolver func(ctx context.Context, patterns []string, window catalog.Window, lookup Lookup) ([]*schema.Table, error)

func onUpstream(ctx context.Context, patterns []string, window catalog.Window, lookup Lookup) ([]*schema.Table, error) {
	table, err := lookup(ctx, catalog.Source{Pattern: strings.Join(patterns, ","), Window: window})
	if err != nil {
		return nil, err
	}
	return []*schema.Table{table}, nil
}

// sources are the tables of one binding.
type sources struct {
	query *Query
	// mayAssume allows remembered tables, which then are in assumed.
	mayAssume bool
	assumed   map[*catalog.Assumption]catalog.Source
}

func (s *sources) lookup(ctx context.Context, source catalog.Source) (table *schema.Table, err error) {
	var assumption *catalog.Assumption
	if s.mayAssume {
		table, assumption = s.query.Catalog.Assume(ctx, source)
	}
	if assumption != nil {
		s.assumed[assumption] = source
	} else if table, err = s.query.Catalog.Table(ctx, source); err != nil {
		return nil, err
	}
	if table.Extent == schema.Named && !s.query.Allows(pruneIndices) {
		table = table.As(schema.Filtered, table.IsStandIn)
	}
	return table, nil
}

// tables resolves a source. One with more names than fit a URL is read in several parts.
func (s *sources) tables(ctx context.Context, patterns []string, w translate.Window) (all []*schema.Table, err error) {
	resolve, fits := s.query.engine.Resolve, func(names []string) bool { return indexname.Fits(strings.Join(names, ",")) }
	if fits(patterns) {
		return resolve(ctx, patterns, catalog.Window{Path: w.Path, From: w.From, To: w.To}, s.lookup)
	}
	excluded, names := plan.Partition(patterns, func(name string) bool { return strings.HasPrefix(name, "-") })
	seen := map[[2]string]bool{}
	for names = distinct(names); len(names) > 0; {
		n := 1
		for n < len(names) && fits(slices.Concat(names[:n+1], excluded)) {
			n++
		}
		part, err := resolve(ctx, slices.Concat(names[:n], excluded), catalog.Window{}, s.lookup)
		if err != nil && !diag.HasCode(err, diag.IndexNotFound) {
			return nil, err
		}
		for _, table := range part {
			for _, index := range table.Indices {
				if seen[[2]string{table.Cluster, index}] {
					return nil, diag.New(diag.LimitExceeded, "a list of sources this long must not name [%s] twice", index).
						Hint("use a pattern or an alias")
				}
				seen[[2]string{table.Cluster, index}] = true
			}
		}
		all = append(all, part...)
		names = names[n:]
	}
	if len(all) == 0 {
		return nil, diag.New(diag.IndexNotFound, "no such index [%s]", strings.Join(patterns, ","))
	}
	return all, nil
}

// dependencies lists the remembered tables, each with the fields that a plan uses. Without a plan, that is all.
func (s *sources) dependencies(bound *plan.Query) (all []catalog.Dependency) {
	for assumption, source := range s.assumed {
		if bound != nil {
			assumption.Fields = fieldsUsed(bound, source)
		}
		all = append(all, assumption)
	}
	return all
}

// fieldsUsed is nil if the plan may depend on any field of a source.
func fieldsUsed(bound *plan.Query, source catalog.Source) (fields []string) {
	plan.Walk(bound.Root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Table.Cluster == source.Cluster && scan.Table.Written == source.Pattern {
			fields = append(fields, cmp.Or(source.Window.Path, "_id"))
			for _, f := range scan.Fields {
				fields = append(fields, cmp.Or(f.Path, "_id"))
			}
		}
	})
	if fields == nil || len(bound.UnmappedNames) > 0 {
		return nil
	}
	for _, need := range bound.Needs {
		fields = append(fields, need.Fields...)
	}
	if slices.ContainsFunc(fields, indexname.IsPattern) {
		return nil
	}
	return distinct(fields)
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
