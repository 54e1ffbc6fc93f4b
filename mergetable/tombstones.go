package mergetable

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// tombstoneIndex remembers the deletes of aggregate tables that have versions. Their rows are
// written by updates, which the cluster's own memory of a delete does not stop.
const tombstoneIndex = ".pplproxy-deletes"

const (
	tombstoneSettings = `{"settings": {"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-1"},
		"mappings": {"_meta": {"format_version": 1}, "dynamic": false, "properties": {"table": {"type": "keyword"}, "at": {"type": "date"}}}}`
	purgeEvery = 10 * time.Minute
)

// holdVersioned keeps the current row, or a delete, until flush.
func (b *batch) holdVersioned(it *item) {
	if !it.deletes {
		it.row = b.row[0].raw
	}
	b.held.versioned, b.held.size = append(b.held.versioned, it), b.held.size+len(it.row)+len(it.id)
	b.flushIfFull()
}

// holdLiving notes the waiting deletes, and holds them and the rows that no delete outranks.
// It returns what applies the deletes that other writers have noted meanwhile.
func (b *batch) holdLiving() (recheck func()) {
	items := b.held.versioned
	if len(items) == 0 {
		return func() {}
	}
	b.finishRequest()
	ledger := &tombstones{x: b.x, settings: map[string]gjson.Result{}}
	var before map[rowKey]int64
	err := ledger.note(items)
	if err == nil {
		before, err = ledger.read(items)
	}
	if err != nil {
		failAll(items, err)
		return func() {}
	}
	// A delete with a version goes first, so that it takes out nothing of the newer rows.
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(b.precedence(), a.precedence()) })
	for _, it := range items {
		switch deleted, known := before[rowKey{it.table.index, it.id}]; {
		case known && !it.deletes && it.version <= deleted:
			it.lose(outdated)
		case it.deletes:
			b.hold(it)
		default:
			b.row, _ = scan(it.row, b.row) // it was read before
			b.hold(it)
		}
	}
	return func() {
		after, _ := ledger.read(items) // whoever noted one has applied it too, a moment too early at worst
		for _, it := range items {
			if key := (rowKey{it.table.index, it.id}); after[key] > before[key] {
				b.send(appendVersionedDelete(b.lines[:0], it, after[key]), new(*it))
				delete(after, key)
			}
		}
		b.finishRequest()
	}
}

func (it *item) precedence() int {
	if it.deletes && it.versioned {
		return 1
	}
	return 0
}

func appendVersionedDelete(out []byte, it *item, version int64) []byte {
	out = append(it.appendAction(out, "update"), `,"retry_on_conflict":100000}}`+"\n"...)
	return fmt.Appendf(out, `{"scripted_upsert":true,"upsert":{},"script":{"source":%s,"params":{"version":%d}}}`+"\n", deleteScript, version)
}

// tombstones reads and writes tombstoneIndex as the caller. A tombstone's _version is the delete's.
type tombstones struct {
	x        *exchange
	settings map[string]gjson.Result // by table
}

// idOf has the table's uuid in it, so that a recreated table starts afresh.
func (t *tombstones) idOf(it *item) (string, error) {
	index := it.table.index
	if !t.settings[index].Exists() {
		reply := t.x.send(http.MethodGet, cluster.Path(index, "_settings"), nil, nil)
		if reply.Status != http.StatusOK {
			return "", reply
		}
		t.settings[index] = reply.Get("*.settings.index")
	}
	digest := sha256.Sum256([]byte(it.id))
	return t.settings[index].Get("uuid").Str + hex.EncodeToString(digest[:16]), nil
}

func (t *tombstones) note(items []*item) error {
	var lines bytes.Buffer
	for _, it := range items {
		if it.precedence() == 0 {
			continue
		}
		id, err := t.idOf(it)
		if err != nil {
			return err
		}
		if lines.Len() == 0 && t.x.send(http.MethodHead, cluster.Path(tombstoneIndex), nil, nil).Status == http.StatusNotFound {
			_ = t.x.send(http.MethodPut, cluster.Path(tombstoneIndex), nil, strings.NewReader(tombstoneSettings)) // another writer may come first
		}
		t.purge(it.table.index)
		fmt.Fprintf(&lines, `{"index":{"_id":%s,"version_type":"external_gte","version":%d}}`+"\n"+`{"table":%s,"at":%d}`+"\n",
			quote(id), it.version, t.settings[it.table.index].Get("uuid").Raw, time.Now().UnixMilli())
	}
	if lines.Len() == 0 {
		return nil
	}
	reply := t.x.send(http.MethodPost, cluster.Path(tombstoneIndex, "_bulk"), nil, &lines)
	if reply.Status != http.StatusOK {
		return reply
	}
	for _, outcome := range reply.Get("items.#.index").Array() {
		if status := int(outcome.Get("status").Int()); status >= http.StatusBadRequest && status != http.StatusConflict {
			return errorReply(status, outcome.Get("error").Raw)
		}
	}
	return nil
}

// purge now and then removes the tombstones that a table has remembered long enough.
func (t *tombstones) purge(index string) {
	if last, known := t.x.catalog.purged.Load(index); known && time.Since(last.(time.Time)) < purgeEvery {
		return
	}
	t.x.catalog.purged.Store(index, time.Now())
	if retention, err := time.ParseDuration(strings.Replace(t.settings[index].Get("gc_deletes").Str, "d", "h", 1)); err == nil {
		if strings.HasSuffix(t.settings[index].Get("gc_deletes").Str, "d") {
			retention *= 24
		}
		old := dsl.All(dsl.Terms("table", t.settings[index].Get("uuid").Str), dsl.Range("at", dsl.Object{"lt": time.Now().Add(-retention).UnixMilli()}))
		_ = t.x.send(http.MethodPost, cluster.Path(tombstoneIndex, "_delete_by_query"), url.Values{"conflicts": {"proceed"}}, strings.NewReader(encode(dsl.Object{"query": old})))
	}
}

func (t *tombstones) read(items []*item) (map[rowKey]int64, error) {
	var ids []string
	keys := map[string]rowKey{}
	for _, it := range items {
		id, err := t.idOf(it)
		if err != nil {
			return nil, err
		}
		if _, listed := keys[id]; !listed {
			keys[id], ids = rowKey{it.table.index, it.id}, append(ids, id)
		}
	}
	reply := t.x.send(http.MethodPost, cluster.Path(tombstoneIndex, "_mget"), url.Values{"_source": {"false"}}, strings.NewReader(encode(dsl.Object{"ids": ids})))
	if reply.Status != http.StatusOK {
		return nil, reply
	}
	versions := map[rowKey]int64{}
	for _, tombstone := range reply.Get("docs").ForEach {
		if failure := tombstone.Get("error"); failure.Exists() && failure.Get("type").Str != "index_not_found_exception" {
			return nil, errorReply(http.StatusServiceUnavailable, failure.Raw)
		} else if tombstone.Get("found").Bool() {
			versions[keys[tombstone.Get("_id").Str]] = tombstone.Get("_version").Int()
		}
	}
	return versions, nil
}
