package mergetable

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
)

// batch turns items into bulk requests. Items stream into one request; rows of
// aggregate tables are held, so that those of one key go as one update. When too
// many are held, the request ends and another begins.
type batch struct {
	x     *exchange
	items []*item

	// Memory that each item uses in turn.
	row   nodes
	delta delta
	lines []byte

	request *upstreamBulk
	held    held
	// deletes have no version, and wait to see whether a row of their key follows.
	deletes map[rowKey][]*item
	// digest covers the idempotency key and all held rows so far, so that another
	// body under the same key is another request. It is nil without a key.
	digest hash.Hash
	// repeats counts the rows with each digest, which tells equal ones apart.
	repeats map[[sha256.Size]byte]int

	// last is the cluster's latest reply, and broken its refusal of a whole request.
	last, broken *rest.Reply
	answered     bool
	took         int64
}

func (x *exchange) newBatch() *batch {
	b := &batch{x: x, held: newHeld(), deletes: map[rowKey][]*item{}}
	if key := x.r.Header.Get("Idempotency-Key"); key != "" {
		b.digest, b.repeats = sha256.New(), map[[sha256.Size]byte]int{}
		_, _ = io.WriteString(b.digest, key+"\n")
	}
	return b
}

// add takes one action with its line and its row.
func (b *batch) add(it *item, line, row string) {
	b.items = append(b.items, it)
	found := b.x.target(it.name)
	err := found.err
	if it.table = found.table; it.table != nil {
		b.row, err = it.prepare(row, b.row)
	}
	switch {
	case err != nil:
		it.fail(err)
	case it.table == nil:
		b.send(append(append(b.lines[:0], line...), row...), it)
	case it.dropped != "":
	case it.table.Engine == aggregate && it.table.version != nil:
		b.holdVersioned(it)
	case it.table.Engine == aggregate:
		b.hold(it)
		b.flushIfFull()
	case it.table.Engine == byVersion && !it.versioned:
		key := rowKey{it.table.index, it.id}
		b.deletes[key] = append(b.deletes[key], it)
	default:
		b.sendDeletesBefore(it)
		b.send(it.appendLines(b.lines[:0], b.row), it)
	}
}

// sendDeletesBefore gives the waiting deletes of a row's key a version just below the row's.
// Without one, a repeated request would delete the row, which could then not come back.
func (b *batch) sendDeletesBefore(row *item) {
	key := rowKey{row.table.index, row.id}
	if len(b.deletes) == 0 || b.deletes[key] == nil {
		return
	}
	version := max(row.version-1, 0)
	for _, earlier := range b.items[:len(b.items)-1] {
		if earlier.versioned && earlier.id == row.id && earlier.table.index == key.index && !earlier.deletes {
			version = max(version, min(earlier.version, math.MaxInt64-1)+1)
		}
	}
	for _, it := range b.deletes[key] {
		it.version, it.versioned = version, true
		b.send(it.appendLines(b.lines[:0], nil), it)
	}
	delete(b.deletes, key)
}

// finish sends all that waits.
func (b *batch) finish() {
	for _, waiting := range b.deletes {
		for _, it := range waiting {
			b.send(it.appendLines(b.lines[:0], nil), it)
		}
	}
	clear(b.deletes)
	b.flush()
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
	pipe    *io.PipeWriter
	writer  *bufio.Writer
	answer  chan *rest.Reply
	actions [][]*item // the items that each action stands for
}

func (b *batch) send(lines []byte, items ...*item) {
	b.lines = lines
	if b.broken != nil {
		failAll(items, b.broken)
		return
	}
	if b.request == nil {
		b.request = b.x.startBulk()
	}
	b.request.actions = append(b.request.actions, items)
	_, _ = b.request.writer.Write(lines) // if the cluster stops reading, its reply says why
}

func (x *exchange) startBulk() *upstreamBulk {
	body, pipe := io.Pipe()
	request := &upstreamBulk{pipe: pipe, writer: bufio.NewWriterSize(pipe, 64<<10), answer: make(chan *rest.Reply, 1)}
	path, params := cluster.Path("_bulk"), x.params()
	if x.index != "" {
		path = cluster.Path(x.index, "_bulk")
	}
	for _, name := range []string{"op_type", "version", "version_type", "retry_on_conflict"} { // of the APIs for one document
		params.Del(name)
	}
	go func() {
		request.answer <- x.send(http.MethodPost, path, params, body)
		_ = body.Close()
	}()
	return request
}

func (b *batch) finishRequest() {
	request := b.request
	b.request = nil
	if request == nil {
		return
	}
	_ = request.pipe.CloseWithError(request.writer.Flush())
	b.last = <-request.answer
	waiting := request.actions
	if b.last.Status == http.StatusOK {
		reply := gjson.Parse(b.last.Body.String())
		b.answered, b.took = true, b.took+reply.Get("took").Int()
		for _, entry := range reply.Get("items").ForEach {
			for _, outcome := range entry.ForEach {
				if len(waiting) > 0 {
					takeAll(waiting[0], outcome)
					waiting = waiting[1:]
				}
			}
		}
	}
	if len(waiting) > 0 {
		b.broken = b.last
		if b.last.Status == http.StatusOK {
			b.broken = errorReply(http.StatusInternalServerError, rest.FailureOf("exception", "the cluster's reply lacks items"))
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
		_ = request.pipe.CloseWithError(err)
		<-request.answer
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
		it.status, it.result = later.status, later.result
	}
}

func failAll(items []*item, err error) {
	for _, it := range items {
		it.fail(err)
	}
}
