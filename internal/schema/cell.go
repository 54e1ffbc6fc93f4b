package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"pplproxy/internal/value"
)

// Kind is what a scan reads of a document for one column.
type Kind uint8

// The kinds. The first three read a path, and the last three take an argument.
const (
	// Stored is the value at a path.
	Stored Kind = iota
	// AsWritten keeps what the index leaves out of that value, such as a date's finest
	// digits. Such a column is only shown, never computed with.
	AsWritten
	// Normalized is a keyword as its normalizer leaves it.
	Normalized
	// SeqNo is the document's _seq_no, which gives the row order.
	SeqNo
	// Match is a Boolean: whether the document matches a query, given as JSON.
	Match
	// Highlight is a struct of the fragments that a highlight section, given as JSON, yields.
	Highlight
	// Spread is a struct of the unmapped values whose dotted paths match a pattern.
	Spread
)

var kindLabels = [...]string{SeqNo: "seq_no", Match: "match", Highlight: "highlight", Spread: "spread"}

// Cell is one thing to read of each document.
type Cell struct {
	Kind Kind
	// Path is empty unless the kind reads one. It is unmapped if the table has no such field.
	Path     string
	Argument string
}

// Label names the cell in plans and messages.
func (c Cell) Label() string {
	return cmp.Or(c.Path, strings.TrimSpace(kindLabels[c.Kind]+" "+c.Argument))
}

// MatchName is the name under which a search must send the query of a Match.
func (c Cell) MatchName() string {
	sum := sha256.Sum256([]byte(c.Argument))
	return hex.EncodeToString(sum[:8])
}

func metaField(path string, of value.Type) *Field {
	return &Field{Path: path, Type: of, Mappings: []Mapping{{Type: path}}, Everywhere: true, Meta: true}
}
