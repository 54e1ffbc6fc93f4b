package mergetable

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/bulk"
	"pplproxy/internal/primarykey"
)

// item is one action of a request, and in the end its outcome.
type item struct {
	action string // as the caller named it
	name   string // the index or alias that it is for
	table  *table // nil for a plain index
	id     string
	// refused is an option of the action that a table cannot take, if it has one.
	refused *refusedOption
	// given is the action's own external version, or "", and givenType its version_type.
	given, givenType string

	// deletes is set for a delete, and for a row that stands for one.
	deletes bool
	// version, if versioned, is what the table's version column ranks it by, as the cluster numbers it.
	version   int64
	versioned bool
	// isRankedByGiven says that version stands for given.
	isRankedByGiven bool
	// found, if set, has the routing and the numbers with which a search found the row to delete.
	found *bulk.Head
	// dropped is why the engine dropped it, or "".
	dropped string

	// For the aggregate engine: the row, and its place among those of its key.
	row string
	// mark tells the row from all others under one idempotency key.
	mark    string
	ordinal int
	// In an aggregate table with versions: the epoch of the stored row that it is for, whether it
	// creates that row, and whether it is still to be sent.
	epoch              string
	creates, isPending bool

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
	it.dropped = ""
	it.settle(r.Status, `"error":`+r.Failure())
}

// Why an engine drops a row.
const noVersion, outdated, keyExists = "no_version", "outdated", "key_exists"

// lose settles a row that the engine drops. To the writer that is a success.
func (it *item) lose(reason string) {
	it.dropped = reason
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
	switch {
	case it.table == nil || it.status < http.StatusBadRequest:
	case it.status == http.StatusNotFound && it.deletes && !outcome.Get("error").Exists():
		if it.action != "delete" { // to the writer of a row, a key that was absent is no failure
			it.status, it.result = http.StatusOK, strings.Replace(it.result, `"status":404`, `"status":200`, 1)
		}
	case it.status == http.StatusConflict && it.table.Engine == firstRow:
		it.lose(keyExists)
	case it.status == http.StatusConflict && it.table.Engine != aggregate:
		it.lose(outdated)
	default:
		it.takeScriptError(outcome)
	}
}

func (it *item) takeScriptError(outcome gjson.Result) {
	if cause := outcome.Get("error.caused_by.caused_by.reason"); outcome.Get("error.caused_by.type").Str == "script_exception" && cause.Exists() {
		it.isPending = cause.Str == "other epoch"
		it.fail(errors.New(cause.Str))
	}
}

func (it *item) failed() bool {
	return it.status >= http.StatusBadRequest && gjson.Get(it.result, "error").Exists()
}

// prepare reads what an action on a table means. It may settle the item.
func (it *item) prepare(row string, into nodes) (_ nodes, err error) {
	t := it.table
	if it.refused != nil {
		return into, refusal(t.index, fmt.Errorf("[%s] is refused: %w", it.refused.name, it.refused.why))
	}
	if it.action == "update" {
		if row, err = upserted(row); err != nil {
			return into, refusal(t.index, err)
		}
	}
	if len(t.key) == 1 && it.id != "" {
		it.id = primarykey.IDOfText(it.id)
	}
	if it.deletes = it.action == "delete"; !it.deletes {
		if into, err = scanRow(row, into); err == nil {
			it.deletes, err = t.marksDelete(into), it.identify(into)
		}
		if err == nil && t.version != nil {
			it.version, it.versioned, err = t.externalVersion(into)
		}
	}
	if err == nil && t.version != nil && !it.versioned && it.given != "" && t.unit() != offset {
		given, _ := strconv.ParseInt(it.given, 10, 64) // refusedAmong has checked it
		it.versioned, it.isRankedByGiven = true, true
		it.version, err = t.givenVersion(given)
	}
	if err == nil && t.version != nil && !it.versioned && it.action != "delete" {
		it.lose(noVersion)
	}
	return into, err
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

func (it *item) head(action string) bulk.Head {
	return bulk.Head{Name: action, Index: it.name, ID: it.id}
}

// appendScript appends an update's action, and its body up to the script's parameters.
func (it *item) appendScript(out []byte, script string) []byte {
	head := it.head("update")
	head.RetryOnConflict = 100_000 // each conflict means that another writer got through, so retries end soon
	out = head.Append(out)
	out = append(append(out, `{"scripted_upsert":true,"upsert":{},"script":{"source":`...), script...)
	return append(out, `,"params":`...)
}

// appendLines appends those that write a whole row, or delete it.
func (it *item) appendLines(out []byte, row nodes) []byte {
	head := it.head("index")
	switch {
	case it.found != nil:
		head = *it.found
	case it.deletes:
		head.Name = "delete"
	case it.table.Engine == firstRow:
		head.Name = "create"
	}
	if it.versioned {
		head.VersionType, head.Version = "external_gte", it.version
	} else if it.given != "" && it.table.Engine == lastRow {
		head.VersionType = it.givenType
		head.Version, _ = strconv.ParseInt(it.given, 10, 64) // refusedAmong has checked it
	}
	out = head.Append(out)
	if it.deletes {
		return out
	}
	// A row has a key, so it is never empty.
	return append(append(out, strings.TrimSuffix(row[0].raw, "}")...), markedEnd...)
}

// markedEnd ends the line of a row with the mark of a keyed write.
const markedEnd = `,"` + primarykey.Marker + `":true}` + "\n"
