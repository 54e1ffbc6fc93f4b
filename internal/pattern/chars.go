package pattern

// Character classes are ASCII, as in Java's regular expressions.

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isHex(c byte) bool    { return isDigit(c) || (c|0x20)-'a' < 6 }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isWord(c byte) bool   { return isAlnum(c) || c == '_' }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

type text interface{ string | []byte }

// at returns s[i], or 0 outside s.
func at[T text](s T, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skip returns the end of the run of in that starts at i.
func skip[T text](s T, i int, in func(byte) bool) int {
	for i < len(s) && in(s[i]) {
		i++
	}
	return i
}

// fits reports whether shape stands at i. In it, d is a digit and h a hex digit.
func fits[T text](s T, i int, shape string) bool {
	if i < 0 || i+len(shape) > len(s) {
		return false
	}
	for j := range len(shape) {
		c, want := s[i+j], shape[j]
		if (want == 'd' && !isDigit(c)) || (want == 'h' && !isHex(c)) || (want != 'd' && want != 'h' && c != want) {
			return false
		}
	}
	return true
}
