package mergetable

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
	"slices"
	"strings"
	"time"
)

const purgeEvery = 10 * time.Minute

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
	ledgers, before := b.x.tombstonesOf(items), map[rowKey]int64{}
	for _, ledger := range ledgers {
		if err := ledger.open(before); err != nil {
			failAll(items, err)
			return func() {}
		}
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
		after := map[rowKey]int64{}
		for _, ledger := range ledgers {
			_ = ledger.read(after) // whoever noted one has applied it too, a moment too early at worst
		}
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

// tombstones reads and writes those of some items of one table, as the caller.
type tombstones struct {
	x     *exchange
	index string
	items []*item
	// uuid is the table's, so that a recreated table starts afresh.
	uuid, retention string
}

func (x *exchange) tombstonesOf(items []*item) map[string]*tombstones {
	byTable := map[string]*tombstones{}
	for _, it := range items {
		index := it.table.index
		if byTable[index] == nil {
			beside := *x
			beside.r = x.r.WithContext(rest.WithIndexRoute(x.r.Context(), index))
			byTable[index] = &tombstones{x: &beside, index: index}
		}
		byTable[index].items = append(byTable[index].items, it)
	}
	return byTable
}

// open notes the items' deletes, and then reads what is known of their keys.
func (t *tombstones) open(versions map[rowKey]int64) error {
	reply := t.x.send(http.MethodGet, cluster.Path(t.index, "_settings"), nil, nil)
	if reply.Status != http.StatusOK {
		return reply
	}
	t.uuid, t.retention = reply.Get("*.settings.index.uuid").Str, reply.Get("*.settings.index.gc_deletes").Str
	if err := t.note(); err != nil {
		return err
	}
	return t.read(versions)
}

func (t *tombstones) idOf(it *item) string {
	digest := sha256.Sum256([]byte(it.id))
	return t.uuid + hex.EncodeToString(digest[:16])
}

func (t *tombstones) post(api string, query url.Values, body string) *rest.Reply {
	return t.x.send(http.MethodPost, cluster.Path(primarykey.TombstoneIndex, api), query, strings.NewReader(body))
}

func (t *tombstones) note() error {
	var lines strings.Builder
	for _, it := range t.items {
		if it.precedence() > 0 {
			fmt.Fprintf(&lines, `{"index":{"_id":%s,"version_type":"external_gte","version":%d}}`+"\n"+`{"table":%s,"at":%d}`+"\n",
				quote(t.idOf(it)), it.version, quote(t.uuid), time.Now().UnixMilli())
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	if path := cluster.Path(primarykey.TombstoneIndex); t.x.send(http.MethodHead, path, nil, nil).Status == http.StatusNotFound {
		_ = t.x.send(http.MethodPut, path, nil, strings.NewReader(primarykey.TombstoneSettings)) // another writer may come first
	}
	t.purge()
	reply := t.post("_bulk", nil, lines.String())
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

// purge now and then removes the tombstones that the table has remembered long enough.
func (t *tombstones) purge() {
	if last, known := t.x.catalog.purged.Load(t.index); known && time.Since(last.(time.Time)) < purgeEvery {
		return
	}
	t.x.catalog.purged.Store(t.index, time.Now())
	if retention, err := time.ParseDuration(strings.Replace(t.retention, "d", "h", 1)); err == nil {
		if strings.HasSuffix(t.retention, "d") {
			retention *= 24
		}
		old := dsl.All(dsl.Terms("table", t.uuid), dsl.Range("at", dsl.Object{"lt": time.Now().Add(-retention).UnixMilli()}))
		_ = t.post("_delete_by_query", url.Values{"conflicts": {"proceed"}}, encode(dsl.Object{"query": old}))
	}
}

// read adds the version of each deleted key to versions.
func (t *tombstones) read(versions map[rowKey]int64) error {
	keys := map[string]rowKey{}
	for _, it := range t.items {
		keys[t.idOf(it)] = rowKey{t.index, it.id}
	}
	reply := t.post("_mget", url.Values{"_source": {"false"}}, encode(dsl.Object{"ids": slices.Collect(maps.Keys(keys))}))
	if reply.Status != http.StatusOK {
		return reply
	}
	for _, tombstone := range reply.Get("docs").ForEach {
		if failure := tombstone.Get("error"); failure.Exists() && failure.Get("type").Str != "index_not_found_exception" {
			return errorReply(http.StatusServiceUnavailable, failure.Raw)
		} else if tombstone.Get("found").Bool() {
			versions[keys[tombstone.Get("_id").Str]] = tombstone.Get("_version").Int()
		}
	}
	return nil
}
