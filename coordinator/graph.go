package coordinator

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	register(openGraphLookup)
	registerExpr(compileRecord)
}

func compileRecord(c *compiler, e *plan.Record) evaluator {
	values := c.exprs(e.Values)
	return func(row value.Row) (_ value.Value, err error) {
		members := make([]value.Member, len(values))
		for i, eval := range values {
			members[i].Name = e.Names[i]
			if members[i].Value, err = eval(row); err != nil {
				return value.Null, err
			}
		}
		return value.OfStruct(members), nil
	}
}

// graph holds the edges of a GraphLookup as rows of from, to and the document.
type graph struct {
	*plan.GraphLookup
	zone  value.Zone
	edges []value.Row
	// entering lists the edges that a node leads into.
	entering map[string][]int
	exact    bool
}

const (
	edgeFrom = iota
	edgeTo
	edgeDocument
)

func openGraphLookup(ctx context.Context, x *Execution, n *plan.GraphLookup) (plan.Rows, error) {
	c := x.compiler(n.Input.Columns())
	start, memory := c.expr(n.Start), x.Pool.Reserve()
	var source evaluator
	if n.Batch != nil {
		source = c.expr(n.Source)
	}
	if c.err != nil {
		return nil, c.err
	}
	g, err := x.readGraph(ctx, n, memory)
	var rows plan.Rows
	if err == nil {
		rows, err = x.Open(ctx, n.Input)
	}
	if err != nil {
		memory.Release()
		return nil, err
	}
	inputs := clonesOf(ctx, rows)
	next := func() (value.Row, error) {
		row, err := inputs()
		if row == nil {
			return nil, err
		}
		from, err := start(row)
		return append(row, g.search(from)), err
	}
	if n.Batch != nil {
		var row value.Row
		if row, err = g.searchAll(inputs, evaluators{start, source}, memory); err != nil {
			rows.Close()
			memory.Release()
			return nil, err
		}
		next = cursorOver([]value.Row{row})
	}
	return batched(next, func() { rows.Close(); memory.Release() }), nil
}

func (x *Execution) readGraph(ctx context.Context, n *plan.GraphLookup, memory *Reservation) (*graph, error) {
	rows, err := x.project(ctx, n.Edges, []plan.Expr{n.From, n.To, n.Document})
	if err != nil {
		return nil, err
	}
	g := &graph{GraphLookup: n, zone: x.Env.Zone, entering: map[string][]int{}}
	g.exact = plan.Equality{Inner: n.To, Outer: n.From}.Exact() && plan.Equality{Inner: n.To, Outer: n.Start}.Exact()
	return g, plan.Drain(ctx, rows, func(edge value.Row) error {
		nodes := g.nodes(edge[edgeTo])
		if n.BothWays {
			nodes = append(nodes, g.nodes(edge[edgeFrom])...)
		}
		for _, node := range nodes {
			g.entering[node] = append(g.entering[node], len(g.edges))
		}
		g.edges = append(g.edges, edge.Clone())
		return memory.Need(edge.Size() + int64(len(nodes))*bucketOverhead)
	})
}

// nodes returns a key for each value of v.
func (g *graph) nodes(v value.Value) []string {
	var keys []string
	for element := range v.Elements() {
		if !g.exact {
			element = asCompared(g.zone, element)
		}
		keys = append(keys, string(value.AppendKey(nil, element)))
	}
	return keys
}

// searchAll makes the one row of batch mode.
func (g *graph) searchAll(inputs cursor, startAndSource evaluators, memory *Reservation) (value.Row, error) {
	var starts, sources []value.Value
	for cells := make(value.Row, 2); ; starts, sources = append(starts, cells[0]), append(sources, cells[1]) {
		row, err := inputs()
		if row == nil {
			return value.Row{value.OfArray(sources), g.search(value.OfArray(starts))}, err
		}
		if err = startAndSource.into(cells, row); err == nil {
			err = memory.Need(cells.Size())
		}
		if err != nil {
			return nil, err
		}
	}
}

// search returns the documents reached from the values of start, level by level.
// As in the plugin, an edge counts only if it leads somewhere new, or nowhere.
func (g *graph) search(start value.Value) value.Value {
	var reached []value.Value
	level, visited, taken := g.nodes(start), map[string]bool{}, map[int]bool{}
	for _, node := range level {
		visited[node] = true
	}
	for depth := 0; depth <= g.MaxDepth && len(level) > 0; depth++ {
		edges := g.leaving(level, visited)
		level = nil
		for _, at := range edges {
			edge, before := g.edges[at], len(level)
			ends := edge[:edgeTo]
			if g.BothWays {
				ends = edge[:edgeDocument]
			}
			for _, node := range g.nodes(value.OfArray(ends)) {
				if !visited[node] {
					visited[node], level = true, append(level, node)
				}
			}
			if !taken[at] && (len(level) > before || slices.ContainsFunc(ends, value.Value.IsNull)) {
				taken[at], reached = true, append(reached, g.document(edge, depth))
			}
		}
	}
	return value.OfArray(reached)
}

// leaving lists, in the order they were read, the edges to follow from a level.
func (g *graph) leaving(level []string, visited map[string]bool) []int {
	var edges []int
	for _, node := range level {
		for _, at := range g.entering[node] {
			if g.Revisit || g.leadsAway(g.edges[at], node, visited) {
				edges = append(edges, at)
			}
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// leadsAway reports whether an edge touches node at one end and nothing visited at the other.
func (g *graph) leadsAway(edge value.Row, node string, visited map[string]bool) bool {
	from, to := g.nodes(edge[edgeFrom]), g.nodes(edge[edgeTo])
	seen := func(node string) bool { return visited[node] }
	return (slices.Contains(to, node) && !slices.ContainsFunc(from, seen)) ||
		(g.BothWays && slices.Contains(from, node) && !slices.ContainsFunc(to, seen))
}

func (g *graph) document(edge value.Row, depth int) value.Value {
	if g.DepthField == "" {
		return edge[edgeDocument]
	}
	return value.OfStruct(append(slices.Clone(edge[edgeDocument].Members()), value.Member{Name: g.DepthField, Value: value.OfInt(depth)}))
}
