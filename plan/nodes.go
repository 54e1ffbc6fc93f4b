package plan

import (
	"context"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// Scan reads every document of a table, by lowest _seq_no, then index name, then
// shard. Pushdown turns it into a Fetch.
type Scan struct {
	Table  *schema.Table
	Fields []ScanField
}

// ScanField reads a schema.Cell into a column.
type ScanField struct {
	Column   *Column
	Kind     schema.Kind
	Path     string
	Argument string
}

// NewScanField reads a cell into a new column.
func NewScanField(cell schema.Cell, of value.Type) ScanField {
	return ScanField{Column: NewColumn(cell.Label(), of), Kind: cell.Kind, Path: cell.Path, Argument: cell.Argument}
}

// Cell returns what is read.
func (f ScanField) Cell() schema.Cell {
	return schema.Cell{Kind: f.Kind, Path: f.Path, Argument: f.Argument}
}

// Columns implements Node.
func (n *Scan) Columns() []*Column {
	columns := make([]*Column, len(n.Fields))
	for i, f := range n.Fields {
		columns[i] = f.Column
	}
	return columns
}

// Fetch is a leaf whose rows come from outside the coordinator.
type Fetch struct {
	Output []*Column
	Reader Reader
}

// Reader produces the rows of a Fetch. It can be opened many times.
type Reader interface {
	// Open may decide at run time on a plan and start it with run.
	Open(ctx context.Context, run Runner) (Rows, error)
	// Explain says what Open would do now. It may ask the cluster for estimates.
	Explain(ctx context.Context) (Reading, error)
}

// Reading is one Fetch as explain shows it.
type Reading struct {
	Source   string   `json:"source"`
	Strategy string   `json:"strategy"`
	Why      string   `json:"why,omitempty"` // why this strategy
	Fields   []string `json:"fields"`
	Requests []any    `json:"requests"` // search bodies
	// Then is the plan that Open hands to run, if it has chosen one.
	Then Node `json:"-"`
}

// Columns implements Node.
func (n *Fetch) Columns() []*Column { return n.Output }

// Values is a leaf of constant rows.
type Values struct {
	Output []*Column
	Rows   []value.Row
}

// Columns implements Node.
func (n *Values) Columns() []*Column { return n.Output }

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition Expr
}

// Columns implements Node.
func (n *Filter) Columns() []*Column { return n.Input.Columns() }

// Assignment defines a column.
type Assignment struct {
	Column *Column
	Value  Expr
}

// Assign defines a new column that holds e.
func Assign(name string, e Expr) Assignment {
	return Assignment{Column: NewColumn(name, e.Type()), Value: e}
}

func assigned(assignments []Assignment) []*Column {
	columns := make([]*Column, len(assignments))
	for i, a := range assignments {
		columns[i] = a.Column
	}
	return columns
}

// Extend appends computed columns. Each may read those before it.
type Extend struct {
	Input    Node
	Computed []Assignment
}

// Columns implements Node.
func (n *Extend) Columns() []*Column { return appendColumns(nil, n) }

// Project keeps some columns of its input, in the order given.
type Project struct {
	Input Node
	Keep  []*Column
}

// Columns implements Node.
func (n *Project) Columns() []*Column { return n.Keep }

// SortKey orders rows by value.Compare, so nulls come first when ascending. A
// multi-valued key counts as its least value when ascending, else its greatest.
type SortKey struct {
	Value      Expr
	Descending bool
}

// Sort orders rows, and keeps the input's order for ties.
type Sort struct {
	Input Node
	Keys  []SortKey
	// Internal is set if the order serves a later step, and is not one that the query asked for.
	Internal bool
}

// Columns implements Node.
func (n *Sort) Columns() []*Column { return n.Input.Columns() }

// Limit skips Offset rows and keeps the next Count.
type Limit struct {
	Input         Node
	Count, Offset int
}

// Columns implements Node.
func (n *Limit) Columns() []*Column { return n.Input.Columns() }

// Measure is one aggregate call.
type Measure struct {
	Column *Column
	Fn     *function.Aggregate
	Args   []Expr
	Where  Expr // if not nil, only rows for which it is true are added
}

// NewMeasure calls an aggregate function whose argument types are known to fit.
func NewMeasure(name string, where Expr, args ...Expr) Measure {
	fn, _ := function.LookupAggregate(name)
	_, result, _ := fn.Sig.Resolve(SiteOf(args, value.Undefined).Types)
	return Measure{Column: NewColumn(name, result), Fn: fn, Args: args, Where: where}
}

// Aggregate yields a row per group, keys before measures, in ascending key order
// with null first. A row with a multi-valued key counts once in the group of
// each distinct value. With no keys there is exactly one row.
type Aggregate struct {
	Input    Node
	Keys     []Assignment
	Measures []Measure
}

// Columns implements Node.
func (n *Aggregate) Columns() []*Column {
	columns := assigned(n.Keys)
	for _, m := range n.Measures {
		columns = append(columns, m.Column)
	}
	return columns
}

// Union yields the rows of each arm in turn.
type Union struct {
	Output []*Column
	Arms   []Arm
}

// Arm is one input of a Union, with a value for each of the union's columns.
type Arm struct {
	Input  Node
	Values []Expr
}

// Columns implements Node.
func (n *Union) Columns() []*Column { return n.Output }
