package mergetable

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
	"pplproxy/internal/settings"
)

const (
	purgeEvery = 10 * time.Minute
	// mostTries bounds a loop that repeats only because another writer got through.
	mostTries = 200
)

var errContended = rest.ErrorReply(http.StatusTooManyRequests,
	rest.FailureOf("rejected_execution_exception", "other writers kept changing this key; send the row again"))

// versions has a version for each of some rows, by _id.
type versions map[string]int64

func (v versions) raise(id string, version int64) { v[id] = max(v[id], version) }

// tombstones reads and writes those of one table, on the cluster that serves it.
type tombstones struct {
	x         *exchange
	index     string
	uuid      string
	retention time.Duration
	// isMissing says that the last read found no index of tombstones.
	isMissing bool
}

// storedTombstones has the documents of the deleted keys, by their row's _id.
type storedTombstones map[string]gjson.Result

func (x *exchange) tombstonesOf(index string) *tombstones {
	beside := *x
	beside.r = x.r.WithContext(rest.WithIndexRoute(x.r.Context(), index))
	return &tombstones{x: &beside, index: index}
}

func (t *tombstones) identify() error {
	params := url.Values{"filter_path": {"*.settings.index.uuid,*.settings.index.gc_deletes"}}
	reply := t.x.sendAsProxy(http.MethodGet, cluster.Path(t.index, "_settings"), params, "")
	if reply.Status != http.StatusOK {
		return t.failure(reply)
	}
	stored := reply.Get("*.settings.index")
	t.uuid = stored.Get("uuid").Str
	retention, fits := settings.ParseDuration(cmp.Or(stored.Get("gc_deletes").Str, "60s"))
	if t.retention = retention; !fits {
		t.retention = math.MaxInt64
	}
	return nil
}

// onOneCluster repeats work until the table is the same after it as before. A move gives the table another uuid,
// and takes along the tombstones that were written before the last write that the old cluster accepted.
func (t *tombstones) onOneCluster(work func() error) error {
	if t.uuid == "" {
		if err := t.identify(); err != nil {
			return err
		}
	}
	for range mostTries {
		before := t.uuid
		if err := work(); err != nil {
			return err
		}
		if err := t.identify(); err != nil || t.uuid == before {
			return err
		}
	}
	return errContended
}

func (t *tombstones) failure(reply *rest.Reply) error {
	reason := fmt.Sprintf("[%s] keeps its deleted keys in [%s], which failed: %s",
		t.index, primarykey.TombstoneIndex, gjson.Get(reply.Failure(), "reason").Str)
	if isRefusal(reply) {
		return rest.ErrorReply(http.StatusForbidden, rest.FailureOf("security_exception", reason+serviceHint))
	}
	return rest.ErrorReply(http.StatusServiceUnavailable, rest.FailureOf("unavailable_shards_exception", reason))
}

// get returns the documents of an index that exist, by _id. It waits a little for a shard that is starting.
func (t *tombstones) get(index string, ids []string, params url.Values) (map[string]gjson.Result, error) {
	const longestPause = 2 * time.Second
	body := encode(dsl.Object{"ids": ids})
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		reply := t.x.sendAsProxy(http.MethodPost, cluster.Path(index, "_mget"), params, body)
		if reply.Status != http.StatusOK {
			return nil, t.failure(reply)
		}
		documents := gjson.Get(reply.Body.String(), "docs").Array()
		found := map[string]gjson.Result{}
		var failure gjson.Result
		for _, document := range documents {
			if isFound := document.Get("found"); isFound.Bool() {
				found[document.Get("_id").Str] = document
			} else if !isFound.Exists() {
				failure = document.Get("error")
			}
		}
		t.isMissing = failure.Get("type").Str == "index_not_found_exception"
		switch {
		case len(documents) != len(ids):
			return nil, t.failure(replyOf(errors.New("the reply lacks documents")))
		case !failure.Exists() || t.isMissing:
			return found, nil
		case isRefusal(reply) || pause > longestPause || !cluster.Sleep(t.x.r.Context(), pause):
			return nil, t.failure(rest.ErrorReply(http.StatusServiceUnavailable, failure.Raw))
		}
	}
}

// latestDelete returns a text that changes after each new tombstone, and with a move. It is "" before the first.
func (t *tombstones) latestDelete() (string, error) {
	id := primarykey.LatestDeleteID(t.index)
	found, err := t.get(primarykey.TombstoneIndex, []string{id}, nil)
	return found[id].Get("_source").Raw, err
}

func (t *tombstones) read(ids []string) (storedTombstones, error) {
	if t.uuid == "" {
		if err := t.identify(); err != nil {
			return nil, err
		}
	}
	rows := make(map[string]string, len(ids))
	for _, id := range ids {
		rows[primarykey.TombstoneID(t.uuid, id)] = id
	}
	stored := storedTombstones{}
	for some := range slices.Chunk(slices.Collect(maps.Keys(rows)), 10_000) {
		found, err := t.get(primarykey.TombstoneIndex, some, nil)
		if err != nil {
			return nil, err
		}
		for id, document := range found {
			stored[rows[id]] = document
		}
	}
	return stored, nil
}

// inForce returns the versions of the deletes that are within the retention.
func (t *tombstones) inForce(stored storedTombstones) versions {
	deleted, oldest := versions{}, time.Now().Add(-t.retention).UnixMilli()
	for id, document := range stored {
		if tombstone := primarykey.ReadTombstone(document); tombstone.At >= oldest {
			deleted[id] = tombstone.Version
		}
	}
	return deleted
}

