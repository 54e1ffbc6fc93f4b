package table

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"regexp"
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

// check refuses what would break the key, and gives a row its id.
func (it *item) check(refused []string, row string) error {
	for _, name := range refused {
		if it.action != "delete" || name == "routing" || name == "version" || name == "version_type" {
			return refusal(it.table.index, fmt.Errorf("[%s] is refused: %w", name, refusedOptions[name]))
		}
	}
	switch {
	case it.action == "delete":
		return nil
	case it.action == "update":
		return refusal(it.table.index, errUpdate)
	case !strings.HasPrefix(row, "{") || !gjson.Valid(row):
		return errors.New("the row is not a JSON object")
	case strings.Contains(row, `"`+primarykey.Marker) && gjson.Get(row, primarykey.Marker+"*").Exists():
		return fmt.Errorf("columns that start with %s are reserved", primarykey.Marker)
	}
	id, err := it.table.id(gjson.Parse(row))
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
func (it *item) appendRow(out []byte, row string) []byte {
	switch it.table.Engine {
	case firstRow:
		out = it.appendAction(out, "create")
	case lastRow:
		out = it.appendAction(out, "index")
	case byVersion:
		version, ok, err := it.table.externalVersion(gjson.Parse(row))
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
	out = append(append(out, "}}\n"...), row[:len(row)-1]...)
	return append(out, `,"`+primarykey.Marker+`":true}`+"\n"...)
}

//go:embed merge.painless
var mergeSource string

// mergeScript is the source as a JSON string, without comments and most spaces.
var mergeScript = quote(regexp.MustCompile(`\s*([=,;{}<>&|+])\s*`).ReplaceAllString(
	strings.Join(strings.Fields(regexp.MustCompile(`//.*`).ReplaceAllString(mergeSource, "")), " "), "$1"))

// group is rows of one key of an aggregate table that go as one update.
type group struct {
	items []*item
	delta delta // nil for a delete
}

// appendUpdate takes the token that stands for a request with an idempotency key.
func (g *group) appendUpdate(out []byte, token string) []byte {
	// Each conflict means that another writer got through, so retries end soon.
	out = append(g.items[0].appendAction(out, "update"), `,"retry_on_conflict":100000}}`+"\n"...)
	out = append(append(out, `{"scripted_upsert":true,"upsert":{},"script":{"source":`...), mergeScript...)
	out = g.delta.appendJSON(append(out, `,"params":{"delta":`...))
	if token != "" {
		out = fmt.Appendf(out, `,"once":["%s",%d,%d]`, token, g.items[0].ordinal, g.items[len(g.items)-1].ordinal)
	}
	return append(out, "}}}\n"...)
}
