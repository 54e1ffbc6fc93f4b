package primarykey

// TombstoneIndex remembers the deletes of aggregate tables that have versions, on the cluster that has the table.
// Their rows are written by updates, which the cluster's own memory of a delete does not stop.
//
// A tombstone's _id is the table's uuid and then a digest of the key, and its _version is the delete's.
const TombstoneIndex = ".pplproxy-deletes"

// TombstoneSettings create that index.
const TombstoneSettings = `{"settings": {"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-1"},
	"mappings": {"_meta": {"format_version": 1}, "dynamic": false, "properties": {"table": {"type": "keyword"}, "at": {"type": "date"}}}}`