// reconcile stores deletes, reads those of the rows that were just written, and has remove take out what they outrank.
// A row is written and then looks for a delete, and a delete is stored and then removes rows, so one of them meets the other.
func (t *tombstones) reconcile(deletes versions, written []*item, remove func(outranking versions) error) error {
	return t.onOneCluster(func() error {
		stored, err := t.read(append(idsOf(written), slices.Collect(maps.Keys(deletes))...))
		if err != nil {
			return err
		}
		if err := t.store(deletes, stored); err != nil {
			return err
		}
		known, outranking := t.inForce(stored), versions{}
		for _, it := range written {
			if it.version < known[it.id] {
				outranking.raise(it.id, known[it.id])
			}
		}
		return remove(outranking)
	})
}

func idsOf(items []*item) []string {
	ids := make([]string, len(items))
	for i, it := range items {
		ids[i] = it.id
	}
	return ids
}

// store writes tombstones over those that were read, and never lowers one that is in force.
func (t *tombstones) store(deletes versions, stored storedTombstones) error {
	if len(deletes) == 0 {
		return nil
	}
	if t.isMissing {
		reply := t.x.sendAsProxy(http.MethodPut, cluster.Path(primarykey.TombstoneIndex), nil, primarykey.TombstoneSettings)
		if reply.Status != http.StatusOK && reply.Get("error.type").Str != "resource_already_exists_exception" {
			return t.failure(reply)
		}
	}
	t.purge()
	ids := slices.Collect(maps.Keys(deletes))
	for range mostTries {
		var err error
		if ids, err = t.replace(ids, deletes, stored); err != nil || len(ids) == 0 {
			return err
		}
		if stored, err = t.read(ids); err != nil {
			return err
		}
	}
	return errContended
}

// replace returns the ids whose tombstones have changed since they were read.
func (t *tombstones) replace(ids []string, deletes versions, stored storedTombstones) (changed []string, err error) {
	var lines []byte
	known, now := t.inForce(stored), time.Now().UnixMilli()
	for _, id := range ids {
		head := bulk.Head{Name: "create", ID: primarykey.TombstoneID(t.uuid, id)}
		if old, exists := stored[id]; exists {
			head.Name = "index"
			head.IfSeqNo, head.IfPrimaryTerm = old.Get("_seq_no").Int(), old.Get("_primary_term").Int()
		}
		lines = fmt.Appendln(head.Append(lines), encode(primarykey.Tombstone{Table: t.uuid, At: now, Version: max(deletes[id], known[id])}))
	}
	// The index has one shard, which applies a bulk in order.
	lines = bulk.Head{Name: "index", ID: primarykey.LatestDeleteID(t.index)}.Append(lines)
	lines = fmt.Appendln(lines, encode(primarykey.LatestDelete{Table: t.uuid, Token: rand.Text()}))
	path := cluster.Path(primarykey.TombstoneIndex, "_bulk")
	reply := t.x.sendAsProxy(http.MethodPost, path, url.Values{"pipeline": {"_none"}}, string(lines))
	outcomes := reply.Get("items").Array()
	if len(outcomes) != len(ids)+1 {
		return nil, t.failure(reply)
	}
	for i, outcome := range outcomes {
		if status := int(outcome.Get("*.status").Int()); status == http.StatusConflict && i < len(ids) {
			changed = append(changed, ids[i])
		} else if status >= http.StatusBadRequest {
			return nil, t.failure(rest.ErrorReply(status, outcome.Get("*.error").Raw))
		}
	}
	return changed, nil
}

// purge now and then removes the tombstones that the table has remembered long enough.
func (t *tombstones) purge() {
	if last, known := t.x.catalog.purged.Load(t.index); known && time.Since(last.(time.Time)) < purgeEvery {
		return
	}
	t.x.catalog.purged.Store(t.index, time.Now())
	old := dsl.All(dsl.Terms("table", t.uuid), dsl.Range("at", dsl.Object{"lt": time.Now().Add(-t.retention).UnixMilli()}))
	for more := true; more; {
		more = t.purgePage(old)
	}
}

// purgePage reports whether more may be left. If it fails, the next purge makes up for it.
// A delete by query would leave its scroll open under an identity that may not close one.
func (t *tombstones) purgePage(old dsl.Object) (more bool) {
	const size = 5000
	search := encode(dsl.Object{"query": old, "size": size, "_source": false, "seq_no_primary_term": true})
	hits := t.x.sendAsProxy(http.MethodPost, cluster.Path(primarykey.TombstoneIndex, "_search"), nil, search).Get("hits.hits").Array()
	if len(hits) == 0 {
		return false
	}
	var lines []byte
	for _, hit := range hits {
		head := bulk.Head{Name: "delete", ID: hit.Get("_id").Str}
		head.IfSeqNo, head.IfPrimaryTerm = hit.Get("_seq_no").Int(), hit.Get("_primary_term").Int()
		lines = head.Append(lines)
	}
	path := cluster.Path(primarykey.TombstoneIndex, "_bulk")
	reply := t.x.sendAsProxy(http.MethodPost, path, url.Values{"refresh": {"true"}}, string(lines))
	return len(hits) == size && reply.Get(`items.#(delete.result=="deleted")`).Exists()
}
