package pushdown

import (
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

var (
	dedupByPrimaryKey  = NewFeature("dedupByPrimaryKey", Rule)
	FilterByPrimaryKey = NewFeature("filterByPrimaryKey", Rule)
)

func init() {
	register(rule{name: dedupByPrimaryKey, priority: -10}, dropDedupOnKey)
	register(rule{name: FilterByPrimaryKey, priority: -10}, routeByKey)
}

// UnkeyedRows trips on a document that was not written by its key.
func UnkeyedRows(feature Feature) Guard {
	return Guard{Feature: feature, Query: dsl.Not(dsl.Object{"term": dsl.Object{primarykey.Marker: true}})}
}

// keyedSearch returns a search of one primary-key index, and its key's paths.
func keyedSearch(input plan.Node) (*Search, []string) {
	s, ok := input.(*Search)
	if !ok || len(s.Table.Indices) != 1 {
		return nil, nil
	}
	declaration, _ := primarykey.FromMeta(s.Table.Index(s.Table.Indices[0]).Layout.Meta) // an unknown format is read as a plain index
	if declaration == nil {
		return nil, nil
	}
	return s, declaration.Key
}

// dropDedupOnKey is safe because rows written by key all have one, and differ in it.
func dropDedupOnKey(_ *Planner, n *plan.Dedup) plan.Node {
	s, key := keyedSearch(n.Input)
	if s == nil {
		return nil
	}
	covered := map[string]bool{}
	for _, e := range n.Keys {
		if path, _ := s.path(s.Inline(e)); slices.Contains(key, path) {
			covered[path] = true
		} else if !n.KeepEmpty && !n.KeepNullKeys {
			return nil // the dedup would drop the rows in which this one is null
		}
	}
	if len(covered) < len(key) {
		return nil
	}
	s = s.absorb(n)
	s.Guards = append(s.Guards, UnkeyedRows(dedupByPrimaryKey))
	return s
}

// routeByKey reads one shard where a filter fixes the whole key.
func routeByKey(_ *Planner, n *plan.Filter) plan.Node {
	s, key := keyedSearch(n.Input)
	// A subquery must not run with this table's routing.
	if s == nil || s.Limited() || plan.HasSubquery(s.Inline(n.Condition)) {
		return nil
	}
	values := make([]value.Value, len(key))
	for _, condition := range plan.Conjuncts(s.Inline(n.Condition)) {
		if args, ok := plan.AsCall(condition, "="); ok {
			path, _ := s.path(args[0])
			literal, isLiteral := args[1].(*plan.Literal)
			if i := slices.Index(key, path); i >= 0 && isLiteral {
				if v, _ := value.Coerce(literal.Value, args[0].Type()); value.Equal(v, literal.Value) {
					values[i] = v
				}
			}
		}
	}
	if slices.ContainsFunc(values, value.Value.IsNull) {
		return nil
	}
	return &KeyLookup{Search: s, Logical: s.Under(n), ID: primarykey.ID(values), Output: n.Columns()}
}

// KeyLookup is a filtered search that needs only the shard of one _id.
type KeyLookup struct {
	plan.Opaque
	Search  *Search
	Logical plan.Node
	ID      string
	Output  []*plan.Column
}

// Columns implements plan.Node.
func (k *KeyLookup) Columns() []*plan.Column { return k.Output }

// Narrow implements plan.Narrower.
func (k *KeyLookup) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *k
	narrowed.Output = needed.Among(k.Output)
	return &narrowed
}

func (k *KeyLookup) finish(p *Planner) plan.Node { return p.fetch(k, k.Logical, k.Output) }

func (k *KeyLookup) String() string { return "KeyLookup(" + k.Search.Table.String() + ")" }
