package plan

import "pplproxy/internal/value"

// Members merges structs into one, and filters its members by name.
type Members struct {
	From []Expr
	// A name that an earlier struct has is kept behind ClashPrefix, or dropped if
	// that is empty.
	ClashPrefix string
	// Only, unless empty, and Except are patterns with *.
	Only   string
	Except []string
	// The names that pass and fit the pattern Rename are changed to fit RenameTo.
	Rename, RenameTo string
}

// Type implements Expr.
func (*Members) Type() value.Type { return value.Struct }
