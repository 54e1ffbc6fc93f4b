package engine

// Abandon frees the memory of a query that a panic ended before its operators closed.
func (q *Query) Abandon() { q.execution.Pool.Forfeit() }
