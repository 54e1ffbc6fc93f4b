package regex

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSearchInAnyCaseAtEveryPlace(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := func(count int) string {
		text := make([]byte, count)
		for i := range text {
			text[i] = "abAB"[r.IntN(4)]
		}
		return string(text)
	}
	for range 20_000 {
		text, wanted := letters(r.IntN(40)), letters(1+r.IntN(7))
		if want := strings.Contains(strings.ToLower(text), strings.ToLower(wanted)); mayHoldInAnyCase(text, wanted) != want {
			t.Fatalf("%q in %q: want %t", wanted, text, want)
		}
	}
}
