package pattern

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/ansi"
	"pplproxy/internal/regex"
)

// maxPieces bounds a template. The rest of a longer line is one variable.
const maxPieces = 256

// NewMasker implements Method. A sequence is the first line of the text, with what looks
// like a value masked, and then what tells its stack trace from others. maskAuto, in
// Painless, is its twin for one line of ASCII.
func (auto) NewMasker(string, regex.TimeLimit) (Masker, error) {
	var w templateWriter
	return func(line string) ([]byte, error) {
		w.out = w.out[:0]
		whole := withSortedKeys(strings.TrimSpace(ansi.Strip(line)))
		line, rest, _ := strings.Cut(whole, "\n")
		line = strings.TrimSpace(line)
		i := 0
		for pieces := 0; i < len(line) && pieces < maxPieces; pieces++ {
			start := skip(line, i, isSpace)
			spaced := start > i
			i = pieceEnd(line, start)
			if name := gluedName(line[start:i]); name > 0 {
				w.literal(spaced, line[start:start+name])
				w.variable(false)
			} else if end := valueEnd(line, start, i, w.endsInVariable()); end > start {
				w.variable(spaced)
				i = end
			} else {
				w.literal(spaced, line[start:i])
			}
		}
		if i < len(line) || rest != "" {
			w.variable(true)
		}
		if rest != "" {
			if origin := originOf(whole); origin != "" {
				w.add(true, originStart+origin+originEnd)
			}
		}
		return w.out, nil
	}, nil
}

var punctuation = func() (set [256]bool) {
	for _, c := range []byte(`=:,;()[]{}"'|<>`) {
		set[c] = true
	}
	return set
}()

func inPiece(c byte) bool { return !punctuation[c] && !isSpace(c) }

// pieceEnd returns the end of the word, punctuation mark or variable at start.
func pieceEnd(s string, start int) int {
	if s[start] == '<' && strings.HasPrefix(s[start:], Variable) {
		return start + len(Variable)
	}
	if !isUnspaced(s, start) {
		end := start
		for end < len(s) && inPiece(s[end]) && (s[end] < utf8.RuneSelf || !isUnspaced(s, end)) {
			end++
		}
		return max(end, start+1)
	}
	end := start
	for end < len(s) && isUnspaced(s, end) {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
	return end
}

// isUnspaced reports whether a character begins at i that is written without spaces around
// its words. A run of them is a piece of its own, so that a number beside it is one too.
func isUnspaced(s string, i int) bool {
	if s[i] < 0xE0 {
		return false
	}
	r, _ := utf8.DecodeRuneInString(s[i:])
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) ||
		(r >= 0x3000 && r <= 0x30FF) || (r >= 0xFF00 && r <= 0xFFEF)
}

// templateWriter joins pieces. A list of variables becomes one, so that its
// length does not split a template.
type templateWriter struct{ out []byte }

// endsInVariable looks past the colons that join the parts of an address.
func (w *templateWriter) endsInVariable() bool {
	return bytes.HasSuffix(bytes.TrimRight(w.out, ":"), []byte(Variable))
}

func (w *templateWriter) variable(spaced bool) {
	end := len(w.out)
	for end > 0 && len(w.out)-end < 3 && strings.IndexByte(" :,;|-", w.out[end-1]) >= 0 {
		end--
	}
	if bytes.HasSuffix(w.out[:end], []byte(Variable)) {
		w.out = w.out[:end]
		return
	}
	w.add(spaced, Variable)
}

func (w *templateWriter) literal(spaced bool, piece string) {
	w.add(spaced, piece)
	if piece == "]" && bytes.HasSuffix(w.out, []byte(Variable+"["+Variable+"]")) {
		w.out = w.out[:len(w.out)-len("["+Variable+"]")] // a range or an index of a value
	}
	if piece != ")" {
		return
	}
	// An aside such as (1.2 KB) or a host's name is often printed for some values only.
	for _, aside := range [...]string{" (" + Variable + ")", " ()"} {
		if before, ok := bytes.CutSuffix(w.out, []byte(aside)); ok && endsInAmount(before) {
			w.out = before
		}
	}
}

// endsInAmount reports whether a template ends in a variable and at most one word.
func endsInAmount(template []byte) bool {
	if space := bytes.LastIndexByte(template, ' '); space > 0 && bytes.HasSuffix(template[:space], []byte(Variable)) {
		return skip(template, space+1, isLetter) == len(template) || bytes.HasSuffix(template, []byte(Variable))
	}
	return bytes.HasSuffix(template, []byte(Variable))
}

func (w *templateWriter) add(spaced bool, piece string) {
	if spaced && len(w.out) > 0 {
		w.out = append(w.out, ' ')
	}
	w.out = append(w.out, piece...)
}
