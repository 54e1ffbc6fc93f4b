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
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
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

func (m *Manager) plainRecordStore() string { return m.Prefix + "-records" }

func (m *Manager) recordStore(c *registry) string {
	if c.Seal == nil {
		return m.plainRecordStore()
	}
	return m.plainRecordStore() + "-" + c.Seal.Salt
}

func (m *Manager) entryStorePrefix() string { return m.Prefix + "-entries-" }

// writeAlias is what writes go through, so that none can bring back a deleted store.
func writeAlias(store string) string { return store + "-write" }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// createStore fails on a store that exists, such as one that was closed.
func (m *Manager) createStore(ctx context.Context, store string) error {
	settings := cluster.HiddenIndexSettings()
	settings["translog.durability"] = "request" // whatever a template says, since a checkpoint counts on every write
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(store), Body: dsl.Object{
		"settings": settings, "mappings": json.RawMessage(storeMapping), "aliases": dsl.Object{writeAlias(store): dsl.Object{"is_hidden": true}},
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
	stores := m.plainRecordStore() + "*," + m.entryStorePrefix() + "*"
	reply, err := m.cluster.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(stores, "_stats", "store"),
		Query: url.Values{"expand_wildcards": {"open,hidden"}, "filter_path": {"_shards,indices.*.primaries.store.size_in_bytes"}},
	})
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for name, index := range gjson.Get(reply, "indices").ForEach {
		sizes[name.Str] = index.Get("primaries.store.size_in_bytes").Int()
	}
	// The statistics leave out a store whose primary is moving or down, and tell of no failure.
	if shards := gjson.Get(reply, "_shards"); shards.Get("successful").Int() < shards.Get("total").Int() {
		query := url.Values{"expand_wildcards": {"open,hidden"}}
		err := m.cluster.EachIndex(ctx, stores, []string{"_settings"}, query, func(name string, _ gjson.Result) {
			if _, isSized := sizes[name]; !isSized {
				sizes[name] = 0
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return sizes, cluster.CheckShards(reply, "read the sizes of the secondary indices")
}

// write is one action of a bulk. Its version grows with the record's _seq_no, so a late
// or repeated one never undoes a newer one.
type write struct {
	bulk.Head
	document any
}

type writes []write

func (w *writes) add(action string, f *feed, at place, document any) {
	head := bulk.Head{Name: action, Index: writeAlias(f.Store), ID: at.id, VersionType: "external_gte", Version: at.version}
	*w = append(*w, write{head, document})
}

func (w *writes) putRecord(keys *sealer, f *feed, r record) {
	at := keys.placeOf(f, r)
	r.Feed = f.ID
	if keys != nil {
		r.Key = keys.hide(r.Key)
		r.Routing = ""
	}
	w.add("index", f, at, r)
}

func (w *writes) putEntry(keys *sealer, f *feed, r record, t terms) {
	at := keys.placeOf(f, r)
	if keys == nil {
		w.add("index", f, at, entry{record{Feed: f.ID, Key: r.Key, Shard: r.Shard, SeqNo: r.SeqNo}, t})
	} else {
		w.add("index", f, at, dsl.Object{"feed": f.ID, "key": keys.hide(r.Key), "text": keys.tokens(f.Store, at.part, t), "other": t.Other})
	}
}

func (w *writes) remove(keys *sealer, f *feed, r record) { w.add("delete", f, keys.placeOf(f, r), nil) }

// mark writes the document whose presence tells a query that a feed's entries are there.
func (w *writes) mark(f *feed) {
	w.add("index", f, place{id: f.ID, version: 1}, dsl.Object{"feed": f.ID, "marker": true})
}

// body is in the order of the ids, which under a seal tells nothing of the order of the documents.
func (w writes) body() []byte {
	slices.SortStableFunc(w, func(a, b write) int { return strings.Compare(a.ID, b.ID) })
	var body bytes.Buffer
	for _, one := range w {
		body.Write(one.Append(body.AvailableBuffer()))
		if one.document != nil {
			_ = json.NewEncoder(&body).Encode(one.document) // only finite numbers come here
		}
	}
	return body.Bytes()
}

// send sends bulks one after the other.
func (m *Manager) send(ctx context.Context, bulks ...writes) error {
	for _, b := range bulks {
		if len(b) == 0 {
			continue
		}
		reply, err := m.cluster.Do(ctx, cluster.Request{
			Method: http.MethodPost, Path: cluster.Path("_bulk"), Body: b.body(),
			Query: url.Values{"require_alias": {"true"}, "pipeline": {"_none"}, "filter_path": {"errors,items.*.error"}},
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
func (l *leader) purge(ctx context.Context, f *feed) (bool, error) {
	const atOnce = 20_000
	if err := l.delete(ctx, cluster.Path(f.Store, "_doc", f.ID), url.Values{"refresh": {"true"}}); err != nil {
		return false, err
	}
	reply, err := l.cluster.Do(ctx, cluster.Request{
		Method: http.MethodPost, Path: cluster.Path(f.Store, "_delete_by_query"),
		Query: url.Values{"conflicts": {"proceed"}, "refresh": {"true"}},
		Body:  dsl.Object{"query": dsl.Terms("feed", f.ID), "max_docs": atOnce},
	})
	if err != nil {
		return false, err
	}
	deleted := int(gjson.Get(reply, "deleted").Int())
	return deleted == 0, l.follower.Throttle(ctx, l.lease, deleted)
}
