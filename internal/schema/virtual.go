package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"pplproxy/internal/value"
)

// Virtual paths name what a search can say about a document beside its fields.
// They start with a byte that is not UTF-8, and so is in no field's name.
const (
	matchPrefix     = "\xffmatch "
	highlightPrefix = "\xffhighlight "
	writtenPrefix   = "\xff\xff"
	spreadPrefix    = "\xffspread "
)

// SeqNoPath is a document's _seq_no, which gives the row order.
const SeqNoPath = "\xffseq_no"

// MatchPath is a Boolean that tells whether a document matches a query, given as JSON.
func MatchPath(query string) string { return matchPrefix + query }

// MatchQuery is the reverse of MatchPath.
func MatchQuery(path string) (string, bool) { return strings.CutPrefix(path, matchPrefix) }

// MatchName is the name under which a search must send the query of a MatchPath.
func MatchName(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}

// HighlightPath is a struct of the fragments that a search's highlight section,
// given as JSON, yields.
func HighlightPath(section string) string { return highlightPrefix + section }

// SpreadPath is a struct of the unmapped values whose dotted paths match a
// pattern with * in it.
func SpreadPath(pattern string) string { return spreadPrefix + pattern }

// WrittenPath has a Decoder read a date field with every digit that _source has.
func WrittenPath(path string) string { return writtenPrefix + path }

// Label returns a path as people should see it.
func Label(path string) string { return strings.TrimPrefix(strings.TrimPrefix(path, "\xff"), "\xff") }

func virtualField(path string) *Field {
	if !strings.HasPrefix(path, "\xff") {
		return nil
	}
	if path == SeqNoPath {
		return metaField(path, value.Long)
	}
	if strings.HasPrefix(path, matchPrefix) {
		return metaField(path, value.Boolean)
	}
	return metaField(path, value.Struct)
}

func metaField(path string, of value.Type) *Field {
	return &Field{Path: path, Type: of, Mappings: []Mapping{{Type: path}}, Everywhere: true, Meta: true}
}
