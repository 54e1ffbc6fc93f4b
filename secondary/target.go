package secondary

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// unmappedTable reads every path as it is in _source.
var unmappedTable = schema.Parse("", "", `{"any": {"mappings": {"dynamic": false}}}`)

// target is the changefeed.Target of one source. Its records are the ledger.
type target struct {
	*leader
	index   string
	records *feed
	decoder *schema.Decoder
	// feeds, derivers and pairs of the decoder's cells run parallel.
	feeds    []*feed
	derivers []deriver
	// areRecordsShown is set while a search finds all the records that were written.
	areRecordsShown bool
}

func (l *leader) newTarget(c *registry, index string) (*target, error) {
	src, byStore := c.Sources[index], c.byStore()
	t := &target{leader: l, index: index, records: src.Records}
	var fields []string
	for store, f := range src.Entries {
		derive, err := newDeriver(byStore[store].Spec)
		if err != nil {
			return nil, err
		}
		t.feeds = append(t.feeds, f)
		t.derivers = append(t.derivers, derive)
		fields = append(fields, byStore[store].fields()...)
	}
	t.decoder = unmappedTable.NewDecoder(fields)
	return t, nil
}

func (t *target) recordOf(r changefeed.Record) record {
	return record{Key: r.ID, Index: t.index, Shard: r.Shard, Routing: r.Routing, SeqNo: r.Number}
}

// blank is a document that has no value for a feed.
type blank struct {
	record
	feed *feed
}

// Apply writes records before entries, so that a crash leaves no entry that cannot be found again.
func (t *target) Apply(ctx context.Context, page changefeed.Page) error {
	var records, entries writes
	var perhapsNew []blank
	for _, hit := range page.Hits {
		r, values := t.recordOf(changefeed.RecordOf(page.Shard, hit)), t.decoder.Hit(hit)
		if r.SeqNo > t.records.Checkpoints[page.Shard] {
			records.putRecord(t.keys, t.records, r)
		}
		for i, f := range t.feeds {
			if r.SeqNo <= f.Checkpoints[page.Shard] {
				continue
			}
			switch found := t.derivers[i](values[2*i:]); {
			case !found.isEmpty():
				entries.putEntry(t.keys, f, r, found)
			case hit.Get("_version").Int() != 1:
				entries.remove(t.keys, f, r)
			case page.MayHaveDeletes && r.SeqNo > t.records.Checkpoints[page.Shard]:
				perhapsNew = append(perhapsNew, blank{r, f})
			}
		}
	}
	returned, err := t.recorded(ctx, perhapsNew)
	if err != nil {
		return err
	}
	for _, b := range returned {
		entries.remove(t.keys, b.feed, b.record)
	}
	return t.send(ctx, records, entries)
}

// recorded returns those of some documents that have a record, because a deleted one had their id.
func (t *target) recorded(ctx context.Context, blanks []blank) (returned []blank, err error) {
	if len(blanks) == 0 {
		return nil, nil
	}
	ids := make([]string, len(blanks))
	for i, b := range blanks {
		ids[i] = t.keys.placeOf(t.records, b.record).id
	}
	reply, err := t.cluster.Do(ctx, cluster.Request{
		Method: http.MethodPost, Path: cluster.Path(t.records.Store, "_mget"), Query: url.Values{"_source": {"false"}},
		Body: dsl.Object{"ids": ids},
	})
	for i, old := range gjson.Get(reply, "docs").Array() {
		if old.Get("found").Type != gjson.False {
			returned = append(returned, blanks[i])
		}
	}
	return returned, err
}

// Remove removes entries before records, for the same reason.
func (t *target) Remove(ctx context.Context, deleted []changefeed.Record) error {
	var entries, records writes
	for _, r := range deleted {
		for _, f := range t.feeds {
			entries.remove(t.keys, f, t.recordOf(r))
		}
		records.remove(t.keys, t.records, t.recordOf(r))
	}
	return t.send(ctx, entries, records)
}

func (t *target) recordStore() changefeed.Shard {
	return changefeed.Shard{Cluster: t.cluster, Index: t.records.Store}
}

func (t *target) recordsOf(shard int) dsl.Object {
	return dsl.All(dsl.Terms("feed", t.records.ID), dsl.Terms("shard", shard))
}

// Count implements changefeed.Ledger. A follower counts only after a round's last page.
func (t *target) Count(ctx context.Context, shard int, ranges []changefeed.Range) ([]int64, error) {
	if !t.areRecordsShown {
		if err := t.cluster.Refresh(ctx, t.records.Store); err != nil {
			return nil, err
		}
		t.areRecordsShown = true
	}
	return t.recordStore().Count(ctx, "seq_no", t.recordsOf(shard), ranges)
}

// List implements changefeed.Ledger.
func (t *target) List(ctx context.Context, shard int, ranges []changefeed.Range) (records []changefeed.Record, err error) {
	// A shrunk shard repeats numbers, so a few ranges can have many records.
	const rangesAtOnce, window = 8, 10_000
	for some := range slices.Chunk(ranges, rangesAtOnce) {
		reply, err := t.recordStore().Search(ctx, dsl.Object{
			"query": dsl.All(t.recordsOf(shard), changefeed.Within("seq_no", some)), "size": window, "track_total_hits": false,
		})
		if err != nil {
			return nil, err
		}
		for _, hit := range reply.Get("hits.hits").ForEach {
			id, err := t.keys.reveal(hit.Get("_source.key").Str)
			if err != nil {
				return nil, err
			}
			records = append(records, changefeed.Record{Shard: shard, Number: hit.Get("_source.seq_no").Int(), ID: id})
		}
	}
	return records, nil
}

// Replace implements changefeed.Ledger. A document's record has taken the place of its older one already.
func (t *target) Replace(context.Context, []changefeed.Record, []changefeed.Record) error { return nil }
