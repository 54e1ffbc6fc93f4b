package pattern

import (
	"bytes"

	"pplproxy/internal/regex"
)

// Brain's masks are five regular expressions applied in turn, here as scanners:
// two need lookarounds, and these are many times faster. painless/ has their twins.

// NewMasker implements Method. A sequence is tokens joined by single spaces.
func (brain) NewMasker(string, regex.TimeLimit) (Masker, error) {
	var a, b []byte
	return func(line string) ([]byte, error) {
		a = append(a[:0], line...)
		b = maskAddresses(b[:0], a)
		if bytes.IndexByte(b, '-') >= 0 {
			a = maskDatetimes(a[:0], b)
			b = maskUUIDs(b[:0], a)
		}
		a = maskIdentifiers(a[:0], b)
		b = maskEnclosedNumbers(b[:0], a)
		a = joinTokens(a[:0], b)
		return a, nil
	}, nil
}

func replaced(out, before []byte, mask string) []byte { return append(append(out, before...), mask...) }

func maskAddresses(out, s []byte) []byte {
	copied := 0
	for i := 0; i < len(s); i++ {
		if !isDigit(s[i]) {
			continue
		}
		start := i
		i = skip(s, i, isDigit)
		end, runs := i, 1
		for ; runs < 4 && at(s, end) == '.' && isDigit(at(s, end+1)); runs++ {
			end = skip(s, end+1, isDigit)
		}
		if runs < 4 {
			continue
		}
		if fits(s, end, ":d") {
			end = skip(s, end+1, isDigit)
		}
		if at(s, end) == ':' {
			end++
		}
		if at(s, start-1) == '/' {
			start--
		}
		out, copied, i = replaced(out, s[copied:start], "<*IP*>"), end, end-1
	}
	return append(out, s[copied:]...)
}

func maskDatetimes(out, s []byte) []byte {
	copied := 0
	for dash := 4; dash < len(s); dash++ {
		start := dash - 4
		if s[dash] != '-' || start < copied || !fits(s, start, "dddd-dd-dd") {
			continue
		}
		end := start + len("dddd-dd-dd")
		if c := at(s, end); c == 'T' || c == ' ' {
			end++
		}
		if !fits(s, end, "dd:dd:dd") {
			continue
		}
		end = after(s, end+len("dd:dd:dd"), ".ddd")
		end = after(s, end, "Z", "+dd:dd", "-dd:dd", "+dddd", "-dddd")
		out, copied = replaced(out, s[copied:start], "<*DATETIME*>"), end
	}
	return append(out, s[copied:]...)
}

// after skips the first of the shapes that stands at i, if any.
func after(s []byte, i int, shapes ...string) int {
	for _, shape := range shapes {
		if fits(s, i, shape) {
			return i + len(shape)
		}
	}
	return i
}

func maskUUIDs(out, s []byte) []byte {
	const shape = "hhhhhhhh-hhhh-hhhh-hhhh-hhhhhhhhhhhh"
	copied := 0
	for dash := 8; dash < len(s); dash++ {
		start := dash - 8
		if s[dash] == '-' && start >= copied && fits(s, start, shape) && !isWord(at(s, start-1)) && !isWord(at(s, start+len(shape))) {
			out, copied = replaced(out, s[copied:start], "<*UUID*>"), start+len(shape)
		}
	}
	return append(out, s[copied:]...)
}

// maskIdentifiers masks hex numbers, letters that end in digits, numbers of four
// digits or more, and fractions.
func maskIdentifiers(out, s []byte) []byte {
	copied := 0
	for i := 0; i < len(s); {
		start, c := i, s[i]
		switch i++; {
		case isLetter(c):
			if i = skip(s, i, isLetter); !isDigit(at(s, i)) {
				continue
			}
			i = skip(s, i, isDigit)
		case c == '0' && at(s, i)|0x20 == 'x' && isHex(at(s, i+1)):
			i = skip(s, i+1, isHex)
		case (isDigit(c) && fits(s, i, "ddd")) || ((c == '+' || c == '-') && fits(s, i, "dddd")):
			if i = skip(s, i, isDigit); at(s, i) == '.' {
				i = skip(s, i+1, isDigit)
			}
		case c == '.' && isDigit(at(s, i)):
			i = skip(s, i, isDigit)
		default:
			continue
		}
		out, copied = replaced(out, s[copied:start], Variable), i
	}
	return append(out, s[copied:]...)
}

// maskEnclosedNumbers masks numbers that follow punctuation and end before the line does.
func maskEnclosedNumbers(out, s []byte) []byte {
	copied := 0
	for i := 1; i < len(s); i++ {
		if c := s[i]; (!isDigit(c) && c != '-' && c != '+') || isAlnum(s[i-1]) || s[i-1] == ' ' {
			continue
		}
		digits := after(s, after(s, i, "-"), "+")
		if end := skip(s, digits, isDigit); end > digits && end < len(s) && !isLetter(s[end]) {
			out, copied, i = replaced(out, s[copied:i], Variable), end, end
		}
	}
	return append(out, s[copied:]...)
}

func separatesTokens(c byte) bool { return isSpace(c) || c == ',' || c == '+' }

func joinTokens(out, s []byte) []byte {
	trimmed := func(c byte) bool { return c <= ' ' || separatesTokens(c) }
	for s = s[skip(s, 0, trimmed):]; len(s) > 0 && trimmed(s[len(s)-1]); {
		s = s[:len(s)-1]
	}
	for i, c := range s {
		if !separatesTokens(c) {
			out = append(out, c)
		} else if !separatesTokens(s[i-1]) {
			out = append(out, ' ')
		}
	}
	return out
}
