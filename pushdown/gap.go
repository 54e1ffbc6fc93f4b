package pushdown

import (
	"cmp"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

var (
	// wholeArrays is the trust that a document whose keyword has some value has them all.
	wholeArrays = NewFeature("wholeArrays", Rule)
	// lateFields is the use of a field that documents may be older than.
	lateFields = NewFeature("lateFields", Rule)
)

// Gap describes values that _source may have and the index lacks.
type Gap struct {
	// Indexed is the path in the index, and Source that in _source.
	Indexed, Source string
	// Longest is the ignore_above, or 0. Late is set if documents may be older than the mapping.
	Longest int
	Late    bool
	// Present and Lacking match the documents with some indexed value and with none. If Exact,
	// Lacking matches only those with a value in _source.
	Present, Lacking dsl.Object
	Exact            bool
	// Verbatim asks that the index have no other values either. It is set where the mapping is unknown.
	Verbatim bool
	// Counted is set if a script can count a document's indexed values.
	Counted bool
	// Unprovable is set for a sub-field that a look at all fields does not check for older documents.
	Unprovable bool
	// Within matches the indices that are meant, and Scripts is set if _source may be looked at.
	Within  dsl.Object
	Scripts bool
}

// lateGuards returns the guards under which a field was mapped before its documents were written.
func (x indexed) lateGuards() ([]Guard, bool) {
	if !x.Late || x.Origin != schema.InSource {
		return nil, true
	}
	return x.gapGuards(lateFields.Of(x.field.Path), &Gap{Indexed: x.field.Path, Lacking: dsl.Not(x.has(x.field.Path))})
}

// has matches the documents with an indexed value at a path.
func (x indexed) has(path string) dsl.Object { return dsl.Nested(x.field.NestedIn, dsl.Exists(path)) }

// inOwnIndices matches the indices that map the field as x does.
func (x indexed) inOwnIndices() dsl.Object {
	if len(x.field.Mappings) > 1 {
		return dsl.InIndices(x.field.IndicesOf(x.position))
	}
	return dsl.MatchAll()
}

// gapGuards completes a gap of which Indexed, Longest, Lacking and Exact are given.
func (x indexed) gapGuards(feature Feature, gap *Gap) ([]Guard, bool) {
	if x.planner.SourceBudget < 0 {
		return nil, true
	}
	if !x.planner.Allows(feature) {
		return nil, false
	}
	gap.Source = cmp.Or(x.Source, x.field.Path)
	gap.Late = x.Late
	gap.Present = x.has(gap.Indexed)
	gap.Counted = x.field.NestedIn == "" && !x.Normalized && (x.DocValues || x.IsText())
	gap.Verbatim = x.Inferred && (!x.IsText() || gap.Indexed == x.Keyword)
	gap.Within = x.inOwnIndices()
	gap.Scripts = x.planner.Allows(Script)
	if parent := x.table.Field(gap.Source); parent != nil && x.field.SubField {
		gap.Unprovable = slices.ContainsFunc(parent.Mappings, func(m schema.Mapping) bool { return !m.IsText() })
	}
	guard := Guard{Feature: feature, Gap: gap}
	if gap.Exact && !gap.OnlyPartial() {
		guard.Query = gap.Missing()
	}
	if gap.Exact && gap.Longest == 0 {
		guard.Gap = nil
	}
	return []Guard{guard}, true
}

// OnlyPartial reports whether documents with no indexed value are left to something else.
func (g *Gap) OnlyPartial() bool { return g.Lacking["match_none"] != nil }

// WithoutMissing returns the gap for a search that finds the documents with no indexed value by itself.
func (g *Gap) WithoutMissing() *Gap {
	partial := *g
	partial.Lacking = dsl.MatchNone()
	return &partial
}

// Candidates matches, without reading _source, at least the documents that have the gap.
func (g *Gap) Candidates() dsl.Object {
	switch {
	case g.Verbatim:
	case g.Longest == 0:
		return dsl.All(g.Within, g.Lacking)
	case g.Exact:
		return dsl.All(g.Within, dsl.Any(g.Present, g.Lacking))
	}
	return g.Within
}

// Missing matches the documents whose value the index lacks altogether. Without scripts, it matches all that may.
func (g *Gap) Missing() dsl.Object {
	switch {
	case g.OnlyPartial():
		return dsl.MatchNone()
	case g.Exact || !g.Scripts:
		return dsl.All(g.Within, g.Lacking)
	}
	return holding(dsl.All(g.Within, g.Lacking), dsl.Object{"path": g.Source})
}

// Partial matches the documents of which the index has some items, and has left out a long one or,
// if Verbatim, holds another. Without scripts, it matches all that may.
func (g *Gap) Partial() dsl.Object {
	candidates := dsl.All(g.Within, g.Present)
	switch {
	case g.Longest == 0 && !g.Verbatim:
		return dsl.MatchNone()
	case !g.Scripts:
		return candidates
	case g.Verbatim:
		return holding(candidates, dsl.Object{"path": g.Source, "unlike": g.Indexed, "texts": g.Longest > 0})
	case g.Counted: // which also finds what an earlier, lower limit left out
		return holding(candidates, dsl.Object{"path": g.Source, "beyond": g.Indexed})
	}
	return holding(candidates, dsl.Object{"path": g.Source, "longerThan": g.Longest})
}

// holding looks in the _source of candidates for the values that the params of hasValueScript describe.
func holding(candidates, params dsl.Object) dsl.Object {
	return dsl.Object{"function_score": dsl.Object{
		"query": candidates, "boost_mode": "replace", "min_score": 1,
		"script_score": dsl.Object{"script": dsl.Object{"source": hasValueScript, "params": params}},
	}}
}

// hasValueScript scores 1 if _source has a value at params.path, however it is written. If given,
// it must be longerThan a length or among some texts, or there must be more than a field that it is beyond has.
// With unlike, it scores 1 if that field has values that _source lacks, or other texts.
const hasValueScript = `void collect(def v, String path, Set found, boolean[] nulls) {
  if (v instanceof List) { for (def item : v) collect(item, path, found, nulls); }
  else if (path.isEmpty()) { if (v == null) { nulls[0] = true; } else { found.add(v.toString()); } }
  else if (v instanceof Map) {
    for (def member : v.entrySet()) {
      String key = member.getKey();
      if (path == key) { collect(member.getValue(), '', found, nulls); }
      else if (path.startsWith(key + '.')) { collect(member.getValue(), path.substring(key.length() + 1), found, nulls); }
    }
  }
}
Set found = new HashSet();
boolean[] nulls = new boolean[1];
collect(params._source, params.path, found, nulls);
if (params.unlike != null) {
  def held = doc[params.unlike];
  return (params.texts ? found.size() != held.size() || !found.containsAll(held) : found.size() == 0 || nulls[0]) ? 1 : 0;
}
if (params.beyond != null) return found.size() > 1 && found.size() > doc[params.beyond].size() ? 1 : 0;
for (String text : found) {
  if ((params.longerThan == null || text.length() > params.longerThan) && (params.among == null || params.among.contains(text))) return 1;
}
return 0;`
