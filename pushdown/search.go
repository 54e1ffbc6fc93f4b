package pushdown

import (
	"maps"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

func init() {
	register(rule{always: true}, scanToSearch)
	register(rule{always: true}, extendIntoSearch)
}

// Search is a request for documents that is still being built. It is immutable:
// rules derive a new one with absorb. It always means exactly what logical does.
type Search struct {
	plan.Opaque
	Table *schema.Table
	// Logical is the plan that this search stands for, to fall back on.
	Logical plan.Node

	// Cells has every column of the scan, and Stored those to return.
	Cells  map[*plan.Column]schema.Cell
	Stored []*plan.Column
	// Computed are evals that later rules see through with inline. The
	// coordinator computes those that are still needed in the end.
	Computed []plan.Assignment
	// inlined has those that are small enough, written over stored columns.
	inlined map[*plan.Column]inlinedValue

	Filters []dsl.Object
	Guards  []Guard
	// Unguarded match at least the documents that pass the filters, whatever the guards find.
	Unguarded []dsl.Object
	// Order comes before the table's own row order. Its keys are inlined.
	Order []plan.SortKey
	// Limit, if not negative, keeps that many rows after offset.
	Limit, Offset int
	// AnyOrder is set if nothing that reads the rows depends on their order.
	AnyOrder bool
	// Columnar is set if what reads the rows could not tell them from their doc values.
	Columnar bool
	// HasFewMatches is set if the filters were counted, and leave a few documents among many.
	HasFewMatches bool
	// Matches is then about the most that they leave.
	Matches int64
}

func scanToSearch(_ *Planner, scan *plan.Scan) plan.Node {
	s := &Search{
		Table: scan.Table, Logical: scan,
		Cells: map[*plan.Column]schema.Cell{}, Stored: scan.Columns(), Limit: -1,
	}
	for _, f := range scan.Fields {
		s.Cells[f.Column] = f.Cell()
	}
	return s
}

// extendIntoSearch is safe because an eval keeps every row, and one that is not
// random gives the same value wherever it is inlined.
func extendIntoSearch(_ *Planner, n *plan.Extend) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok || slices.ContainsFunc(plan.Operands(n), plan.IsRandom) {
		return nil
	}
	s = s.absorb(n)
	s.compute(n.Computed)
	return s
}

// absorb returns a copy that stands for step, a node whose input is s. The caller
// makes it so.
func (s *Search) absorb(step plan.Node) *Search {
	next := *s
	next.Logical = s.Under(step)
	next.Computed, next.Filters, next.Guards = slices.Clip(s.Computed), slices.Clip(s.Filters), slices.Clip(s.Guards)
	return &next
}

// Under returns step, a node whose input is s, as a logical plan.
func (s *Search) Under(step plan.Node) plan.Node { return plan.WithInput(step, s.Logical) }

// maxInlinedSize stops evals that each use the one before twice from exploding.
const maxInlinedSize = 512

type inlinedValue struct {
	value plan.Expr
	size  int
}

// compute adds evals to a search that absorb has just made.
func (s *Search) compute(assignments []plan.Assignment) {
	s.Computed = append(s.Computed, assignments...)
	earlier := s.inlined
	s.inlined = make(map[*plan.Column]inlinedValue, len(earlier)+len(assignments))
	maps.Copy(s.inlined, earlier)
	for _, a := range assignments {
		size := 0
		plan.Visit(a.Value, func(e plan.Expr) {
			column, _ := e.(*plan.Column)
			size += max(s.inlined[column].size, 1)
		})
		if size <= maxInlinedSize {
			s.inlined[a.Column] = inlinedValue{s.substitute(a.Value), size}
		}
	}
}

func (s *Search) substitute(e plan.Expr) plan.Expr {
	if column, ok := e.(*plan.Column); ok && s.inlined[column].value != nil {
		return s.inlined[column].value
	}
	return plan.MapOperands(e, s.substitute)
}

// Inline rewrites e to read stored columns, as far as that keeps it small.
func (s *Search) Inline(e plan.Expr) plan.Expr {
	e = s.substitute(e)
	if convert, ok := e.(*plan.Convert); ok && convert.Value.Type() == convert.To { // as where a conflict of types was narrowed away
		return convert.Value
	}
	return e
}

// path returns the path that an inlined expression reads, if it is just that.
func (s *Search) path(e plan.Expr) (string, bool) {
	column, _ := e.(*plan.Column)
	path := s.Cells[column].Path
	return path, path != ""
}

// Field returns the mapped field that an inlined expression is, or nil.
func (s *Search) Field(e plan.Expr) *schema.Field {
	column, _ := e.(*plan.Column)
	cell := s.Cells[column]
	if cell.Kind == schema.Normalized {
		return s.Table.Field(cell.Path).AsNormalized()
	}
	return s.Table.Field(cell.Path)
}

func (s *Search) Limited() bool { return s.Limit >= 0 }

// Query also sends by name, without requiring them, the queries of relevance columns.
func (s *Search) Query() dsl.Object {
	var named []dsl.Object
	scores := false
	for _, column := range s.Stored {
		cell := s.Cells[column]
		scores = scores || cell.Path == "_score" || cell.Path == "_maxscore"
		if query, ok := relevanceQuery(cell); ok {
			named = append(named, dsl.Object{"bool": dsl.Object{"filter": query, "_name": cell.MatchName()}})
		}
	}
	if len(named) == 0 && (!scores || len(s.Filters) == 0) {
		return dsl.All(s.Filters...)
	}
	clauses := dsl.Object{"must": append([]dsl.Object{}, s.Filters...)}
	if len(s.Filters) == 0 {
		clauses["must"] = dsl.MatchAll()
	}
	if len(named) > 0 {
		clauses["should"] = named
	}
	return dsl.Object{"bool": clauses}
}

// Columns implements plan.Node.
func (s *Search) Columns() []*plan.Column {
	return (&plan.Extend{Input: &plan.Values{Output: s.Stored}, Computed: s.Computed}).Columns()
}

// Narrow implements plan.Narrower.
func (s *Search) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed, needed := *s, maps.Clone(needed)
	narrowed.Computed = plan.NeededAssignments(s.Computed, needed)
	narrowed.Stored = needed.Among(s.Stored)
	return &narrowed
}

func (s *Search) finish(p *Planner) plan.Node {
	var n plan.Node = p.fetch(s, s.Logical, s.Stored)
	p.costly = p.costly || isCostly(s.Filters)
	takesPages := !s.Limited() || s.Offset+s.Limit > p.PageSize
	if takesPages && !s.AnyOrder && len(s.Order) > 0 && (s.RunsScripts() || s.sortsByScript(p)) {
		// Every page would run the script on every document again.
		unsorted, err := p.Replan(p.ctx, s.Logical, s.Columns(), sortRule)
		if err == nil {
			return unsorted
		}
		p.fail(err)
	}
	if len(s.Computed) > 0 {
		n = &plan.Extend{Input: n, Computed: s.Computed}
	}
	return n
}

func (s *Search) String() string { return "Search(" + s.Table.String() + ")" }

// Among returns a search that may skip the documents that query does not match.
// What reads it must give the same answer with or without them.
func (s *Search) Among(query dsl.Object) *Search {
	narrowed := *s
	narrowed.Filters = append(slices.Clip(s.Filters), query)
	return &narrowed
}
