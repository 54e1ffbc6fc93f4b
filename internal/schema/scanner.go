package schema

import (
	"strings"

	"github.com/tidwall/gjson"
)

// scanner walks JSON once, without allocating. After a fault it acts as if the
// text had ended, so its users check failed only at the end.
type scanner struct {
	text   string
	pos    int
	failed bool
}

func (s *scanner) fail() { s.pos, s.failed = len(s.text), true }

// peek returns the first byte of the next token. Something must follow.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' {
			return c
		}
	}
	s.fail()
	return 0
}

// enter consumes an opening bracket, or skips a value of another kind.
func (s *scanner) enter(bracket byte) bool {
	if s.peek() != bracket {
		s.skip()
		return false
	}
	s.pos++
	return true
}

// more reports whether an object or array has another entry, and leaves it if not.
func (s *scanner) more() bool {
	switch s.peek() {
	case ',':
		s.pos++
	case '}', ']':
		s.pos++
		return false
	}
	return !s.failed
}

// key reads the name of a member and its colon.
func (s *scanner) key() string {
	name, quoted := s.scalar()
	if !quoted || s.peek() != ':' {
		s.fail()
		return ""
	}
	s.pos++
	return name
}

// scalar reads a string's content, or the text of a number, true, false or null.
func (s *scanner) scalar() (text string, quoted bool) {
	if s.peek() == '"' {
		start := s.pos
		s.skipString()
		if s.failed {
			return "", true
		}
		if text = s.text[start+1 : s.pos-1]; strings.IndexByte(text, '\\') >= 0 {
			text = gjson.Parse(s.text[start:s.pos]).Str
		}
		return text, true
	}
	start := s.pos
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c <= ' ' || c == ',' || c == '}' || c == ']' {
			break
		}
	}
	if s.pos == start {
		s.fail()
	}
	return s.text[start:s.pos], false
}

func (s *scanner) skipString() {
	for from := s.pos + 1; ; {
		length := strings.IndexByte(s.text[from:], '"')
		if length < 0 {
			s.fail()
			return
		}
		from += length + 1
		backslashes := 0
		for s.text[from-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			s.pos = from
			return
		}
	}
}

// skip passes over a value and returns its text.
func (s *scanner) skip() string {
	c := s.peek()
	start := s.pos
	switch c {
	case '"':
		s.skipString()
	case '{', '[':
		s.pos++
		s.leave()
	default:
		s.scalar()
	}
	return s.text[start:s.pos]
}

// leave passes over the rest of the current object or array.
func (s *scanner) leave() {
	for depth := 1; s.pos < len(s.text); {
		switch s.text[s.pos] {
		case '"':
			s.skipString()
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		s.pos++
		if depth == 0 {
			return
		}
	}
	s.fail()
}
