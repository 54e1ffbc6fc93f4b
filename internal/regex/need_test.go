package regex

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func described(n Need) string {
	var parts []string
	for _, literal := range n.Literals {
		if literal.AnyCase {
			parts = append(parts, fmt.Sprintf("~%q", strings.ToLower(literal.Text)))
		} else {
			parts = append(parts, fmt.Sprintf("%q", literal.Text))
		}
	}
	for _, choice := range n.Choices {
		var alternatives []string
		for _, alternative := range choice {
			alternatives = append(alternatives, described(alternative))
		}
		parts = append(parts, "("+strings.Join(alternatives, " | ")+")")
	}
	return strings.Join(parts, " ")
}

func TestNeeds(t *testing.T) {
	for _, c := range []struct {
		pattern string
		group   int
		texts   []string
		want    string
	}{
		{pattern: `took (\d+)ms`, want: `"took " "ms"`},
		{pattern: `(?i)disk full`, want: `~"disk full"`},
		{pattern: `(?iu)disk`, want: `~"di"`},
		{pattern: `colou?r`, want: `"colo" "r"`},
		{pattern: `a +b`, want: `"a " " b"`},
		{pattern: `refused|lost`, want: `("refused" | "lost")`},
		{pattern: `refused|\d`, want: ``},
		{pattern: `(?<!un)able(?= to)`, want: `"able"`},
		{pattern: `(a)x\1y`, want: `"ax" "y"`},
		{pattern: `(?>ab)c++d`, want: `"abc" "cd"`},
		{pattern: `code=(\d+)|none`, group: 1, want: `"code="`},
		{pattern: `x(?: id=(\w+))?;`, group: 1, want: `"x id=" ";"`},
		{pattern: `code=(\d+) `, group: 1, texts: []string{"504", `"504"`}, want: `"code=504 "`},
		{pattern: `<(\S+)>`, group: 1, texts: []string{"a", "b"}, want: `("<a>" | "<b>")`},
		{pattern: `<(?:(\w),)*>`, group: 1, texts: []string{"a"}, want: `"<" "a," ">"`},
	} {
		pattern, err := Compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := described(pattern.NeedWith(c.group, c.texts...)); got != c.want {
			t.Errorf("%s needs %s, not %s", c.pattern, c.want, got)
		}
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var pattern strings.Builder
	for range 1 + r.IntN(4) {
		switch {
		case depth > 0 && r.IntN(3) == 0:
			pattern.WriteString(pick("(", "(", "(?:", "(?i:", "(?iu:", "(?=", "(?!", "(?>") + randomPattern(r, depth-1) + ")")
		default:
			pattern.WriteString(pick("a", "a", "b", "k", "K", "é", " ", "ab", ".", "[ab]", "[aA]", `\b`, `\w`, `\x{fffd}`))
		}
		pattern.WriteString(pick("", "", "", "", "", "?", "*", "+", "{2}", "{0,1}", "{0}", "++", "+?"))
		pattern.WriteString(pick("", "", "", "", "", "", "", "|"))
	}
	return pattern.String()
}

// The matcher without its check of the need is the reference.
func TestNoMatchIsRuledOut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	alphabet := []string{"a", "a", "b", "A", "k", "K", "\u212a", "é", "É", " ", "\xff"}
	matched, ruledOut := 0, 0
	for range 1500 {
		pattern, err := Compile(randomPattern(r, 2))
		if err != nil {
			continue
		}
		pattern.anywhere().need = Need{}
		need := pattern.Need()
		for range 12 {
			var built strings.Builder
			for range r.IntN(9) {
				built.WriteString(alphabet[r.IntN(len(alphabet))])
			}
			text := built.String()
			match, _ := pattern.Find(text)
			if match == nil {
				if need.RulesOut(text) {
					ruledOut++
				}
				continue
			}
			matched++
			needs := []Need{need, need.Strongest()}
			for group := 1; group <= pattern.GroupCount(); group++ {
				if captured, ok := match.Group(group); ok {
					needs = append(needs, pattern.NeedWith(group), pattern.NeedWith(group, captured))
				}
			}
			for _, n := range needs {
				if n.RulesOut(text) {
					t.Fatalf("%s matches %q, which lacks %s", pattern.source, text, described(n))
				}
			}
		}
	}
	if matched < 1000 || ruledOut < 1000 {
		t.Errorf("only %d texts matched, and %d were ruled out", matched, ruledOut)
	}
}
