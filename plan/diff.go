package plan

// Diff lists what sets the rows that meet a condition apart from the others. Which
// counts it needs depends on the first ones, so package contrast runs it as several plans.
type Diff struct {
	Input     Node
	Condition Expr
	// Fields are compared by value. If Candidates is set, those with too many values are left out.
	Fields     []Assignment
	Candidates bool
	// Lines has no or one text, which is compared by pattern.
	Lines []Assignment
	Limit int
	// Output is field, value, change, selected, baseline, score, sample, and the two counts as shares.
	Output []*Column
}

// Columns implements Node.
func (n *Diff) Columns() []*Column { return n.Output }
