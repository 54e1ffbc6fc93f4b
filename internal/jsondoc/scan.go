// Package jsondoc reads and edits JSON that is held in a string, for spath and
// the json functions. Package painless has a twin of its scanner, and a test
// holds the two equal.
//
// Start reading at scan.go, then extract.go and flatten.go.
package jsondoc

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"pplproxy/internal/value"
	"pplproxy/internal/words"
)

// MaxDepth is the deepest nesting that is still well formed.
const MaxDepth = 1000

// malformed stands for a position once the text has stopped being JSON.
const malformed = -1

// at returns 0, which fits nowhere in JSON, outside the text.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func skipBlanks(s string, i int) int {
	for uint(i) < uint(len(s)) && s[i] <= ' ' && blanks>>s[i]&1 != 0 {
		i++
	}
	return i
}

const blanks uint64 = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'

func isContainer(c byte) bool { return c == '{' || c == '[' }

// skipValue returns the position after the value that starts at i.
func skipValue(s string, i, depth int) int {
	c := at(s, i)
	if c == '"' {
		return skipString(s, i)
	}
	if !isContainer(c) {
		return skipScalar(s, i)
	}
	closer := closerOf(c)
	i, more := enter(s, i, depth)
	for more {
		if closer == '}' {
			i = skipColon(s, skipString(s, i))
		}
		i, more = leaveChild(s, skipValue(s, i, depth+1), closer)
	}
	return i
}

func closerOf(bracket byte) byte { return bracket + 2 }

// enter returns the position of the first child of the object or array at i, or else the position after it.
func enter(s string, i, depth int) (_ int, hasChild bool) {
	if depth >= MaxDepth {
		return malformed, false
	}
	closer := closerOf(s[i])
	if i = skipBlanks(s, i+1); at(s, i) == closer {
		return i + 1, false
	}
	return i, true
}

// skipColon goes from the end of a key to its value.
func skipColon(s string, i int) int {
	if i = skipBlanks(s, i); at(s, i) != ':' {
		return malformed
	}
	return skipBlanks(s, i+1)
}

// leaveChild goes from the end of a child to the next one, or else past the closing bracket.
func leaveChild(s string, i int, closer byte) (_ int, hasNext bool) {
	switch i = skipBlanks(s, i); at(s, i) {
	case ',':
		return skipBlanks(s, i+1), true
	case closer:
		return i + 1, false
	}
	return malformed, false
}

// eachChild walks the object or array at i, and returns the position after it.
// visit gets a child's quoted key, empty in an array, and returns the child's end.
func eachChild(s string, i, depth int, visit func(quotedKey string, i int) int) int {
	closer := closerOf(s[i])
	i, more := enter(s, i, depth)
	for more {
		key := ""
		if closer == '}' {
			start, end := i, skipString(s, i)
			if i = skipColon(s, end); i == malformed {
				return malformed
			}
			key = s[start:end]
		}
		i, more = leaveChild(s, visit(key, i), closer)
	}
	return i
}

func skipScalar(s string, i int) int {
	word := ""
	switch at(s, i) {
	case '"':
		return skipString(s, i)
	case 't':
		word = "true"
	case 'f':
		word = "false"
	case 'n':
		word = "null"
	default:
		return skipNumber(s, i)
	}
	if !strings.HasPrefix(s[i:], word) {
		return malformed
	}
	return i + len(word)
}

func skipString(s string, i int) int {
	if at(s, i) != '"' {
		return malformed
	}
	for i++; i+words.Size <= len(s); i += words.Size {
		word := words.At(s, i)
		if marks := words.Equal(word, '"') | words.Equal(word, '\\') | words.Below(word, ' '); marks != 0 {
			if i += words.First(marks); s[i] == '"' {
				return i + 1
			}
			break
		}
	}
	return skipRestOfString(s, i)
}

func skipRestOfString(s string, i int) int {
	for ; i < len(s) && s[i] >= ' '; i++ {
		switch {
		case s[i] == '"':
			return i + 1
		case s[i] != '\\':
		case strings.IndexByte(escapeLetters, at(s, i+1)) >= 0:
			i++
		case unicodeEscape(s, i) < 0:
			return malformed
		}
	}
	return malformed
}

const escapeLetters, escapeMeanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// unicodeEscape returns the UTF-16 unit that \uXXXX at i stands for, or -1.
func unicodeEscape(s string, i int) rune {
	if i+6 > len(s) || s[i] != '\\' || s[i+1] != 'u' {
		return -1
	}
	unit, err := strconv.ParseUint(s[i+2:i+6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

func skipNumber(s string, i int) int {
	if at(s, i) == '-' {
		i++
	}
	end := skipDigits(s, i)
	if at(s, i) == '0' && end > i+1 {
		return malformed
	}
	if at(s, end) == '.' {
		end = skipDigits(s, end+1)
	}
	if at(s, end)|' ' == 'e' {
		if end++; at(s, end) == '+' || at(s, end) == '-' {
			end++
		}
		end = skipDigits(s, end)
	}
	return end
}

// skipDigits wants at least one.
func skipDigits(s string, i int) int {
	end := i
	for at(s, end)-'0' < 10 {
		end++
	}
	if end == i {
		return malformed
	}
	return end
}

// unquote decodes a well-formed string. Half a surrogate pair becomes U+FFFD.
func unquote(quoted string) string {
	s := quoted[1 : len(quoted)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] != '\\':
			out = append(out, s[i])
		case s[i+1] != 'u':
			i++
			out = append(out, escapeMeanings[strings.IndexByte(escapeLetters, s[i])])
		default:
			r := unicodeEscape(s, i)
			if pair := utf16.DecodeRune(r, unicodeEscape(s, i+6)); pair != utf8.RuneError {
				r, i = pair, i+6
			}
			out, i = utf8.AppendRune(out, r), i+5
		}
	}
	return string(out)
}

// scalarText prints a well-formed scalar as the plugin does: a string without
// its quotes, a whole number as written, and any other number as a Java double.
func scalarText(token string) string {
	switch c := token[0]; {
	case c == '"':
		return unquote(token)
	case token == "-0":
		return "0"
	case c > '9' || skipDigits(token, len(token)-len(strings.TrimPrefix(token, "-"))) == len(token):
		return token
	}
	f, _ := strconv.ParseFloat(token, 64) // out of range, it is an infinity
	return value.OfDouble(f).Text()
}

// Valid reports whether text is exactly one JSON value.
func Valid(text string) bool {
	return skipBlanks(text, skipValue(text, skipBlanks(text, 0), 0)) == len(text)
}
