package mergetable

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
)

// bulk rewrites the actions that are for tables, and streams the rest on.
func (x *exchange) bulk() error {
	if !strings.Contains(x.r.Header.Get("Content-Type"), "json") {
		return x.refuseOnTable(cmp.Or(x.index, "_none"), errors.New("its rows must be sent as JSON"))
	}
	body, err := decompress(x.r.Header.Get("Content-Encoding"), x.r.Body)
	if err != nil {
		return fmt.Errorf("the body is not compressed as Content-Encoding says: %w", err)
	}
	b := x.newBatch()
	if err := b.read(bufio.NewReaderSize(body, 64<<10)); err != nil {
		b.abort(err)
		b.items = append(b.items, &item{action: "index", name: x.index})
		b.items[len(b.items)-1].fail(err)
	} else {
		b.finish()
	}
	answer := b.reply()
	b.report(answer.Headers)
	x.reply(answer)
	return nil
}

func (b *batch) read(body *bufio.Reader) error {
	params := b.x.r.URL.Query()
	// Shippers repeat one action line, so the last is remembered.
	var previous string
	var parsed item
	for number := 1; b.broken == nil; number++ {
		line, err := readLine(body, previous)
		if err == io.EOF && len(b.items) == 0 {
			return errors.New("the bulk request has no actions")
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		if line != previous {
			action, options := parseAction(line)
			previous, parsed = line, item{
				action: action, name: cmp.Or(options.Get("_index").Str, b.x.index), id: options.Get("_id").String(),
				refused: refusedAmong(action, options, params),
			}
			parsed.given, parsed.givenType = versionAmong(options, nil)
		}
		if parsed.action == "" {
			return fmt.Errorf("malformed action on line %d: expected create, delete, index or update", number)
		}
		var row string
		if parsed.action != "delete" {
			if row, err = readLine(body, ""); err == io.EOF {
				return fmt.Errorf("the action on line %d has no document", number)
			} else if err != nil {
				return err
			}
			number++
		}
		b.add(new(parsed), line, row)
	}
	// What the cluster refused whole has ended the reading; the rest must not look accepted.
	if _, err := body.Peek(1); err != io.EOF {
		return b.broken
	}
	return nil
}

// readLine returns a line with its newline, and io.EOF only at a line's start. It
// need not copy a line that is as expected.
func readLine(body *bufio.Reader, expected string) (string, error) {
	var line strings.Builder
	for {
		part, err := body.ReadSlice('\n')
		if err == nil && line.Len() == 0 {
			if string(part) == expected {
				return expected, nil
			}
			return string(part), nil
		}
		line.Write(part)
		switch {
		case line.Len() > rest.LongestBody:
			return "", errTooLong
		case err == io.EOF && strings.TrimSpace(line.String()) != "":
			return "", errors.New(`the bulk request must be terminated by a newline [\n]`)
		case err != bufio.ErrBufferFull:
			return line.String(), err
		}
	}
}

func parseAction(line string) (string, gjson.Result) {
	scanned, _ := scan(line, make(nodes, 0, 8))
	for member := range scanned.children() {
		if slices.Contains([]string{"index", "create", "update", "delete"}, member[0].name) {
			return member[0].name, gjson.Parse(member[0].raw)
		}
	}
	return "", gjson.Result{}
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
	failed := slices.ContainsFunc(b.items, (*item).failed)
	r := rest.JSONReply(http.StatusOK, `{"took":`+strconv.FormatInt(b.took, 10)+`,"errors":`+strconv.FormatBool(failed)+`,"items":[`)
	if b.last != nil && b.last.Status == http.StatusOK {
		r.Headers = b.last.Headers
	}
	if len(b.items) > 0 {
		r.Body.Grow(len(b.items) * (len(b.items[0].result) + len(`{"create":},`) + 8))
	}
	for i, it := range b.items {
		if i > 0 {
			r.Body.WriteByte(',')
		}
		r.Body.WriteString(`{"`)
		r.Body.WriteString(it.action)
		r.Body.WriteString(`":`)
		r.Body.WriteString(it.result)
		r.Body.WriteByte('}')
	}
	r.Body.WriteString("]}")
	return r
}

// writeDocument answers the single-document APIs as a bulk of one.
func (x *exchange) writeDocument() error {
	found := x.target(x.index)
	if found.err != nil {
		return found.err
	} else if found.table == nil {
		return x.pass()
	}
	it := &item{action: "index", name: x.index, table: found.table, id: x.id}
	var row bytes.Buffer
	if x.r.Method == http.MethodDelete {
		it.action = "delete"
	} else if body, err := x.body(); err != nil {
		return err
	} else if err := json.Compact(&row, bytes.TrimPrefix(body, []byte("\uFEFF"))); err != nil {
		return fmt.Errorf("the row is not JSON: %w", err)
	} else if x.api == "_update" {
		it.action = "update"
	}
	it.refused = refusedAmong(it.action, gjson.Result{}, x.r.URL.Query())
	it.given, it.givenType = versionAmong(gjson.Result{}, x.r.URL.Query())
	b := x.newBatch()
	b.add(it, "", row.String())
	b.finish()
	if b.broken != nil {
		return b.broken
	} else if it.failed() {
		return errorReply(it.status, gjson.Get(it.result, "error").Raw)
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
