package mergetable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/internal/rest"
)

// writeBulk rewrites the actions that are for tables, and streams the rest on.
func (x *exchange) writeBulk() error {
	if !strings.Contains(x.r.Header.Get("Content-Type"), "json") {
		return x.refuseOnTable(cmp.Or(x.Index, "_none"), errors.New("its rows must be sent as JSON"))
	}
	body, err := decompress(x.r.Header.Get("Content-Encoding"), x.r.Body)
	if err != nil {
		return fmt.Errorf("the body is not compressed as Content-Encoding says: %w", err)
	}
	b := x.newBatch()
	if err := b.read(bulk.NewReader(body, x.Index)); err != nil {
		b.abort(err)
		b.items = append(b.items, &item{action: "index", name: x.Index})
		b.items[len(b.items)-1].fail(err)
	} else {
		b.finish()
	}
	answer := b.reply()
	b.report(answer.Headers)
	x.reply(answer)
	return nil
}

func (b *batch) read(body *bulk.Reader) error {
	params := b.x.r.URL.Query()
	// Shippers repeat one action line, so the last is remembered.
	var previous string
	var parsed item
	for {
		action, err := body.Next()
		switch {
		case err == io.EOF && previous == "":
			return errors.New("the bulk request has no actions")
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case b.broken != nil: // what the cluster refused whole ends the reading, and the rest must not look accepted
			return b.broken
		}
		if action.Line != previous {
			previous = action.Line
			parsed = item{action: action.Name, name: action.Index, id: action.ID, refused: refusedAmong(action.Name, action.Options, params)}
			parsed.given, parsed.givenType = versionAmong(action.Options, nil)
		}
		if found := b.x.target(parsed.name); found.table == nil && found.err == nil {
			err = b.pass(parsed, action.Line, body)
		} else {
			var row string
			if row, err = body.Document(); err == nil {
				b.add(new(parsed), row)
			}
		}
		if err != nil {
			return err
		}
	}
}

// pass streams an item of a plain index. Those that come before any table's are only counted.
func (b *batch) pass(plain item, line string, body *bulk.Reader) error {
	if len(b.items) == 0 {
		b.open().passed++
	} else {
		it := new(plain)
		b.items = append(b.items, it)
		b.send(nil, it)
	}
	_, _ = b.request.WriteString(line) // it never fails
	return body.CopyDocument(b.request)
}

// reply lists the outcomes in the request's order. If the cluster took nothing,
// its refusal stands for the whole request.
func (b *batch) reply() *rest.Reply {
	if b.broken != nil && !b.answered {
		return b.broken
	}
	for _, found := range b.x.targets {
		if found.err != nil && !b.answered && replyOf(found.err).Status != http.StatusBadRequest {
			return replyOf(found.err)
		}
	}
	if len(b.items) == 0 {
		return b.last
	}
	r := rest.JSONReply(http.StatusOK, bulk.ReplyStart(b.took, b.passedFailed || slices.ContainsFunc(b.items, (*item).failed)))
	if b.last != nil && b.last.Status == http.StatusOK {
		r.Headers = b.last.Headers
	}
	r.Body.Grow(len(b.passed) + len(b.items)*(len(b.items[0].result)+len(`{"create":},`)+8))
	r.Body.Write(b.passed)
	for i, it := range b.items {
		if i > 0 {
			r.Body.WriteByte(',')
		}
		r.Body.Write(bulk.Outcome{Name: it.action, Result: it.result}.Append(r.Body.AvailableBuffer()))
	}
	r.Body.WriteString(bulk.ReplyEnd)
	return r
}

// writeDocument answers the single-document APIs as a bulk of one.
func (x *exchange) writeDocument() error {
	found := x.target(x.Index)
	if found.err != nil {
		return found.err
	} else if found.table == nil {
		return x.pass()
	}
	it := &item{action: "index", name: x.Index, table: found.table, id: x.ID}
	var row bytes.Buffer
	if x.r.Method == http.MethodDelete {
		it.action = "delete"
	} else if body, err := x.body(); err != nil {
		return err
	} else if err := json.Compact(&row, bytes.TrimPrefix(body, []byte("\uFEFF"))); err != nil {
		return fmt.Errorf("the row is not JSON: %w", err)
	} else if x.API == "_update" {
		it.action = "update"
	}
	it.refused = refusedAmong(it.action, gjson.Result{}, x.r.URL.Query())
	it.given, it.givenType = versionAmong(gjson.Result{}, x.r.URL.Query())
	b := x.newBatch()
	b.add(it, row.String())
	b.finish()
	if b.broken != nil {
		return b.broken
	} else if it.failed() {
		return rest.ErrorReply(it.status, gjson.Get(it.result, "error").Raw)
	}
	outcome := rest.DecodeObject([]byte(it.result))
	delete(outcome, "status")
	answer := rest.JSONReply(it.status, encode(outcome))
	if b.last != nil {
		answer.Headers = b.last.Headers
	}
	b.report(answer.Headers)
	if it.status == http.StatusCreated {
		answer.Headers.Set("Location", cluster.Path(found.table.index, "_doc", it.id))
	}
	x.reply(answer)
	return nil
}
