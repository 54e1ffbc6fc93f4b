// Package logfmt finds the key=value pairs in a log line, and skips the prose between them.
package logfmt

import (
	"cmp"
	"encoding/json"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/ansi"
)

// Separators lists the characters that stand between two pairs, and between a key and its value. Empty means as in logfmt.
type Separators struct{ Pair, Key string }

// Pairs yields each key and its value, without quotes or colour codes.
func Pairs(line string, separators Separators) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		r := reader{Separators: separators, rest: ansi.Strip(line)}
		r.Key = cmp.Or(r.Key, "=")
		for {
			at := strings.IndexAny(r.rest, r.Key)
			if at < 0 {
				return
			}
			key := r.keyAtEndOf(r.rest[:at])
			_, size := utf8.DecodeRuneInString(r.rest[at:])
			r.rest = r.rest[at+size:]
			if key != "" && !yield(key, r.value()) {
				return
			}
		}
	}
}

const openers, closers = "([{", ")]}"

type reader struct {
	Separators
	rest string
	// open counts the brackets of each kind that were opened and not yet closed.
	open [len(openers)]int
	// noClosingApostrophe saves looking for one again.
	noClosingApostrophe bool
}

// isGap is true for what no logger leaves in a value without quotes.
func isGap(r rune) bool { return r <= ' ' }

// endsProse is true for what may stand right before a key, and is no part of it.
func endsProse(r rune) bool {
	if r < utf8.RuneSelf {
		return isGap(r) || r == '"' || r == '\'' || r == ',' || r == ';' || r == '|'
	}
	return unicode.IsSpace(r) || strings.ContainsRune("，；：、。（【\uFEFF", r)
}

// keyAtEndOf takes the last word of text, from the last bracket that is open there, as in User(name.
func (r *reader) keyAtEndOf(text string) string {
	if r.Pair != "" {
		text = strings.TrimRightFunc(afterLast(text, r.separatesPairs), isGap)
	} else if r.Key != "=" {
		text = strings.TrimRight(text, " ")
	}
	r.countBrackets(text)
	if key, ok := plainKeyAtEndOf(text); ok {
		return key
	}
	if inner, ok := strings.CutSuffix(text, `"`); ok {
		if start := strings.LastIndexByte(inner, '"'); start >= 0 {
			return inner[start+1:]
		}
	}
	key := afterLast(text, endsProse)
	for i, closed := len(key)-1, 0; i >= 0; i-- {
		if strings.IndexByte(closers, key[i]) >= 0 {
			closed++
		} else if strings.IndexByte(openers, key[i]) >= 0 {
			if closed--; closed < 0 {
				return key[i+1:]
			}
		}
	}
	if !strings.ContainsFunc(key, func(c rune) bool {
		return c > unicode.MaxASCII || c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c)
	}) {
		return "" // an operator, as in a <= b
	}
	return key
}

// plainKeyAtEndOf is a short cut for the usual key: ASCII letters, digits and _, after a space.
func plainKeyAtEndOf(text string) (string, bool) {
	start := len(text)
	for start > 0 && isPlain[text[start-1]] {
		start--
	}
	return text[start:], start < len(text) && (start == 0 || text[start-1] == ' ')
}

