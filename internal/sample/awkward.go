package sample

import (
	"math/rand/v2"
	"strings"
)

// fragments sit on the edges of what log maskers recognise.
var fragments = []string{
	"1", "0", "42", "123", "1234", "98765", "0x", "0X1f", "x", "ab", "Z", "T", "ff", "_", "é", "日本", "😀", "\u00a0", "\x01",
	".", ".", ":", "-", "-", "+", ",", "/", " ", " ", "  ", "\t", "\n", "(", ")", "=", `"`, `\`, "<*>", "<*", ">", "@", "://",
	"10.0.0.7", "1.2.3", ":8080", "2025-03-01", "12:30:45", "2025-03-01T12:30:45", "2025-03-01 12:30:45", ".123", "+02:00", "-0700",
	"123e4567-e89b-12d3-a456-426614174000", "abcdefab-cdef-abcd-efab-cdefabcdefab", "Mar", "KB",
}

// AwkwardLines returns seeded lines made to find differences between maskers.
func AwkwardLines(seed uint64, count int) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	lines := make([]string, count)
	for i := range lines {
		var b strings.Builder
		for range r.IntN(10) {
			b.WriteString(pick(r, fragments))
		}
		lines[i] = b.String()
	}
	return lines
}
