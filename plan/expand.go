package plan

// Expand repeats each row once per item of Value, with the item appended. A value
// that is not an array is its own only item.
type Expand struct {
	Input Node
	Value Expr
	Item  *Column
	// Limit, if positive, is the most items to take from one row.
	Limit int
	// KeepEmpty keeps a row without items, with a null.
	KeepEmpty bool
	// KeepNull does so only where Value is null.
	KeepNull bool
}

// Columns implements Node.
func (n *Expand) Columns() []*Column { return appendColumns(nil, n) }
