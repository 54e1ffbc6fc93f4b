package mergetable

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/primarykey"
	"pplproxy/internal/value"
)

// item is one action of a request, and in the end its outcome.
type item struct {
	action string // as the caller named it
	name   string // the index or alias that it is for
	table  *table // nil for a plain index
	id     string
	// refused is an option of the action that a table cannot take, if it has one.
	refused *refusedOption

	// For the aggregate engine: the row, and its place among those of its key.
	row     string
	ordinal int

	status int
	result string // the JSON object under the action's name
}

func (it *item) settle(status int, fields string) {
	index := it.name
	if it.table != nil {
		index = it.table.index
	}
	id := "null"
	if it.id != "" {
		id = quote(it.id)
	}
	it.status, it.result = status, fmt.Sprintf(`{"_index":%s,"_id":%s,%s,"status":%d}`, quote(index), id, fields, status)
}

func (it *item) fail(err error) {
	r := replyOf(err)
	it.settle(r.Status, `"error":`+r.Failure())
}

// lose settles a row that the engine drops. To the writer that is a success.
func (it *item) lose() {
	it.settle(http.StatusOK, `"_version":0,"result":"noop","_shards":{"total":0,"successful":0,"failed":0},"_seq_no":0,"_primary_term":0`)
}

// take settles an item with the cluster's outcome for it.
func (it *item) take(outcome gjson.Result) {
	// A success ends with its status, which saves reading the rest.
	if it.result = outcome.Raw; strings.HasSuffix(it.result, `,"status":201}`) {
		it.status = http.StatusCreated
		return
	}
	it.status = int(outcome.Get("status").Int())
	if it.table == nil || it.action == "delete" || it.status < http.StatusBadRequest {
		return
	}
	if it.status == http.StatusConflict && (it.table.Engine == firstRow || it.table.Engine == byVersion) {
		it.lose()
	} else if cause := outcome.Get("error.caused_by.caused_by.reason"); outcome.Get("error.caused_by.type").Str == "script_exception" && cause.Exists() {
		it.fail(errors.New(cause.Str))
	}
}

func (it *item) failed() bool {
	return it.status >= http.StatusBadRequest && gjson.Get(it.result, "error").Exists()
}

// check refuses an action that would break the key.
func (it *item) check() error {
	switch {
	case it.refused != nil:
		return refusal(it.table.index, fmt.Errorf("[%s] is refused: %w", it.refused.name, it.refused.why))
	case it.action == "update":
		return refusal(it.table.index, errUpdate)
	}
	return nil
}

// identify gives the item its row's id.
func (it *item) identify(row nodes) error {
	id, err := it.table.id(row)
	if err == nil && it.id != "" && it.id != id {
		return refusal(it.table.index, fmt.Errorf("this row's _id is [%s], not [%s]; leave _id out", id, it.id))
	}
	it.id = cmp.Or(id, it.id)
	return err
}

func (it *item) appendAction(out []byte, action string) []byte {
	out = value.AppendQuoted(append(append(append(out, `{"`...), action...), `":{"_index":`...), it.name)
	return value.AppendQuoted(append(out, `,"_id":`...), it.id)
}

// appendRow appends the lines that write a whole row, or settles the item.
func (it *item) appendRow(out []byte, row nodes) []byte {
	switch it.table.Engine {
	case firstRow:
		out = it.appendAction(out, "create")
	case lastRow:
		out = it.appendAction(out, "index")
	case byVersion:
		version, ok, err := it.table.externalVersion(row)
		if err != nil {
			it.fail(err)
			return out
		} else if !ok {
			it.lose()
			return out
		}
		out = strconv.AppendInt(append(it.appendAction(out, "index"), `,"version_type":"external_gte","version":`...), version, 10)
	}
	// A row has a key, so it is never empty.
	return append(append(append(out, "}}\n"...), strings.TrimSuffix(row[0].raw, "}")...), markedEnd...)
}

// markedEnd ends the line of a row with the mark of a keyed write.
const markedEnd = `,"` + primarykey.Marker + `":true}` + "\n"