var isPlain = func() (table [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		table[c] = c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return table
}()

func afterLast(text string, is func(rune) bool) string {
	return text[len(strings.TrimRightFunc(text, func(r rune) bool { return !is(r) })):]
}

func (r *reader) separatesPairs(c rune) bool { return strings.ContainsRune(r.Pair, c) }

func (r *reader) countBrackets(text string) {
	for i := range len(text) {
		if isPlain[text[i]] || text[i] == ' ' {
			continue
		}
		if kind := strings.IndexByte(openers, text[i]); kind >= 0 {
			r.open[kind]++
		} else if kind := strings.IndexByte(closers, text[i]); kind >= 0 {
			r.open[kind] = max(r.open[kind]-1, 0)
		}
	}
}

func (r *reader) value() string {
	if r.Pair != "" || r.Key != "=" {
		r.rest = strings.TrimLeftFunc(r.rest, func(c rune) bool { return c == ' ' && !r.separatesPairs(c) })
	}
	if text, ok := r.quotedValue(); ok {
		return text
	}
	if r.Pair == "" {
		return r.word()
	}
	end := strings.IndexFunc(r.rest, r.separatesPairs)
	if end < 0 {
		end = len(r.rest)
	}
	text := r.rest[:end]
	r.rest = r.rest[end:]
	return strings.TrimFunc(text, isGap)
}

// keyAhead is a word that can start the next pair although no space comes before it.
var keyAhead = regexp.MustCompile(`^[\pL_@][\pL\pM\d_.@/-]*`)

// word reads a value without quotes. Prose may put a comma after it, or close a bracket.
func (r *reader) word() string {
	end := 0
	for end < len(r.rest) && isPlain[r.rest[end]] {
		end++
	}
	if plain := r.rest[:end]; end == len(r.rest) || r.rest[end] == ' ' {
		r.rest = r.rest[end:]
		return plain
	}
	end = len(r.rest)
	for i, c := range r.rest {
		if isGap(c) {
			end = i
			break
		}
		if c == ',' || c == ';' || c == '，' || c == '；' || (c > unicode.MaxASCII && unicode.IsSpace(c)) {
			after := r.rest[i+utf8.RuneLen(c):]
			key := keyAhead.FindString(after)
			if next, _ := utf8.DecodeRuneInString(after[len(key):]); key != "" && strings.ContainsRune(r.Key, next) {
				end = i
				break
			}
		}
	}
	whole := r.rest[:end]
	r.rest = r.rest[end:]
	word := strings.TrimRight(whole, ",;")
	if word == "" {
		word = whole[:max(len(whole)-1, 0)]
	}
	spare := r.open
	for kind := range spare {
		spare[kind] = min(spare[kind], strings.Count(word, closers[kind:kind+1])-strings.Count(word, openers[kind:kind+1]))
	}
	for word != "" {
		kind := strings.IndexByte(closers, word[len(word)-1])
		if kind < 0 || spare[kind] <= 0 {
			break
		}
		spare[kind]--
		word = word[:len(word)-1]
	}
	r.countBrackets(whole)
	return word
}

func (r *reader) quotedValue() (string, bool) {
	if r.rest == "" || (r.rest[0] != '"' && (r.rest[0] != '\'' || r.noClosingApostrophe)) {
		return "", false
	}
	quote, text := r.rest[0], r.rest[1:]
	for end := 0; end < len(text); end++ {
		if text[end] == '\\' {
			end++
		} else if text[end] == quote && (quote == '"' || r.endsValue(text[end+1:])) {
			r.rest = text[end+1:]
			return unescaped(text[:end], quote), true
		}
	}
	if quote == '\'' {
		r.noClosingApostrophe = true
		return "", false
	}
	// The logger escapes nothing, as in "C:\tmp\", or the line was cut.
	text, r.rest, _ = strings.Cut(text, `"`)
	return text, true
}

// endsValue tells a closing quote from an apostrophe.
func (r *reader) endsValue(after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	return after == "" || isGap(next) || strings.ContainsRune(",;."+closers+r.Pair, next)
}

var rawControls = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// unescaped reads the escapes of Go or of JSON. Text with any others was not escaped at all, but for its quotes.
func unescaped(text string, quote byte) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	if quote == '"' {
		quoted := `"` + rawControls.Replace(text) + `"`
		if plain, err := strconv.Unquote(quoted); err == nil {
			return strings.ToValidUTF8(plain, "\uFFFD")
		}
		var plain string
		if json.Unmarshal([]byte(quoted), &plain) == nil {
			return plain
		}
	}
	return strings.ReplaceAll(text, `\`+string(quote), string(quote))
}
