package primarykey

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/tidwall/gjson"

	"pplproxy/internal/indexname"
)

// TombstoneIndex remembers the deletes of tables that have versions, on the cluster that has the table.
// The cluster's own memory of a delete ends with a restart, and does not stop an update.
const TombstoneIndex = ".pplproxy-deletes"

// TombstoneSettings create that index.
const TombstoneSettings = `{
	"settings": {"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-1", "translog.durability": "request"},
	"mappings": {"_meta": {"format_version": 2}, "dynamic": false, "properties": {"table": {"type": "keyword"}, "at": {"type": "date"}}}}`

// Tombstone is the delete of one key.
type Tombstone struct {
	// Table is the table's uuid, so that a table that is made anew starts afresh.
	Table string `json:"table"`
	// At is when the key was last deleted, in milliseconds of the epoch.
	At      int64 `json:"at"`
	Version int64 `json:"version"`
}

// TombstoneID returns the _id of the tombstone of a row, in the table with that uuid.
func TombstoneID(table, id string) string { return table + shortHash(id) }

// ReadTombstone reads a document of either format. In format 1 the version is the document's own.
func ReadTombstone(document gjson.Result) Tombstone {
	source := document.Get("_source")
	version := source.Get("version")
	if !version.Exists() {
		version = document.Get("_version")
	}
	return Tombstone{Table: source.Get("table").Str, At: source.Get("at").Int(), Version: version.Int()}
}

// LatestDelete is written anew after a table's tombstones are, so one small read tells whether there are new ones.
type LatestDelete struct {
	Table string `json:"table"`
	// Token is random.
	Token string `json:"token"`
}

// LatestDeleteID returns the _id of the LatestDelete of the table with that name, which a reshape in place does not change.
func LatestDeleteID(name string) string { return "latest:" + shortHash(indexname.Unmarked(name)) }

func shortHash(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:16])
}
