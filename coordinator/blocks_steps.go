package coordinator

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// blockSteps is what happens to each row of a block. The steps read cells: first the
// block's columns, and then the values that are computed from them.
type blockSteps struct {
	x     *Execution
	width int // of a block
	// computed defines the cells from width on.
	computed []blockExpr
	// checks are evaluated for each row, in order.
	checks []blockCheck
	// output is the cells of a row that passes.
	output []int
	// groupBy, if positive, has the rows of a block numbered by so many of their first cells.
	groupBy int
}

// blockExpr is an expression, with the cell of each column that it may read.
type blockExpr struct {
	plan.Expr
	cells map[*plan.Column]int
}

// blockCheck evaluates a cell, for its error or as a filter.
type blockCheck struct {
	cell    int
	filters bool
}

func newBlockSteps(x *Execution, width int) *blockSteps {
	s := &blockSteps{x: x, width: width, output: make([]int, width)}
	for i := range s.output {
		s.output[i] = i
	}
	return s
}

// named gives the cells of the output so far the names that the next step has for them.
func (s *blockSteps) named(columns []*plan.Column) map[*plan.Column]int {
	cells := make(map[*plan.Column]int, len(columns))
	for i, column := range slices.Backward(columns) {
		cells[column] = s.output[i]
	}
	return cells
}

// define returns the cell that holds e. It is computed when something reads it. But if
// that may fail it is computed for every row that gets here, as an operator would.
func (s *blockSteps) define(e plan.Expr, cells map[*plan.Column]int) int {
	if column, ok := e.(*plan.Column); ok {
		if cell, ok := cells[column]; ok {
			return cell
		}
	}
	cell := s.add(e, cells)
	if mayFail(e) {
		s.checks = append(s.checks, blockCheck{cell: cell})
	}
	return cell
}

func (s *blockSteps) add(e plan.Expr, cells map[*plan.Column]int) int {
	s.computed = append(s.computed, blockExpr{e, cells})
	return s.width + len(s.computed) - 1
}

func mayFail(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Column, *plan.Literal, *plan.Convert, *plan.Member, *plan.Case:
	case *plan.Call:
		if !e.Fn.NeverFails {
			return true
		}
	default:
		return true
	}
	return slices.ContainsFunc(plan.Operands(e), mayFail)
}

func (s *blockSteps) filter(columns []*plan.Column, condition plan.Expr) {
	s.checks = append(s.checks, blockCheck{cell: s.add(condition, s.named(columns)), filters: true})
}

func (s *blockSteps) extend(columns []*plan.Column, computed []plan.Assignment) {
	cells := s.named(columns)
	for _, a := range computed {
		cell := s.define(a.Value, cells)
		cells[a.Column] = cell
		s.output = append(s.output, cell)
	}
}

func (s *blockSteps) project(columns []*plan.Column, exprs []plan.Expr) {
	cells := s.named(columns)
	s.output = make([]int, len(exprs))
	for i, e := range exprs {
		s.output[i] = s.define(e, cells)
	}
}

// What an expression reads of a block, if not one column.
const (
	noColumn    = -1
	manyColumns = -2
)

// blockScope compiles the expressions of blockSteps for one worker.
type blockScope struct {
	worker *blockWorker
	cells  map[*plan.Column]int
	// evaluators and sources hold, for each cell so far, how to get it and which column of the block it depends on.
	evaluators evaluators
	sources    []int
	known      map[plan.Expr]int // sourceOf, for these cells
	// remembering is set within an expression that is evaluated once for each distinct value.
	remembering bool
}

func (s *blockSteps) newWorker() (*blockWorker, error) {
	w := &blockWorker{steps: s, columns: make([]blockColumn, s.width), memory: s.x.Pool.Reserve()}
	scope := &blockScope{worker: w}
	for i := range w.columns {
		scope.evaluators = append(scope.evaluators, w.column(i))
		scope.sources = append(scope.sources, i)
	}
	c := s.x.compiler(nil)
	c.block = scope
	for _, e := range s.computed {
		scope.cells = e.cells
		scope.known = map[plan.Expr]int{}
		scope.evaluators = append(scope.evaluators, w.oncePerRow(c.expr(e.Expr)))
		scope.sources = append(scope.sources, scope.sourceOf(e.Expr))
	}
	w.cells = scope.evaluators
	return w, c.err
}

func (s *blockScope) sourceOf(e plan.Expr) int {
	if column, ok := e.(*plan.Column); ok {
		if cell, ok := s.cells[column]; ok {
			return s.sources[cell]
		}
		return manyColumns // a lambda's parameter
	}
	source, ok := s.known[e]
	if ok {
		return source
	}
	source = noColumn
	for _, operand := range plan.Operands(e) {
		switch own := s.sourceOf(operand); {
		case source == noColumn:
			source = own
		case own != noColumn && own != source:
			source = manyColumns
		}
	}
	s.known[e] = source
	return source
}

// compile reads columns from the worker's block. The largest expressions
// that depend on one column are evaluated once for each entry of its dictionary.
func (s *blockScope) compile(e plan.Expr, plainly func() evaluator) evaluator {
	if column, ok := e.(*plan.Column); ok {
		if cell, ok := s.cells[column]; ok {
			return s.evaluators[cell]
		}
		return plainly()
	}
	if s.remembering || e.Type() == value.Lambda || s.sourceOf(e) < 0 {
		return plainly()
	}
	s.remembering = true
	eval := plainly()
	s.remembering = false
	return s.worker.oncePerValue(s.sourceOf(e), eval)
}
