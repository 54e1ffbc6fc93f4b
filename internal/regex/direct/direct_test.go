package direct

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomPattern(r *rand.Rand, depth int) string {
	var b strings.Builder
	for range 1 + r.IntN(3) {
		switch kind := r.IntN(10); {
		case kind == 0:
			b.WriteString(pick(r, `^`, `$`, `\b`, `\B`, `(?m:^)`, `(?m:$)`, `(?:)`))
			continue
		case kind < 4 && depth > 0:
			b.WriteString(pick(r, "(", "(", "(?:", "(?i:") + randomPattern(r, depth-1))
			for r.IntN(3) == 0 {
				b.WriteString("|" + pick(r, "", randomPattern(r, depth-1), randomPattern(r, depth-1)))
			}
			b.WriteString(")")
		default:
			b.WriteString(pick(r, "a", "b", "ab", "k", "é", "語", " ", "1", ".",
				`(?s:.)`, `\w`, `\d`, `\S`, `[^a]`, `[aé]`, `\pL`, `\x{FFFD}`, `[a\x{FFFD}]`))
		}
		if r.IntN(2) == 0 {
			b.WriteString(pick(r, "*", "+", "?", "{2}", "{1,2}", "{0,2}", "{2,}", "{0}", "{1}") + pick(r, "", "", "?"))
		}
	}
	return b.String()
}

func compiled(t *testing.T, pattern string) *Program {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		t.Fatal(err)
	}
	return Compile(tree)
}

func TestFindsWhatRegexpFinds(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 6000 {
		pattern := randomPattern(r, 2)
		program, reference := compiled(t, pattern), regexp.MustCompile(pattern)
		for i := 0; i < 25 && program != nil; i++ {
			var text string
			for range r.IntN(10) {
				text += pick(r, "a", "a", "b", "ab", "A", "K", "\u212a", "é", "É", "語", " ", "1", "\n", "\xff", "\xe8\xaa", "\x9e")
			}
			got, known := program.Find(nil, text)
			if want := reference.FindStringSubmatchIndex(text); known && !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", pattern, text, got, want)
			}
			limit := r.IntN(5) - 1
			all, known := program.FindAll(nil, text, limit)
			if want := reference.FindAllStringSubmatchIndex(text, limit); known && !slices.Equal(all, slices.Concat(want...)) {
				t.Fatalf("%d of %q in %q: got %v, want %v", limit, pattern, text, all, want)
			}
			matches += min(len(got), 1)
		}
	}
	if matches < 20_000 {
		t.Errorf("only %d matches were compared", matches)
	}
}

func TestGivesUpRatherThanTakeLong(t *testing.T) {
	for _, pattern := range []string{`(a+)+b`, `(a|aa)*b`, `a.*a.*a.*b`, `a.*?a.*?b`, `(?:aa?)*$x`} {
		if _, known := compiled(t, pattern).Find(nil, strings.Repeat("a", 100_000)); known {
			t.Errorf("%s has gone on to the end", pattern)
		}
	}
}
