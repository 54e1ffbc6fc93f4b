package mergetable

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/internal/rest"
)

// batch turns items into bulk requests. Items stream into one request; rows of
// aggregate tables are held, so that those of one key go as one update. When too
// many are held, the request ends and another begins.
type batch struct {
	x      *exchange
	params url.Values
	items  []*item

	// Memory that each item uses in turn.
	row   nodes
	delta delta
	lines []byte

	request *upstreamBulk
	held    held
	// versioned has the writes to each table of the version engine, whose waiting rows take waitingBytes.
	versioned    map[string]*versionWrites
	waitingBytes int
	// ranked are the items of aggregate tables with versions. They are held only once their keys are looked up.
	ranked    map[string][]*item
	heldBytes int
	// flushed is the number of items at the last flush.
	flushed int
	// ordinals counts the items of each key since the last flush.
	ordinals map[rowKey]int
	// digest covers the idempotency key and all held rows so far, so that another
	// body under the same key is another request. It is nil without a key.
	digest hash.Hash
	// repeats counts the rows with each digest, which tells equal ones apart.
	repeats map[[sha256.Size]byte]int

	// last is the cluster's latest reply, and broken its refusal of a whole request.
	last, broken *rest.Reply
	// passed has the outcomes of the plain items that came first, each with a comma after it.
	passed       []byte
	passedFailed bool
	answered     bool
	took         int64
}

func (x *exchange) newBatch() *batch {
	b := &batch{
		x: x, params: rest.Unshaped(x.r), held: newHeld(),
		versioned: map[string]*versionWrites{}, ranked: map[string][]*item{}, ordinals: map[rowKey]int{},
	}
	if key := x.r.Header.Get("Idempotency-Key"); key != "" {
		b.digest, b.repeats = sha256.New(), map[[sha256.Size]byte]int{}
		_, _ = io.WriteString(b.digest, key+"\n")
	}
	return b
}

// add takes one action on a table, with its row.
func (b *batch) add(it *item, row string) {
	b.items = append(b.items, it)
	found := b.x.target(it.name)
	err := found.err
	if it.table = found.table; it.table != nil {
		b.row, err = it.prepare(row, b.row)
	}
	switch {
	case err != nil:
		it.fail(err)
	case it.dropped != "":
	case it.table.Engine == aggregate:
		b.addToAggregate(it)
	case it.table.Engine == byVersion:
		b.versionWritesOf(it.table).write(it)
	default:
		b.send(it.appendLines(b.lines[:0], b.row), it)
	}
}

// finish sends all that waits, and settles every item.
func (b *batch) finish() {
	for _, writes := range b.versioned {
		writes.sendRest()
	}
	b.flush()
	for _, writes := range b.versioned {
		writes.confirm()
	}
}

// removal returns a delete of the proxy's own, for the rows of a key up to a version.
func removal(t *table, id string, version int64) *item {
	return &item{action: "delete", name: t.index, table: t, id: id, deletes: true, version: version, versioned: true}
}

// finishRemovals ends the current request, and returns the first failure among some removals.
func (b *batch) finishRemovals(removals []*item) error {
	b.finishRequest()
	for _, it := range removals {
		if it.failed() {
			return rest.ErrorReply(it.status, gjson.Get(it.result, "error").Raw)
		}
	}
	return nil
}

// report counts the dropped rows, and warns of those that were likely not meant to be.
func (b *batch) report(header http.Header) {
	lacking := map[*table]int{}
	for _, it := range b.items {
		if it.dropped != "" {
			b.x.dropped(it.dropped)
		}
		if it.dropped == noVersion {
			lacking[it.table]++
		}
	}
	for t, rows := range lacking {
		rest.Warn(header, fmt.Sprintf("[%s] dropped %d rows that have no value in its version column [%s]", t.index, rows, t.VersionColumn))
	}
}

// upstreamBulk is a bulk request that is being written.
type upstreamBulk struct {
	*rest.Upload
	// passed counts the actions at its start that have no item.
	passed  int
	actions [][]*item // the items that each action stands for
}

func (b *batch) send(lines []byte, items ...*item) {
	b.lines = lines
	if b.broken != nil {
		failAll(items, b.broken)
		return
	}
	request := b.open()
	request.actions = append(request.actions, items)
	_, _ = request.Write(lines) // it never fails
}

// open returns the current request, which it starts if there is none.
func (b *batch) open() *upstreamBulk {
	if b.request != nil {
		return b.request
	}
	path := cluster.Path("_bulk")
	if b.x.Index != "" {
		path = cluster.Path(b.x.Index, "_bulk")
	}
	for _, name := range []string{"op_type", "version", "version_type", "retry_on_conflict"} { // of the APIs for one document
		b.params.Del(name)
	}
	b.request = &upstreamBulk{Upload: rest.StartUpload(b.x.next, b.x.r, rest.Sub{Method: http.MethodPost, Path: path, Query: b.params})}
	return b.request
}

func (b *batch) finishRequest() {
	request := b.request
	b.request = nil
	if request == nil {
		return
	}
	b.last = whole(request.Finish())
	if len(b.items) == 0 {
		return
	}
	waiting := request.actions
	if b.last.Status == http.StatusOK {
		reply := gjson.Parse(b.last.Body.String())
		b.took += reply.Get("took").Int()
		for _, entry := range reply.Get("items").ForEach {
			if outcome := bulk.OutcomeOf(entry.Raw); request.passed > 0 {
				request.passed--
				b.passed = append(outcome.Append(b.passed), ',')
				b.passedFailed = b.passedFailed || outcome.Failed()
			} else if len(waiting) > 0 {
				takeAll(waiting[0], gjson.Parse(outcome.Result))
				waiting = waiting[1:]
			}
		}
		b.answered = request.passed == 0
	}
	if len(waiting)+request.passed > 0 {
		b.broken = b.last
		if b.last.Status == http.StatusOK {
			b.broken = rest.ErrorReply(http.StatusInternalServerError, rest.FailureOf("exception", "the cluster's reply lacks items"))
		}
		for _, items := range waiting {
			failAll(items, b.broken)
		}
	}
}

// abort drops what was not sent whole: the cluster applies no part of a cut body.
func (b *batch) abort(err error) {
	b.broken = replyOf(err)
	if request := b.request; request != nil {
		request.Abort(err)
		for _, items := range request.actions {
			failAll(items, b.broken)
		}
		b.request = nil
	}
	b.finish()
}

var asUpdated = strings.NewReplacer(`"result":"created"`, `"result":"updated"`, `"status":201`, `"status":200`)

func takeAll(items []*item, outcome gjson.Result) {
	items[0].take(outcome)
	if len(items) == 1 {
		return
	}
	// Only the first of the merged rows can have created the row.
	later := *items[0]
	if later.status == http.StatusCreated {
		later.status = http.StatusOK
		later.result = asUpdated.Replace(later.result)
	}
	for _, it := range items[1:] {
		it.status, it.result, it.isPending = later.status, later.result, later.isPending
	}
}

func failAll(items []*item, err error) {
	for _, it := range items {
		it.fail(err)
	}
}
