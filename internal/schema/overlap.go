package schema

// Overlap is shared by neighbouring tables of a source that may hold copies of a
// document. Of those with one _index and _id, the first table's counts.
type Overlap struct {
	// VersionColumn, if not empty, makes the copy with its greatest value count instead.
	VersionColumn string
}
