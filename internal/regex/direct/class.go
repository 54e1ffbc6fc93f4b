package direct

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// starts says with which bytes the rest of a match may begin, and in its last entry whether it may at the end of the text.
type starts [endOfText + 1]bool

const endOfText = 256

var anywhere = (*starts)(slices.Repeat([]bool{true}, endOfText+1))

func (s *starts) at(text string, i int) bool {
	if i < len(text) {
		return s[text[i]]
	}
	return s[endOfText]
}

func (s *starts) or(other *starts) *starts {
	both := *s
	for i, may := range other {
		both[i] = both[i] || may
	}
	return &both
}

// class is a set of characters.
type class struct {
	ranges []rune // sorted pairs of first and last
	ascii  [256]bool
	starts starts
}

func newClass(ranges []rune) *class {
	c := &class{ranges: ranges}
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], unicode.MaxASCII); r++ {
			c.ascii[r] = true
		}
	}
	beyondASCII := len(ranges) > 0 && ranges[len(ranges)-1] > unicode.MaxASCII
	for b := range c.ascii {
		c.starts[b] = c.ascii[b] || (beyondASCII && b > unicode.MaxASCII)
	}
	return c
}

// literalClass holds a character, and its other cases if the flags say so.
func literalClass(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges)
}

// width returns the bytes of the character at a place if it is in the class, and else 0.
func (c *class) width(text string, at int) int {
	switch {
	case at >= len(text) || !c.starts[text[at]]:
		return 0
	case text[at] < utf8.RuneSelf:
		return 1
	}
	r, size := utf8.DecodeRuneInString(text[at:])
	if i, found := slices.BinarySearch(c.ranges, r); found || i%2 == 1 {
		return size
	}
	return 0
}

// skipAll returns the end of the run that starts at a place.
func (c *class) skipAll(text string, at int) int {
	for at < len(text) {
		if c.ascii[text[at]] {
			at++
			continue
		}
		if text[at] < utf8.RuneSelf {
			break
		}
		size := c.width(text, at)
		if size == 0 {
			break
		}
		at += size
	}
	return at
}

// skip passes up to count characters of a run, and says whether there were so many.
func (c *class) skip(text string, at, count int) (int, bool) {
	for range count {
		size := c.width(text, at)
		if size == 0 {
			return at, false
		}
		at += size
	}
	return at, true
}
