package mergetable

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf8"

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

// scan checks a JSON object and lists its values in one pass, which is most of what
// a write costs the proxy. It reuses the memory of into. It is strict because the
// cluster is not: in a comment, the two might find different keys.
func scan(text string, into nodes) (nodes, error) {
	s := scanner{text: text, nodes: into[:0]}
	if s.peek() != '{' || !s.value("", 0) || s.peek() != 0 || s.pos < len(text) || !utf8.ValidString(text) {
		return nil, errNotJSON
	}
	return s.nodes, nil
}

// scanner's methods report whether what they read is well-formed.
type scanner struct {
	text  string
	pos   int
	nodes nodes
}

// peek skips white space, and returns 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || (c != ' ' && c != '\t' && c != '\r' && c != '\n') {
			return c
		}
	}
	return 0
}

// take consumes the next token if it is c.
func (s *scanner) take(c byte) bool { return s.peek() == c && s.skip(c) }

// skip consumes the next byte if it is c.
func (s *scanner) skip(c byte) bool {
	if s.pos < len(s.text) && s.text[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *scanner) value(name string, depth int) (ok bool) {
	first, start, at := s.peek(), s.pos, len(s.nodes)
	s.nodes = append(s.nodes, node{name: name})
	switch first {
	case '"':
		_, ok = s.string()
	case '{':
		ok = depth < deepest && s.object(depth+1)
	case '[':
		ok = depth < deepest && s.array(depth+1)
	case 't':
		ok = s.word("true")
	case 'f':
		ok = s.word("false")
	case 'n':
		ok = s.word("null")
	default:
		ok = s.number()
	}
	s.nodes[at].raw, s.nodes[at].size = s.text[start:s.pos], len(s.nodes)-at
	return ok
}

func (s *scanner) object(depth int) bool {
	s.pos++
	if s.take('}') {
		return true
	}
	for s.peek() == '"' {
		start := s.pos
		escaped, ok := s.string()
		if !ok {
			return false
		}
		name := s.text[start+1 : s.pos-1]
		if escaped {
			name = gjson.Parse(s.text[start:s.pos]).Str
		}
		if !s.take(':') || !s.value(name, depth) {
			return false
		}
		if !s.take(',') {
			return s.take('}')
		}
	}
	return false
}

func (s *scanner) array(depth int) bool {
	s.pos++
	if s.take(']') {
		return true
	}
	for s.value("", depth) {
		if !s.take(',') {
			return s.take(']')
		}
	}
	return false
}

func (s *scanner) word(word string) bool {
	if !strings.HasPrefix(s.text[s.pos:], word) {
		return false
	}
	s.pos += len(word)
	return true
}

func (s *scanner) number() bool {
	s.skip('-')
	if !s.skip('0') && !s.digits() || s.skip('.') && !s.digits() {
		return false
	}
	if s.skip('e') || s.skip('E') {
		_ = s.skip('+') || s.skip('-')
		return s.digits()
	}
	return true
}

func (s *scanner) digits() bool {
	start, i := s.pos, s.pos
	for i < len(s.text) && s.text[i]-'0' <= 9 {
		i++
	}
	s.pos = i
	return i > start
}

func (s *scanner) string() (escaped, ok bool) {
	text := s.text
	for i := s.pos + 1; ; escaped = true {
		switch i = nextSpecial(text, i); {
		case i < len(text) && text[i] == '"':
			s.pos = i + 1
			return escaped, true
		case i+1 >= len(text) || text[i] != '\\':
			return false, false
		case text[i+1] == '"' || strings.IndexByte(`\/bfnrt`, text[i+1]) >= 0:
			i += 2
		case text[i+1] == 'u' && i+6 <= len(text) && strings.Trim(text[i+2:i+6], "0123456789abcdefABCDEF") == "":
			i += 6
		default:
			return false, false
		}
	}
}

// nextSpecial finds a quote, a backslash or a control character, eight bytes at a time.
func nextSpecial(text string, i int) int {
	const ones = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		b := text[i : i+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A subtraction sets the top bit of the first byte that is less than what it takes away.
		if found := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & (0x80 * ones); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}
