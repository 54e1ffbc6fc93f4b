package cache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// source is one table that a query reads.
type source struct {
	table  *schema.Table
	fields []plan.ScanField
}

// sourcesOf lists what a query reads, in its subqueries and for its warnings too, in a fixed order.
func sourcesOf(q *engine.Query) (sources []source) {
	plans := []plan.Node{q.Plan.Root}
	for _, name := range q.Plan.UnmappedNames {
		if name.ExistenceCheck != nil {
			plans = append(plans, name.ExistenceCheck)
		}
	}
	byName := map[string]source{}
	for _, root := range plans {
		plan.Walk(root, nil, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok {
				name := scan.Table.Identity()
				byName[name] = source{scan.Table, append(byName[name].fields, scan.Fields...)}
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sources = append(sources, byName[name])
	}
	return sources
}

// bypass returns the outcome of a query that the cache leaves alone, or "".
func bypass(q *engine.Query, sources []source) string {
	switch {
	case q.Cache.NoCache || q.Profile:
		return "fwd=request"
	case q.Plan.Volatility == function.PerRow:
		return failedCheck(catalog.Unprovable("random"))
	case len(sources) == 0:
		return failedCheck(catalog.Unprovable("no-documents"))
	}
	for _, s := range sources {
		if reason := s.unprovable(); reason != "" {
			return failedCheck(reason)
		}
	}
	return ""
}

func failedCheck(err error) string {
	reason, _ := errors.AsType[catalog.Unprovable](err)
	return "fwd=bypass; detail=" + string(cmp.Or(reason, "check-failed"))
}

// unprovable names something that the source's rows depend on and that no request can check, if there is any.
func (s source) unprovable() catalog.Unprovable {
	t := s.table
	switch {
	case cluster.IsRemote(t.Pattern):
		return "remote-source"
	case t.MostShards() == 0:
		return "no-settings" // only they tell a recreated index from the old one
	case !t.HasSeqNos():
		return "no-sequence-numbers"
	case !t.Everywhere(func(index schema.Index) bool { return !index.HasSearchPipeline }):
		return "search-pipeline"
	}
	for _, f := range s.fields {
		if reason := unprovableIn(t, f); reason != "" {
			return reason
		}
	}
	return ""
}

// unprovableIn is empty only for a kind of cell that is known to depend on nothing but its document and the mapping.
func unprovableIn(t *schema.Table, f plan.ScanField) catalog.Unprovable {
	mapped := cmp.Or(t.Field(f.Path), &schema.Field{})
	hasAnalysis := func() bool { return !t.Everywhere(func(index schema.Index) bool { return !index.HasAnalysis }) }
	switch f.Kind {
	case schema.Stored, schema.AsWritten, schema.Normalized, schema.Spread, schema.SeqNo:
		if f.Path == "_score" || f.Path == "_maxscore" {
			return "scores" // they move with merges
		}
		if isScripted(mapped) {
			return "scripted-field"
		}
	case schema.Match, schema.Highlight:
		switch {
		case f.Kind == schema.Match && !dsl.ReadsOnlyItsDocument(gjson.Parse(f.Argument)):
			return "filter"
		case mayReadClock(gjson.Parse(f.Argument)):
			return "clock"
		case hasAnalysis(): // whose files, such as synonyms, can be loaded again
			return "custom-analysis"
		case slices.ContainsFunc(t.All(), isScripted):
			return "scripted-field"
		}
	default:
		return "unknown-read"
	}
	return ""
}

func isScripted(f *schema.Field) bool {
	return slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.Origin == schema.InScript })
}

// dateMath finds how any date math that reads the clock starts, and an escape that could spell it.
var dateMath = regexp.MustCompile(`(^|\PL)now|\\u`)

// mayReadClock reports whether the cluster might take some text of a query for a time counted from now.
func mayReadClock(query gjson.Result) bool {
	if query.Type == gjson.String {
		return dateMath.MatchString(query.Str) || dateMath.MatchString(strings.ReplaceAll(query.Str, `\`, ""))
	}
	if query.Type == gjson.JSON {
		for _, member := range query.ForEach {
			if mayReadClock(member) {
				return true
			}
		}
	}
	return false
}

// accessTo lists the dependencies on what the caller may see.
func accessTo(q *engine.Query, sources []source) (all []catalog.Dependency) {
	for _, s := range sources {
		all = append(all, catalog.Rules{Catalog: q.Catalog, Table: s.table})
		if slices.ContainsFunc(s.fields, s.isUnmapped) {
			all = append(all, catalog.NoSecurity{Catalog: q.Catalog, Cluster: s.table.Cluster})
		}
	}
	return all
}

// isUnmapped reports whether a cell may show values that no mapping names.
func (s source) isUnmapped(f plan.ScanField) bool {
	if f.Kind == schema.Match || f.Kind == schema.SeqNo {
		return false
	}
	mapped := s.table.Field(f.Path)
	return mapped == nil || (!mapped.Meta && (s.table.MayHold(f.Path+".*") || isPartlyUnmapped(mapped)))
}

// isPartlyUnmapped reports whether some index may hold values of a field, or of one inside it, without mapping them.
func isPartlyUnmapped(f *schema.Field) bool {
	return slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.Type == schema.Unmapped }) ||
		slices.ContainsFunc(f.Children, isPartlyUnmapped)
}

// mapsWhole reports whether a table's mappings show all field-level rules of some cells. Callers
// with the same catalog.Sight may then share what was read from them.
func mapsWhole(t *schema.Table, cells []schema.Cell) bool {
	return !slices.ContainsFunc(cells, func(cell schema.Cell) bool { return !t.MapsWhole(cell) })
}

// holds asks afresh whether the caller still has a sight of some cells.
func holds(ctx context.Context, known *catalog.Catalog, sight catalog.Sight, cells []schema.Cell) bool {
	changed, err := known.Changed(ctx, sight, sight.Table.Indices, cells)
	return err == nil && len(changed) == 0
}
