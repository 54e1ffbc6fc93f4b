package mergetable

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// node is one JSON value. In a list, the nodes inside it follow it.
type node struct {
	name string // empty in an array
	raw  string
	size int // of the list that it heads
}

// nodes is a value and all that is inside it.
type nodes []node

// children yields the members of an object or the items of an array.
func (n nodes) children() iter.Seq[nodes] {
	return func(yield func(nodes) bool) {
		for i := 1; i < len(n) && yield(n[i:i+n[i].size]); {
			i += n[i].size
		}
	}
}

// deepest leaves room for an update's own levels within the cluster's 1,000.
const deepest = 990

var errNotJSON = fmt.Errorf("the row is not a JSON object in UTF-8, at most %d levels deep", deepest)

// scanner is reused, since a bulk has thousands of rows.
type scanner struct {
	jsontext.Decoder
	input bytes.Buffer
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan checks a JSON object and lists its values in one pass. It reuses the memory of into.
// It is strict because the cluster is not: in a comment, the two might find different keys.
func scan(text string, into nodes) (nodes, error) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.input.Reset()
	s.input.WriteString(text)
	// The cluster takes half a surrogate pair, and names a repeated member itself.
	s.Reset(&s.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if s.PeekKind() != '{' || !utf8.ValidString(text) {
		return nil, errNotJSON
	}
	list, ok := s.appendValue(into[:0], text, "")
	if !ok || strings.Trim(text[s.InputOffset():], blanks) != "" {
		return nil, errNotJSON
	}
	return list, nil
}

const blanks = " \t\r\n"

// token returns where the next token starts.
func (s *scanner) token(text string) (start int, ok bool) {
	start = int(s.InputOffset())
	_, err := s.ReadToken()
	return len(text) - len(strings.TrimLeft(text[start:], blanks+",:")), err == nil
}

func (s *scanner) appendValue(list nodes, text, name string) (nodes, bool) {
	at, kind := len(list), s.PeekKind()
	start, ok := s.token(text)
	list = append(list, node{name: name})
	if kind == '{' || kind == '[' {
		for ok = s.StackDepth() <= deepest; ok && s.PeekKind() != '}' && s.PeekKind() != ']'; {
			var member string
			if kind == '{' {
				from, isName := s.token(text)
				if !isName {
					return list, false
				}
				member = gjson.Parse(text[from:s.InputOffset()]).Str
			}
			list, ok = s.appendValue(list, text, member)
		}
		_, closed := s.token(text)
		ok = ok && closed
	}
	if ok {
		list[at].raw, list[at].size = text[start:s.InputOffset()], len(list)-at
	}
	return list, ok
}
