// Package primarykey is the stored format of primary-key indices: the declaration
// in an index's _meta, and the _id that a key becomes. Writes and reads share it.
package primarykey

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

const (
	// FormatVersion covers the declaration, the ids, the version numbers and the
	// working state of the aggregate engine.
	// Version 2 adds deletes by a column, and versions in the aggregate engine. Version 3 adds
	// the meaning of external versions, and needs every writer to heed the tombstones.
	FormatVersion = 3
	// MetaKey holds the declaration in the mapping's _meta.
	MetaKey = "pplproxy_table"
	// State is the aggregate engine's working state in a row.
	State = Marker + "_state"
	// Marker is true for a row written by key. It is indexed but kept out of
	// _source, so it is lost when anyone else copies or updates the row.
	Marker = "_pplproxy"
)

// Declaration is what an index was created with.
type Declaration struct {
	FormatVersion int               `json:"format_version"`
	Key           []string          `json:"primary_key"`
	Engine        string            `json:"merge_engine"`
	VersionColumn string            `json:"version_column,omitempty"`
	Aggregates    map[string]string `json:"aggregates,omitempty"`
	// A row whose DeleteColumn has one of DeleteValues deletes its key.
	DeleteColumn string   `json:"delete_column,omitempty"`
	DeleteValues []string `json:"delete_values,omitempty"`
	// ExternalVersion says what the version of an action is, or is "" if that is not declared.
	ExternalVersion string `json:"external_version,omitempty"`
}

// FromMeta reads a mapping's _meta. It returns nil for a plain index.
func FromMeta(meta string) (*Declaration, error) {
	stored := gjson.Get(meta, MetaKey)
	if !stored.Exists() {
		return nil, nil
	}
	if version := stored.Get("format_version"); version.Int() < 1 || version.Int() > FormatVersion {
		return nil, fmt.Errorf("the table has format version %s, and this pplproxy knows only those up to %d", version.Raw, FormatVersion)
	}
	d := &Declaration{}
	if err := json.Unmarshal([]byte(stored.Raw), d); err != nil || len(d.Key) == 0 {
		return nil, fmt.Errorf("_meta.%s is damaged", MetaKey)
	}
	return d, nil
}

const (
	longestID    = 512 // bytes, the cluster's limit
	hashedPrefix = "sha256:"
)

// escaper keeps the parts of a key apart, and keeps out the comma, at which a
// search splits its routing.
var escaper = strings.NewReplacer("%", "%25", "|", "%7C", ",", "%2C")

// ID returns the _id of a key: its escaped texts, joined by bars. What the cluster
// would refuse or trim is hashed.
func ID(key []value.Value) string {
	texts := make([]string, 0, 4)
	for _, part := range key {
		texts = append(texts, escaper.Replace(part.Text()))
	}
	id := strings.Join(texts, "|")
	if id == "" || len(id) > longestID || id != strings.TrimSpace(id) || strings.HasPrefix(id, hashedPrefix) {
		sum := sha256.Sum256([]byte(id))
		return hashedPrefix + hex.EncodeToString(sum[:])
	}
	return id
}

var unescaper = strings.NewReplacer("%25", "%", "%7C", "|", "%2C", ",")

// IDOfText returns the _id of a key of one column, given either that _id or the key itself.
func IDOfText(text string) string {
	if own := ID([]value.Value{value.OfString(unescaper.Replace(text))}); own == text || strings.HasPrefix(text, hashedPrefix) {
		return text
	}
	return ID([]value.Value{value.OfString(text)})
}
