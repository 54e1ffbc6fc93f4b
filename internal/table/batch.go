package table

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/rest"
)

// heldRowBytes is how much of an aggregate table's rows is merged at a time.
const heldRowBytes = 4 << 20

// batch turns items into bulk requests. Items stream into one request; rows of
// aggregate tables are held, so that those of one key go as one update. When too
// many are held, the request ends and another begins.
type batch struct {
	x     *exchange
	items []*item
	lines []byte // scratch

	request         *upstreamBulk
	merged, singles []*group
	open            map[rowKey]*keyState
	size            int
	// digest covers the idempotency key and all held rows so far, so that another
	// body under the same key is another request. It is nil without a key.
	digest hash.Hash

	// last is the cluster's latest reply, and broken its refusal of a whole request.
	last, broken *rest.Reply
	answered     bool
	took         int64
}

type rowKey struct{ index, id string }

// keyState merges a key's rows until one comes that cannot be merged. From then on
// its rows go singly, and only after the merged ones have been settled.
type keyState struct {
	merged *group
	closed bool
	rows   int
}

func (x *exchange) newBatch() *batch {
	b := &batch{x: x, open: map[rowKey]*keyState{}}
	if key := x.r.Header.Get("Idempotency-Key"); key != "" {
		b.digest = sha256.New()
		_, _ = io.WriteString(b.digest, key+"\n")
	}
	return b
}

// add takes one action with its line and its row. refused lists its options that
// a table cannot take.
func (b *batch) add(it *item, line, row string, refused func() []string) {
	b.items = append(b.items, it)
	found := b.x.target(it.name)
	err := found.err
	if it.table = found.table; it.table != nil {
		row = strings.TrimSpace(row)
		err = it.check(refused(), row)
	}
	switch {
	case err != nil:
		it.fail(err)
	case it.table != nil && it.table.Engine == aggregate:
		b.hold(it, row)
	case it.action == "delete":
		b.send(append(b.lines[:0], line...), it)
	case it.table == nil:
		b.send(append(append(b.lines[:0], line...), row...), it)
	default:
		if lines := it.appendRow(b.lines[:0], row); len(lines) > 0 {
			b.send(lines, it)
		}
	}
}

// hold queues a row or a delete, keeping the order of each key.
func (b *batch) hold(it *item, row string) {
	g, plain := &group{items: []*item{it}}, false
	if it.action != "delete" {
		var err error
		if g.delta, plain, err = it.table.deltaOf(gjson.Parse(row)); err != nil {
			it.fail(err)
			return
		}
	}
	key := rowKey{it.table.index, it.id}
	state := cmp.Or(b.open[key], &keyState{})
	b.open[key], it.ordinal = state, state.rows
	state.rows++
	switch state.closed = state.closed || !plain; {
	case state.closed:
		b.singles = append(b.singles, g)
	case state.merged == nil:
		b.merged, state.merged, it.row = append(b.merged, g), g, row
	default:
		state.merged.items, it.row = append(state.merged.items, it), row
		state.merged.delta = state.merged.delta.absorb(g.delta)
	}
	if b.digest != nil {
		_, _ = io.WriteString(b.digest, row+"\n")
	}
	if b.size += len(row) + len(it.id); b.size >= heldRowBytes {
		b.flush()
	}
}

// flush ends the current request and settles all items so far. The rows of an
// update that was refused are sent again singly, so that only the bad one fails.
func (b *batch) flush() {
	var token string
	if b.digest != nil {
		token = base64.RawURLEncoding.EncodeToString(b.digest.Sum(nil)[:12])
	}
	b.sendGroups(b.merged, token)
	var again []*group
	for _, g := range b.merged {
		for _, it := range g.items {
			if len(g.items) > 1 && it.status == http.StatusBadRequest {
				single, _, _ := it.table.deltaOf(gjson.Parse(it.row)) // it was read before
				again = append(again, &group{items: []*item{it}, delta: single})
			}
			it.row = ""
		}
	}
	b.sendGroups(append(again, b.singles...), token)
	b.merged, b.singles, b.size = nil, nil, 0
	clear(b.open)
}

func (b *batch) sendGroups(groups []*group, token string) {
	for _, g := range groups {
		if g.delta == nil {
			b.send(append(g.items[0].appendAction(b.lines[:0], "delete"), "}}\n"...), g.items...)
		} else {
			b.send(g.appendUpdate(b.lines[:0], token), g.items...)
		}
	}
	b.finishRequest()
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
	params.Del("op_type")
	go func() {
		request.answer <- x.send(http.MethodPost, path, params, body)
		_ = body.Close()
	}()
	return request
}

func (b *batch) finishRequest() {
	request := b.request
	if b.request = nil; request == nil {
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
		if b.broken = b.last; b.last.Status == http.StatusOK {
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
	b.flush()
}

func takeAll(items []*item, outcome gjson.Result) {
	items[0].take(outcome)
	if len(items) == 1 {
		return
	}
	// Only the first of the merged rows can have created the row.
	later := *items[0]
	if later.status == http.StatusCreated {
		later.status = http.StatusOK
		later.result = strings.NewReplacer(`"result":"created"`, `"result":"updated"`, `"status":201`, `"status":200`).Replace(later.result)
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
