package pushdown

import (
	"slices"

	"pplproxy/internal/pattern"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/plan"
)

var PatternScript = NewFeature("pattern_script", Strategy)

var MapPatternsRule = NewFeature("mapPatterns", Rule)

func init() { register(rule{name: MapPatternsRule}, mapPatterns) }

// mapPatterns lets cost decide where the map of a search runs. The script is the
// twin of the Go masker, and fails on what it would read differently.
func mapPatterns(p *Planner, n *plan.MaskedLineCounts) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok {
		return nil
	}
	needed := plan.ColumnSet{}
	needed.AddReads(plan.Operands(n)...)
	m := &PatternMap{Search: s.Narrow(needed).(*Search), Node: n, Logical: s.Under(n)}
	scripted := n
	if condition, ok := p.conditionKey(s, n); ok {
		m.BySide, scripted = bySide(s.Logical, n, condition), plan.NewMaskedLineCounts(s, nil, n.Line, n.Method, n.MaxSamples)
		scripted.Expression = n.Expression
	}
	m.Script, m.WhyNoScript = p.sequenceScript(s, scripted)
	return p.fetch(m, m.Logical, n.Columns())
}

// conditionKey returns a map's only key, if that is true or false and the cluster can tell which.
func (p *Planner) conditionKey(s *Search, n *plan.MaskedLineCounts) (plan.Expr, bool) {
	if len(n.Keys) != 1 {
		return nil, false
	}
	key, isCase := n.Keys[0].Value.(*plan.Case)
	if !isCase {
		return nil, false
	}
	_, isFilter := p.filtersKey(s, s.Inline(key))
	condition, ok := plan.AsNotTrue(key)
	return condition, ok && isFilter
}

func bySide(input plan.Node, n *plan.MaskedLineCounts, condition plan.Expr) plan.Node {
	union := &plan.Union{Output: n.Columns()}
	for i, side := range []plan.Expr{condition, plan.NotTrue(condition)} {
		counts := plan.NewMaskedLineCounts(plan.Filtered(input, side), nil, n.Line, n.Method, n.MaxSamples)
		counts.Expression, counts.Place = n.Expression, n.Place
		union.Arms = append(union.Arms, plan.Arm{Input: counts, Values: append([]plan.Expr{plan.Constant(value.OfBool(i == 1))}, plan.Exprs(counts.Columns())...)})
	}
	return union
}

// PatternMap counts the masked lines of a search, by script or by scan.
type PatternMap struct {
	Search      *Search
	Node        *plan.MaskedLineCounts
	Logical     plan.Node
	Script      painless.Sequences
	WhyNoScript string
	// BySide is set if the key is a condition. It means the same, with a map for either side, which can be the script.
	BySide plan.Node
}

func (m *PatternMap) String() string { return "Sequences" + m.Search.String() }

// sequenceScript returns the map as a script without its caps, or why there is none.
func (p *Planner) sequenceScript(s *Search, n *plan.MaskedLineCounts) (painless.Sequences, string) {
	script := painless.Sequences{MaxSamples: n.MaxSamples, Auto: n.Method == pattern.Auto}
	var ok bool
	switch {
	case !p.Allows(Script) || !p.Allows(PatternScript):
		return script, "scripts are off"
	case s.Limited():
		return script, "it follows a limit"
	case len(s.Order) > 0 && n.MaxSamples > 0:
		return script, "the samples follow a sort"
	case n.Method == pattern.Simple:
		if script.Class, ok = pattern.ClassOf(n.Expression); !ok {
			return script, "the pattern is more than a character class"
		}
	case n.Method != pattern.Brain && !script.Auto:
		return script, "the method has no script"
	}
	if script.Line, ok = s.sourcePath(n.Line, func(t value.Type) bool { return t == value.String }); !ok {
		return script, "the line is not a stored string"
	}
	for _, key := range n.Keys {
		path, ok := s.sourcePath(key.Value, func(t value.Type) bool { return t == value.String || t == value.Boolean || t.IsInteger() })
		if !ok {
			return script, "a key is not a stored string, integer or boolean"
		}
		script.Keys = append(script.Keys, path)
	}
	return script, ""
}

// sourcePath returns where in _source an expression's value is, if it is unmapped
// or has one fitting type in all indices.
func (s *Search) sourcePath(e plan.Expr, fitting func(value.Type) bool) (string, bool) {
	path, ok := s.path(s.Inline(e))
	f := s.Table.Field(path)
	if !ok || f == nil {
		return path, ok
	}
	differs := func(m schema.Mapping) bool {
		return m.ValueType() != f.Type || m.Rewritten || m.Inferred || m.Origin != schema.InSource
	}
	return path, fitting(f.Type) && !f.Meta && f.AliasOf == "" && !slices.ContainsFunc(f.Mappings, differs)
}
