package pushdown

import (
	"cmp"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

var (
	// WholeArrays is the trust that a document whose keyword has some value has them all.
	WholeArrays = NewFeature("wholeArrays", Rule)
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
	// Lacking matches the documents with no indexed value. If Exact, only those with one in _source.
	Lacking dsl.Object
	Exact   bool
	// Within matches the indices that are meant, and Scripts is set if _source may be looked at.
	Within  dsl.Object
	Scripts bool
}

// lateGuards returns the guards under which a field was mapped before its documents were written.
func (x indexed) lateGuards() ([]Guard, bool) {
	if !x.Late || x.Origin != schema.InSource || x.field.NestedIn != "" || !x.planner.Allows(Script) {
		return nil, x.planner.Allows(lateFields.Of(x.field.Path))
	}
	path := cmp.Or(x.Keyword, x.field.Path)
	return x.gapGuards(lateFields.Of(x.field.Path), &Gap{Indexed: path, Lacking: dsl.Not(dsl.Exists(path))})
}

func (x indexed) gapGuards(feature Feature, gap *Gap) ([]Guard, bool) {
	gap.Source, gap.Late, gap.Within, gap.Scripts = cmp.Or(x.Source, x.field.Path), x.Late, dsl.MatchAll(), x.planner.Allows(Script)
	if len(x.field.Mappings) > 1 {
		gap.Within = dsl.InIndices(x.field.IndicesOf(x.position))
	}
	switch {
	case x.planner.SourceBudget < 0:
		return nil, true
	case !x.planner.Allows(feature) || (!gap.Exact && (x.field.NestedIn != "" || !gap.Scripts)):
		return nil, false
	case x.field.NestedIn != "":
		return []Guard{{Feature: feature, Query: dsl.All(gap.Within, dsl.Nested(x.field.NestedIn, gap.Lacking))}}, true
	case gap.Exact:
		return []Guard{{Feature: feature, Gap: gap, Query: gap.Missing()}}, true
	}
	return []Guard{{Feature: feature, Gap: gap}}, true
}

// Missing matches the documents whose value the index lacks altogether.
func (g *Gap) Missing() dsl.Object {
	if g.Exact {
		return dsl.All(g.Within, g.Lacking)
	}
	return g.holding(g.Lacking, 0)
}

// Partial matches the documents of which the index has some items, and has left out a long one.
func (g *Gap) Partial() dsl.Object {
	if g.Longest == 0 || !g.Scripts {
		return dsl.MatchNone()
	}
	return g.holding(dsl.Exists(g.Indexed), g.Longest+1)
}

// holding looks in the _source of candidates for a value of at least some length.
func (g *Gap) holding(candidates dsl.Object, length int) dsl.Object {
	return dsl.Object{"function_score": dsl.Object{
		"query": dsl.All(g.Within, candidates), "boost_mode": "replace", "min_score": 1,
		"script_score": dsl.Object{"script": dsl.Object{"source": hasValueScript, "params": dsl.Object{"path": g.Source, "length": length}}},
	}}
}

// hasValueScript scores 1 if _source has such a value at params.path, however it is written.
const hasValueScript = `boolean has(def v, String path, int length) {
  if (v instanceof List) { for (def item : v) { if (has(item, path, length)) return true; } return false; }
  if (path.isEmpty()) return v != null && v.toString().length() >= length;
  if (!(v instanceof Map)) return false;
  for (def member : v.entrySet()) {
    String key = member.getKey();
    if (path == key && has(member.getValue(), '', length)) return true;
    if (path.startsWith(key + '.') && has(member.getValue(), path.substring(key.length() + 1), length)) return true;
  }
  return false;
}
return has(params._source, params.path, params.length) ? 1 : 0;`
