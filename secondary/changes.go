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
	"pplproxy/internal/value"
)

// change is the current version of a document.
type change struct {
	record
	values value.Row
	// isUpdate is set if the stores may hold an older version.
	isUpdate bool
}

func (p *pass) changesOf(shard int, hits []gjson.Result) []change {
	changes := make([]change, len(hits))
	for i, hit := range hits {
		changes[i] = change{
			record: record{Key: hit.Get("_id").Str, Index: p.index, Shard: shard, Routing: hit.Get("_routing").Str, SeqNo: changefeed.NumberOf(hit)},
			values: p.decoder.Hit(hit), isUpdate: hit.Get("_version").Int() != 1,
		}
	}
	return changes
}

// apply writes records before entries, so that a crash leaves no entry that a
// sweep cannot find.
func (p *pass) apply(ctx context.Context, shard int, to int64, changes []change) error {
	if err := p.classify(ctx, shard, to, changes); err != nil {
		return err
	}
	var records, entries bulk
	for _, c := range changes {
		if c.SeqNo > p.source.Records.Checkpoints[shard] {
			records.put(p.source.Records, c.record, terms{})
		}
		for i, f := range p.feeds {
			if c.SeqNo <= f.Checkpoints[shard] {
				continue
			}
			if t := p.derivers[i](c.values[2*i:]); !t.isEmpty() {
				entries.put(f, record{Key: c.Key, Shard: shard, SeqNo: c.SeqNo}, t)
			} else if c.isUpdate {
				entries.remove(f, c.record)
			}
		}
	}
	if err := p.send(ctx, &records, &entries); err != nil {
		return err
	}
	return p.throttle(ctx, len(changes))
}

// classify tells updates from inserts. Where every number belongs to the first
// version of a document, all are inserts and nothing is looked up.
func (p *pass) classify(ctx context.Context, shard int, to int64, changes []change) error {
	recorded := p.source.Records.Checkpoints[shard]
	changes = changes[sortedAfter(changes, recorded):]
	if int64(len(changes)) < to-recorded {
		p.source.Unswept[shard] = true // a delete takes a number and leaves no document
	}
	if len(changes) == 0 || (!p.source.Unswept[shard] && !slices.ContainsFunc(changes, func(c change) bool { return c.isUpdate })) {
		return nil
	}
	ids := make([]string, len(changes))
	for i, c := range changes {
		ids[i] = p.source.Records.idOf(c.record)
	}
	reply, err := p.cluster.Do(ctx, cluster.Request{
		Method: http.MethodPost, Path: cluster.Path(p.source.Records.Store, "_mget"), Query: url.Values{"_source": {"false"}}, Body: dsl.Object{"ids": ids},
	})
	for i, old := range gjson.Get(reply, "docs").Array() {
		changes[i].isUpdate = old.Get("found").Type != gjson.False
	}
	return err
}

// sortedAfter returns the position of the first change beyond seqNo.
func sortedAfter(changes []change, seqNo int64) int {
	if i := slices.IndexFunc(changes, func(c change) bool { return c.SeqNo > seqNo }); i >= 0 {
		return i
	}
	return len(changes)
}
