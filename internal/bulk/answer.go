package bulk

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// Outcome is one entry of a reply.
type Outcome struct {
	// Name is the action's, and Result the JSON object under it.
	Name, Result string
}

// Get returns what is at a gjson path of the result.
func (o Outcome) Get(path string) gjson.Result { return gjson.Get(o.Result, path) }

// Failed reports whether the outcome makes a reply's errors true. A delete that found nothing does not.
func (o Outcome) Failed() bool { return o.Get("error").Exists() }

// Append appends the entry as a reply has it.
func (o Outcome) Append(out []byte) []byte {
	out = append(out, `{"`...)
	out = append(out, o.Name...)
	out = append(out, `":`...)
	out = append(out, o.Result...)
	return append(out, '}')
}

// Failure is the outcome of an action that failed. failure is as rest.FailureOf returns it.
func Failure(name, index, id string, status int, failure string) Outcome {
	quotedID := "null"
	if id != "" {
		quotedID = value.Quote(id)
	}
	return Outcome{name, fmt.Sprintf(`{"_index":%s,"_id":%s,"status":%d,"error":%s}`, value.Quote(index), quotedID, status, failure)}
}

// ReplyStart is all of a reply that comes before its first entry, and ReplyEnd all after its last.
func ReplyStart(took int64, failed bool) string {
	return fmt.Sprintf(`{"took":%d,"errors":%t,"items":[`, took, failed)
}

// ReplyEnd closes what ReplyStart opens.
const ReplyEnd = "]}"

// Entries reads the list in a reply to a bulk, a multi-search or a multi-get.
type Entries struct {
	// Took is known once the first entry has been asked for.
	Took int64

	decoder *jsontext.Decoder
	list    string
	inList  bool
}

// NewEntries reads the member list of a reply: items, responses or docs.
func NewEntries(reply io.Reader, list string) *Entries {
	return &Entries{decoder: jsontext.NewDecoder(reply, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), list: list}
}

var errFewEntries = errors.New("the cluster's reply lacks items")

// Next returns the JSON of an entry. It is an error if there is no other.
func (e *Entries) Next() (string, error) {
	if !e.inList && !e.findList() {
		return "", errFewEntries
	}
	if e.decoder.PeekKind() != '{' {
		return "", errFewEntries
	}
	entry, err := e.decoder.ReadValue()
	return string(entry), err
}

// NextOutcome is Next for a bulk.
func (e *Entries) NextOutcome() (Outcome, error) {
	entry, err := e.Next()
	return OutcomeOf(entry), err
}

// OutcomeOf parses an entry of a bulk's reply.
func OutcomeOf(entry string) Outcome {
	for name, result := range gjson.Parse(entry).ForEach {
		return Outcome{name.Str, result.Raw}
	}
	return Outcome{}
}

func (e *Entries) findList() bool {
	if start, err := e.decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return false
	}
	for e.decoder.PeekKind() == '"' {
		token, err := e.decoder.ReadToken()
		if err != nil {
			return false
		}
		name := token.String()
		if name == e.list {
			start, err := e.decoder.ReadToken()
			e.inList = err == nil && start.Kind() == '['
			return e.inList
		}
		if member, err := e.decoder.ReadValue(); err == nil && name == "took" {
			e.Took, _ = strconv.ParseInt(string(member), 10, 64)
		}
	}
	return false
}
