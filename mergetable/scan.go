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
	list, ok := s.appendContainer(into[:0], text, "")
	if !ok || strings.Trim(text[s.InputOffset():], " \t\r\n") != "" {
		return nil, errNotJSON
	}
	return list, nil
}

// scalar returns the next name, or the next value if it has none inside it.
func (s *scanner) scalar(text string) (raw string, ok bool) {
	read, err := s.ReadValue()
	end := int(s.InputOffset())
	return text[end-len(read) : end], err == nil
}

// appendContainer reads an object or an array.
func (s *scanner) appendContainer(list nodes, text, name string) (_ nodes, ok bool) {
	opening, err := s.ReadToken()
	at, start, isObject := len(list), s.InputOffset()-1, opening.Kind() == '{'
	list, ok = append(list, node{name: name}), err == nil && s.StackDepth() <= deepest
	for kind := s.PeekKind(); ok && kind != '}' && kind != ']'; kind = s.PeekKind() {
		member := node{size: 1}
		if isObject {
			if member.name, ok = s.scalar(text); !ok {
				break
			}
			member.name, kind = gjson.Parse(member.name).Str, s.PeekKind()
		}
		if kind == '{' || kind == '[' {
			list, ok = s.appendContainer(list, text, member.name)
		} else {
			member.raw, ok = s.scalar(text)
			list = append(list, member)
		}
	}
	if _, err = s.ReadToken(); !ok || err != nil {
		return list, false
	}
	list[at].raw, list[at].size = text[start:s.InputOffset()], len(list)-at
	return list, true
}
