package plan

// Dedup keeps the first Count rows of each key, in its input's order. A
// multi-valued key is compared as the set of its values. A row with a null key is dropped,
// unless KeepEmpty or KeepNullKeys is set.
type Dedup struct {
	Input Node
	Keys  []Expr
	Count int
	// KeepEmpty keeps every row that has a null key.
	KeepEmpty bool
	// KeepNullKeys makes null a key like any other.
	KeepNullKeys bool
	// Consecutive starts counting anew whenever the key changes. Rows with a null
	// key do not end a run.
	Consecutive bool
}

// Columns implements Node.
func (n *Dedup) Columns() []*Column { return n.Input.Columns() }
