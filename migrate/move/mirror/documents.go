package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"
	"pplproxy/migrate/move/route"
)

// asideIndex keeps documents of the copy that the move replaced or deleted, but may not have written.
const asideIndex = ".pplproxy-move-aside"

func sample(ctx context.Context, c *cluster.Cluster, index string, size int) (keys []key, hits []gjson.Result, err error) {
	reply, err := c.Search(ctx, cluster.Search{Indices: index, Body: dsl.Object{
		"size": size, "track_total_hits": false, "query": dsl.Object{"function_score": dsl.Object{"random_score": dsl.Object{}}},
	}})
	if smaller, ok := cluster.SmallerWindow(err, size); ok {
		return sample(ctx, c, index, smaller)
	}
	hits = gjson.Get(reply, "hits.hits").Array()
	return keysOf(hits), hits, err
}

func keysOf(hits []gjson.Result) []key {
	keys := make([]key, len(hits))
	for i, hit := range hits {
		keys[i] = keyOf(hit)
	}
	return keys
}

// fetch gets documents as they are now. Those that are missing have no _source.
func fetch(ctx context.Context, c *cluster.Cluster, index string, keys []key) ([]gjson.Result, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(index, "_mget"), Body: dsl.Object{"docs": keys}})
	if failure := gjson.Get(reply, "docs.#(error).error"); err == nil && failure.Exists() {
		err = fmt.Errorf("read [%s]: %s", index, failure.Get("reason").Str)
	}
	return gjson.Get(reply, "docs").Array(), err
}

func sameSource(a, b gjson.Result) bool {
	left, right := a.Get("_source").Raw, b.Get("_source").Raw
	return left == right || reflect.DeepEqual(rest.DecodeObject([]byte(left)), rest.DecodeObject([]byte(right)))
}

// action is one item of a bulk.
type action struct {
	verb, index string
	key
	// condition is further members of the action, each after a comma.
	condition, source string
	// lostTo is the higher version that a conflict told of.
	lostTo string
}

func atLeast(version string) string { return `,"version_type":"external_gte","version":` + version }

// ifStill is the condition that a document is as it was found.
func ifStill(found gjson.Result) string {
	return fmt.Sprintf(`,"if_seq_no":%s,"if_primary_term":%s`, found.Get("_seq_no").Raw, found.Get("_primary_term").Raw)
}

// bulk returns the actions that met another version, and how many took a sequence number.
func bulk(ctx context.Context, c *cluster.Cluster, gate string, actions []action) (conflicts []action, applied int64, err error) {
	const longestBulk = 9 << 20 // the smallest managed nodes take 10 MB
	for pause := 50 * time.Millisecond; len(actions) > 0; {
		var body []byte
		var later []action
		for i, a := range actions {
			if i > 0 && len(body)+len(a.source) > longestBulk {
				actions, later = actions[:i], actions[i:]
				break
			}
			body = value.AppendQuoted(append(append(append(body, `{"`...), a.verb...), `":{"_index":`...), a.index)
			if a.ID != "" {
				body = value.AppendQuoted(append(body, `,"_id":`...), a.ID)
			}
			if a.Routing != "" {
				body = value.AppendQuoted(append(body, `,"routing":`...), a.Routing)
			}
			body = append(append(body, a.condition...), "}}\n"...)
			if a.source != "" {
				body = append(append(body, strings.ReplaceAll(a.source, "\n", " ")...), '\n') // in JSON, a line break is a blank
			}
		}
		reply, err := c.Do(ctx, cluster.Request{
			Method: http.MethodPost, Path: "/_bulk", Body: body, Query: url.Values{"pipeline": {gate}, "filter_path": {"items.*.status,items.*.error"}},
		})
		items := gjson.Get(reply, "items").Array()
		if err != nil || len(items) != len(actions) {
			return nil, applied, cmp.Or(err, errors.New("a bulk was not answered in full"))
		}
		var busy []action
		isShut := false
		for i, item := range items {
			failure := item.Get("*.error")
			switch status := item.Get("*.status").Int(); {
			case !failure.Exists():
				applied++
			case status == http.StatusConflict:
				actions[i].lostTo, _ = cluster.HigherVersion(failure.Get("reason").Str)
				conflicts = append(conflicts, actions[i])
			case status == http.StatusTooManyRequests && pause < time.Second:
				busy = append(busy, actions[i])
			case strings.Contains(failure.Get("reason").Str, route.GatePrefix):
				isShut = true
			case status == http.StatusBadRequest && failure.Get("type").Str != "index_closed_exception":
				return nil, applied, conflict("the document [%s] of [%s] is refused: %s", actions[i].ID, actions[i].index, failure.Get("reason").Str)
			default:
				return nil, applied, fmt.Errorf("write to [%s]: %s", actions[i].index, failure.Get("reason").Str)
			}
		}
		if isShut {
			return nil, applied, errGateShut
		}
		actions = append(busy, later...)
		if len(busy) > 0 {
			cluster.Sleep(ctx, pause)
			pause *= 2
		}
	}
	return conflicts, applied, nil
}

// apply writes to the copy, and counts what it wrote.
func (p *part) apply(ctx context.Context, actions []action) (conflicts []action, err error) {
	if len(actions) == 0 {
		return nil, nil
	}
	if err := p.runner.admit(ctx, len(actions)); err != nil {
		return nil, err
	}
	conflicts, applied, err := bulk(ctx, p.runner.to, p.runner.gate, actions)
	p.expected += applied
	p.isUnsure = p.isUnsure || err != nil
	return conflicts, err
}

