package pushdown

import (
	"maps"
	"slices"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/translate/plan"
)

func init() {
	register(rule{always: true}, scanToSearch)
	register(rule{always: true}, extendIntoSearch)
}

// search is a request for documents that is still being built. It is immutable:
// rules derive a new one with absorb. It always means exactly what logical does.
type search struct {
	cluster *cluster.Cluster
	table   *schema.Table
	// logical is the plan that this search stands for, to fall back on.
	logical plan.Node

	// paths has every stored column of the scan; stored, those to return.
	paths  map[*plan.Column]string
	stored []*plan.Column
	// asWritten has the columns of plan.ScanField.AsWritten.
	asWritten plan.ColumnSet
	// computed are evals that later rules see through with inline. The
	// coordinator computes those that are still needed in the end.
	computed []plan.Assignment

	filters []dsl.Object
	guards  []guard
	// settled are those of filters that are right whatever the guards find.
	settled []dsl.Object
	// order comes before the table's own row order. Its keys are inlined.
	order []plan.SortKey
	// limit, if not negative, keeps that many rows after offset.
	limit, offset int
	// anyOrder is set if nothing that reads the rows depends on their order.
	anyOrder bool
	// columnar is set if what reads the rows could not tell them from their doc values.
	columnar bool
	// many is set if the rows are known to take a few pages, and all will be read.
	many bool
	// snapshot, if set, is where to read. Whoever opened it closes it.
	snapshot *cluster.Snapshot
}

func scanToSearch(p *planner, scan *plan.Scan) plan.Node {
	s := &search{
		cluster: p.Clusters[scan.Table.Cluster], table: scan.Table, logical: scan,
		paths: map[*plan.Column]string{}, stored: scan.Columns(), limit: -1, asWritten: plan.ColumnSet{},
	}
	for _, f := range scan.Fields {
		s.paths[f.Column], s.asWritten[f.Column] = f.Path, f.AsWritten
	}
	return s
}

// extendIntoSearch is safe because an eval keeps every row, and one that is not
// random gives the same value wherever it is inlined.
func extendIntoSearch(_ *planner, n *plan.Extend) plan.Node {
	s, ok := n.Input.(*search)
	if !ok || slices.ContainsFunc(plan.Operands(n), plan.IsRandom) {
		return nil
	}
	s = s.absorb(n)
	s.computed = append(s.computed, n.Computed...)
	return s
}

// absorb returns a copy that stands for step, a node whose input is s. The caller
// makes it so.
func (s *search) absorb(step plan.Node) *search {
	next := *s
	next.logical = s.under(step)
	next.computed, next.filters, next.guards = slices.Clip(s.computed), slices.Clip(s.filters), slices.Clip(s.guards)
	return &next
}

// under returns step, a node whose input is s, as a logical plan.
func (s *search) under(step plan.Node) plan.Node { return withInput(step, s.logical) }

// maxInlinedSize stops evals that each use the one before twice from exploding.
const maxInlinedSize = 512

// inline rewrites e to read stored columns, as far as that keeps it small.
func (s *search) inline(e plan.Expr) plan.Expr {
	definitions := map[*plan.Column]plan.Expr{}
	for _, a := range s.computed {
		inlined, size := plan.Substitute(a.Value, definitions), 0
		if plan.Visit(inlined, func(plan.Expr) { size++ }); size <= maxInlinedSize {
			definitions[a.Column] = inlined
		}
	}
	return plan.Substitute(e, definitions)
}

// path returns the path that an inlined expression reads, if it is just that.
func (s *search) path(e plan.Expr) (string, bool) {
	column, _ := e.(*plan.Column)
	path, ok := s.paths[column]
	return path, ok
}

// field returns the mapped field that an inlined expression is, or nil.
func (s *search) field(e plan.Expr) *schema.Field {
	if path, ok := s.path(e); ok {
		return s.table.Field(path)
	}
	return nil
}

func (s *search) limited() bool { return s.limit >= 0 }

// query also sends by name, without requiring them, the queries of relevance columns.
func (s *search) query() dsl.Object {
	var named []dsl.Object
	scores := false
	for _, column := range s.stored {
		path := s.paths[column]
		scores = scores || path == "_score" || path == "_maxscore"
		if query, ok := relevanceQuery(path); ok {
			named = append(named, dsl.Object{"bool": dsl.Object{"filter": query, "_name": schema.MatchName(path)}})
		}
	}
	if len(named) == 0 && (!scores || len(s.filters) == 0) {
		return dsl.All(s.filters...)
	}
	clauses := dsl.Object{"must": append([]dsl.Object{}, s.filters...)}
	if len(s.filters) == 0 {
		clauses["must"] = dsl.MatchAll()
	}
	if len(named) > 0 {
		clauses["should"] = named
	}
	return dsl.Object{"bool": clauses}
}

// Columns implements plan.Node.
func (s *search) Columns() []*plan.Column {
	return (&plan.Extend{Input: &plan.Values{Output: s.stored}, Computed: s.computed}).Columns()
}

// Narrow implements plan.Narrower.
func (s *search) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed, needed := *s, maps.Clone(needed)
	narrowed.computed = plan.NeededAssignments(s.computed, needed)
	narrowed.stored = needed.Among(s.stored)
	return &narrowed
}

func (s *search) finish(p *planner) plan.Node {
	var n plan.Node = &plan.Fetch{Output: s.stored, Reader: &hitReader{planner: p, search: s}}
	if !s.limited() && !s.anyOrder && s.snapshot == nil && s.sortsByScript(p) {
		// Every page would run the script on every document again.
		unsorted, err := p.replan(p.ctx, s.logical, s.Columns(), "sortIntoScan")
		if err == nil {
			return unsorted
		}
		p.fail(err)
	}
	if len(s.computed) > 0 {
		n = &plan.Extend{Input: n, Computed: s.computed}
	}
	return n
}

func (s *search) String() string { return "Search(" + s.table.String() + ")" }
