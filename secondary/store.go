package secondary

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// A store is an index of records or of entries. It has one shard, so that one
// search sees a feed's marker and its entries at the same moment.
const storeMapping = `{"dynamic": false, "properties": {
	"feed": {"type": "keyword"}, "marker": {"type": "boolean"},
	"key": {"type": "keyword", "index": false}, "shard": {"type": "integer"}, "seq_no": {"type": "long"},
	"text": {"type": "keyword", "doc_values": false}, "number": {"type": "double"}, "other": {"type": "boolean"}}}`

// record says where a document of the source is.
type record struct {
	Feed    string `json:"feed"`
	Key     string `json:"key"`
	Index   string `json:"index,omitempty"`
	Shard   int    `json:"shard"`
	Routing string `json:"routing,omitempty"`
	SeqNo   int64  `json:"seq_no"`
}

// entry holds the values that a document has at one path.
type entry struct {
	record
	terms
}

func (m *Manager) recordStore() string { return m.Prefix + "-records" }

func (m *Manager) entryStorePrefix() string { return m.Prefix + "-entries-" }

// writeAlias is what writes go through, so that none can bring back a deleted store.
func writeAlias(store string) string { return store + "-write" }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// idOf has the shard in it because routing can put one key in several.
func (f *feed) idOf(r record) string {
	const longestKey = 400 // an _id has at most 512 bytes
	if len(r.Key) > longestKey {
		return fmt.Sprintf("%s/%d#%s", f.ID, r.Shard, digest(r.Key))
	}
	return fmt.Sprintf("%s/%d/%s", f.ID, r.Shard, r.Key)
}

// createStore fails on a store that exists, such as one that was closed.
func (m *Manager) createStore(ctx context.Context, store string) error {
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(store), Body: dsl.Object{
		"settings": cluster.HiddenIndexSettings(), "mappings": json.RawMessage(storeMapping), "aliases": dsl.Object{writeAlias(store): dsl.Object{"is_hidden": true}},
	}})
	return err
}

func (m *Manager) delete(ctx context.Context, path string, query url.Values) error {
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodDelete, Path: path, Query: query})
	if cluster.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// storeSizes returns the bytes of each store that exists, without replicas.
func (m *Manager) storeSizes(ctx context.Context) (map[string]int64, error) {
	reply, err := m.cluster.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(m.recordStore()+"*,"+m.entryStorePrefix()+"*", "_stats", "store"),
		Query: url.Values{"expand_wildcards": {"open,hidden"}, "filter_path": {"_shards.failed,indices.*.primaries.store.size_in_bytes"}},
	})
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for name, index := range gjson.Get(reply, "indices").ForEach {
		sizes[name.Str] = index.Get("primaries.store.size_in_bytes").Int()
	}
	return sizes, cluster.CheckShards(reply, "read the sizes of the secondary indices")
}

// bulk is writes to stores. Each has its record's _seq_no as its version, so a late
// or repeated one never undoes a newer one.
type bulk struct{ bytes.Buffer }

func (b *bulk) line(v any) { _ = json.NewEncoder(b).Encode(v) } // only finite numbers come here

func (b *bulk) action(name, store, id string, seqNo int64) {
	type target struct {
		Index   string `json:"_index"`
		ID      string `json:"_id"`
		Version int64  `json:"version"`
		Type    string `json:"version_type"`
	}
	b.line(map[string]target{name: {writeAlias(store), id, seqNo + 1, "external_gte"}})
}

func (b *bulk) put(f *feed, r record, t terms) {
	r.Feed = f.ID
	b.action("index", f.Store, f.idOf(r), r.SeqNo)
	b.line(entry{r, t})
}

func (b *bulk) remove(f *feed, r record) { b.action("delete", f.Store, f.idOf(r), r.SeqNo) }

// mark writes the document whose presence tells a query that a feed's entries are there.
func (b *bulk) mark(f *feed) {
	b.action("index", f.Store, f.ID, 0)
	b.line(dsl.Object{"feed": f.ID, "marker": true})
}

// send sends bulks one after the other.
func (m *Manager) send(ctx context.Context, bulks ...*bulk) error {
	for _, b := range bulks {
		if b.Len() == 0 {
			continue
		}
		reply, err := m.cluster.Do(ctx, cluster.Request{
			Method: http.MethodPost, Path: cluster.Path("_bulk"), Body: b.Bytes(),
			Query: url.Values{"require_alias": {"true"}, "filter_path": {"errors,items.*.error"}},
		})
		if err != nil {
			return err
		}
		for _, item := range gjson.Get(reply, "items").ForEach {
			// The reason could quote a value, so only the type is told.
			if kind := item.Get("*.error.type").Str; kind != "version_conflict_engine_exception" {
				return fmt.Errorf("the cluster refused an entry: %s", kind)
			}
		}
	}
	return nil
}

// purge deletes some documents of a retired feed, its marker first, and reports
// whether none is left.
func (m *Manager) purge(ctx context.Context, f *feed) (bool, error) {
	const atOnce = 20 * pageSize
	if err := m.delete(ctx, cluster.Path(f.Store, "_doc", f.ID), url.Values{"refresh": {"true"}}); err != nil {
		return false, err
	}
	reply, err := m.cluster.Do(ctx, cluster.Request{
		Method: http.MethodPost, Path: cluster.Path(f.Store, "_delete_by_query"), Query: url.Values{"conflicts": {"proceed"}, "refresh": {"true"}},
		Body: dsl.Object{"query": dsl.Terms("feed", f.ID), "max_docs": atOnce},
	})
	if err != nil {
		return false, err
	}
	deleted := int(gjson.Get(reply, "deleted").Int())
	return deleted == 0, m.throttle(ctx, deleted)
}