// write copies hits of the serving side.
func (p *part) write(ctx context.Context, hits []gjson.Result) (err error) {
	if p.mustCompare {
		if hits, err = p.differing(ctx, hits); err != nil {
			return err
		}
	}
	actions := make([]action, len(hits))
	for i, hit := range hits {
		a := action{verb: "index", index: p.name}
		isKeyed := false
		for name, member := range hit.ForEach {
			switch name.Str {
			case "_id":
				a.ID = member.Str
			case "_routing":
				a.Routing = member.Str
			case "_version":
				a.condition = atLeast(member.Raw)
			case "_source":
				a.source = member.Raw
			case "matched_queries":
				isKeyed = true
			}
		}
		if isKeyed {
			a.source = `{"` + primarykey.Marker + `":true,` + a.source[1:]
		}
		actions[i] = a
	}
	if p.original.stream != "" {
		return p.writeToStream(ctx, actions)
	}
	return p.impose(ctx, actions)
}

// impose applies actions, with their versions where the copy takes those.
// A document that is deleted and written again may start over at a lower one.
func (p *part) impose(ctx context.Context, actions []action) error {
	conflicts, err := p.apply(ctx, actions)
	if err != nil {
		return err
	}
	for i := range conflicts {
		conflicts[i].condition = ""
	}
	_, err = p.apply(ctx, conflicts)
	return err
}

// writeToStream goes by a data stream's rules: a new document only through the stream, and a changed one only on a condition.
func (p *part) writeToStream(ctx context.Context, actions []action) (err error) {
	if p.isNewest {
		for i := range actions {
			actions[i].verb, actions[i].index, actions[i].condition = "create", p.original.stream, ""
		}
		if actions, err = p.apply(ctx, actions); err != nil {
			return err
		}
	}
	keys := make([]key, len(actions))
	for i, a := range actions {
		keys[i] = a.key
	}
	present, err := fetch(ctx, p.runner.to, p.name, keys)
	if err != nil {
		return err
	}
	for i, found := range present {
		if !found.Get("found").Bool() {
			return conflict("[%s] reached [%s] after the copy had rolled over; delete the move and the copy, and start again", keys[i].ID, p.name)
		}
		actions[i].verb, actions[i].index = "index", p.name
		actions[i].condition = ifStill(found)
	}
	if conflicts, err := p.apply(ctx, actions); err != nil || len(conflicts) == 0 {
		return err
	}
	return fmt.Errorf("something else is writing to the copy of [%s]", p.name)
}

// differing returns the hits that the copy lacks, after setting aside what is newer there.
func (p *part) differing(ctx context.Context, hits []gjson.Result) (differing []gjson.Result, err error) {
	present, err := fetch(ctx, p.runner.to, p.name, keysOf(hits))
	if err != nil {
		return nil, err
	}
	var newer []gjson.Result
	for i, found := range present {
		isAlike, isOlder := sameSource(found, hits[i]), found.Get("_version").Int() < hits[i].Get("_version").Int()
		if !isAlike && !isOlder {
			newer = append(newer, found)
		}
		// A table's rows have a marker that _source does not show.
		if !isAlike || (isOlder && p.original.stream == "") || p.original.isTable() {
			differing = append(differing, hits[i])
		}
	}
	return differing, p.setAside(ctx, newer)
}

// remove deletes documents from the copy. No pipeline stops a delete, so each names the very version that
// the copy had while it was still the copy. However late it arrives, it deletes nothing newer.
func (p *part) remove(ctx context.Context, keys []key) error {
	present, err := fetch(ctx, p.runner.to, p.name, keys)
	if err != nil || len(keys) == 0 {
		return err
	}
	if err := p.runner.confirm(ctx); err != nil {
		return err
	}
	if p.mustCompare {
		if err := p.setAside(ctx, present); err != nil {
			return err
		}
	}
	var actions []action
	for i, found := range present {
		if found.Get("found").Bool() {
			actions = append(actions, action{verb: "delete", index: p.name, key: keys[i], condition: ifStill(found)})
		}
	}
	if p.original.engine() == "version" {
		p.addDeleteVersions(ctx, actions)
	}
	if conflicts, err := p.apply(ctx, actions); err != nil || len(conflicts) == 0 {
		return err
	}
	return fmt.Errorf("something else is writing to the copy of [%s]", p.name)
}

// setAside keeps those documents of the copy that were written after the last account.
func (p *part) setAside(ctx context.Context, documents []gjson.Result) error {
	accounted := slices.Min(slices.Collect(maps.Values(p.marks)))
	var actions []action
	for _, found := range documents {
		if found.Get("found").Bool() && found.Get("_seq_no").Int() > accounted {
			kept, _ := json.Marshal(dsl.Object{ // of valid JSON
				"version": formatVersion, "move": p.runner.record.Name, "index": p.name, "id": found.Get("_id").Str, "routing": found.Get("_routing").Str,
				"source": json.RawMessage(found.Get("_source").Raw),
			})
			actions = append(actions, action{verb: "index", index: asideIndex, source: string(kept)})
		}
	}
	if len(actions) == 0 {
		return nil
	}
	if err := p.runner.to.EnsureHiddenIndex(ctx, asideIndex); err != nil {
		return err
	}
	_, applied, err := bulk(ctx, p.runner.to, noGate, actions)
	p.runner.aside.Add(applied)
	return err
}
