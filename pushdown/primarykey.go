package pushdown

import (
	"context"
	"slices"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

const dedupByPrimaryKey, filterByPrimaryKey = "dedupByPrimaryKey", "filterByPrimaryKey"

func init() {
	register(rule{name: dedupByPrimaryKey, priority: -10}, dropDedupOnKey)
	register(rule{name: filterByPrimaryKey, priority: -10}, routeByKey)
}

// unkeyedRows trips on a document that was not written by its key.
func unkeyedRows(shape string) guard {
	return guard{shape: shape, query: dsl.Not(dsl.Object{"term": dsl.Object{primarykey.Marker: true}})}
}

// keyedSearch returns a search of one primary-key index, and its key's paths.
func keyedSearch(input plan.Node) (*search, []string) {
	s, ok := input.(*search)
	if !ok || len(s.table.Indices) != 1 {
		return nil, nil
	}
	declaration, _ := primarykey.FromMeta(s.table.Meta[s.table.Indices[0]]) // an unknown format is read as a plain index
	if declaration == nil {
		return nil, nil
	}
	return s, declaration.Key
}

// dropDedupOnKey is safe because rows written by key all have one, and differ in it.
func dropDedupOnKey(_ *planner, n *plan.Dedup) plan.Node {
	s, key := keyedSearch(n.Input)
	if s == nil {
		return nil
	}
	covered := map[string]bool{}
	for _, e := range n.Keys {
		if path, _ := s.path(s.inline(e)); slices.Contains(key, path) {
			covered[path] = true
		} else if !n.KeepEmpty && !n.KeepNullKeys {
			return nil // the dedup would drop the rows in which this one is null
		}
	}
	if len(covered) < len(key) {
		return nil
	}
	s = s.absorb(n)
	s.guards = append(s.guards, unkeyedRows(dedupByPrimaryKey))
	return s
}

// routeByKey reads one shard where a filter fixes the whole key.
func routeByKey(p *planner, n *plan.Filter) plan.Node {
	s, key := keyedSearch(n.Input)
	// A subquery must not run with this table's routing.
	if s == nil || s.limited() || plan.HasSubquery(s.inline(n.Condition)) {
		return nil
	}
	values := make([]value.Value, len(key))
	for _, condition := range plan.Conjuncts(s.inline(n.Condition)) {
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
	return &keyLookup{planner: p, search: s, logical: s.under(n), id: primarykey.ID(values), columns: n.Columns()}
}

// keyLookup is a filtered search that needs only the shard of one _id.
type keyLookup struct {
	planner *planner
	search  *search
	logical plan.Node
	id      string
	columns []*plan.Column
}

// Columns implements plan.Node.
func (k *keyLookup) Columns() []*plan.Column { return k.columns }

// Narrow implements plan.Narrower.
func (k *keyLookup) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed := *k
	narrowed.columns = needed.Among(k.columns)
	return &narrowed
}

func (k *keyLookup) finish(*planner) plan.Node { return &plan.Fetch{Output: k.columns, Reader: k} }

func (k *keyLookup) String() string { return "KeyLookup(" + k.search.table.String() + ")" }

// Explain implements plan.Reader.
func (k *keyLookup) Explain(ctx context.Context) (plan.Reading, error) {
	then, err := k.planner.replan(ctx, k.logical, k.columns, filterByPrimaryKey)
	return plan.Reading{
		Source: k.search.table.String(), Strategy: "one shard", Why: "the filter fixes the primary key", Fields: []string{},
		Requests: k.search.guardRequests([]guard{unkeyedRows(filterByPrimaryKey)}), Then: then,
	}, err
}

// Open implements plan.Reader.
func (k *keyLookup) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	then, err := k.planner.replan(ctx, k.logical, k.columns, filterByPrimaryKey)
	if err != nil {
		return nil, err
	}
	extra := []guard{unkeyedRows(filterByPrimaryKey)}
	return k.planner.guarded(ctx, run, k.search, extra, k.logical, k.columns, func(ctx context.Context) (plan.Rows, error) {
		return run(cluster.WithRouting(ctx, k.id), then)
	})
}
