package regex

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pplproxy/internal/diag"
)

func mustCompile(t *testing.T, source string) *Pattern {
	t.Helper()
	p, err := Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Each case runs as written and behind an empty look-ahead, which forces the other engine.
func TestMatchesAreJavas(t *testing.T) {
	for _, c := range []struct{ pattern, text, marked string }{
		{`\w+`, "né_1", "<n>é<_1>"},
		{`(?U)\w+`, "né_1", "<né_1>"},
		{`\d\s`, "1\v٣ ", "<1\v>٣ "},
		{`[a-z&&[^aeiou]]+`, "street", "<str>ee<t>"},
		{`[^a[0-9]]`, "a1b", "a1<b>"},
		{`[]a-]+`, "x]-a", "x<]-a>"},
		{`[\w-.]+`, "a-b.c d", "<a-b.c> <d>"},
		{`\p{Alpha}+\p{Punct}`, "éab$", "é<ab$>"},
		{`\p{IsGreek}\P{L}\pL`, "α1é", "<α1é>"},
		{`\h`, "a\u00a0\n", "a<\u00a0>\n"},
		{`\Qa.b\E+`, "a.bb axb", "<a.bb> axb"},
		{`a++a`, "aaa", "aaa"},
		{`a$`, "a\na\r\n", "a\n<a>\r\n"},
		{`a$`, "a\na", "a\n<a>"},
		{`(?m)^a$`, "a\ra\nab", "<a>\r<a>\nab"},
		{`(?m)^`, "a\n", "<>a\n"},
		{`.+`, "a\rb", "<a>\r<b>"},
		{`(?s).+`, "a\rb", "<a\rb>"},
		{`(?i)é|k`, "ÉK\u212a", "É<K>\u212a"},
		{`(?iu)é`, "É", "<É>"},
		{`(?i:a)a`, "AA Aa", "AA <Aa>"},
		{`(?i)[^a]`, "Ab", "A<b>"},
		{"(?x) a b # note\n c", "abc", "<abc>"},
		{`a*`, "baac", "<>b<aa><>c<>"},
		{`\bis\b`, "this is", "this <is>"},
		{`(?<=é)\d`, "é1 2", "é<1> 2"},
		{`(?<q>['"])(x)\k<q>\2`, `'x'x 'x"x`, `<'x'x> 'x"x`},
		{`\x41\u0042\0103\ud83d\ude00\R`, "ABC😀\r\n", "<ABC😀\r\n>"},
		{`a{1001}|b`, "ab", "a<b>"},
	} {
		for _, source := range []string{c.pattern, "(?=)" + c.pattern} {
			replacer, err := mustCompile(t, source).Replacer("<$0>")
			if err != nil {
				t.Fatal(err)
			}
			if got, err := replacer.ReplaceAll(c.text); got != c.marked || err != nil {
				t.Errorf("%s on %q: got %q, %v; want %q", source, c.text, got, err, c.marked)
			}
		}
	}
}

func TestGroupsAreNumberedFromTheLeft(t *testing.T) {
	for source, linear := range map[string]bool{`(?<a>é)(x)?(b|bc)`: true, `(?<a>é)(x)?+(b|bc)`: false} {
		p := mustCompile(t, source)
		m, err := p.FindWhole("ébc")
		if m == nil || p.Linear() != linear || p.GroupIndex("a") != 1 || len(p.GroupNames()) != 1 {
			t.Fatalf("%s: match %v, %v, linear %v, names %v", source, m, err, p.Linear(), p.GroupNames())
		}
		_, tookPart := m.Group(2)
		if start, end := m.Span(3); tookPart || start != 2 || end != 4 {
			t.Errorf("%s: offsets %v", source, m.offsets)
		}
		whole, _ := p.Matches("ébcd")
		if part, _ := p.Contains("ébcd"); whole || !part {
			t.Errorf("%s: whole %v, part %v", source, whole, part)
		}
	}
}

func TestReplacements(t *testing.T) {
	p := mustCompile(t, `(?<key>\w)=(\d)`)
	for replacement, want := range map[string]string{
		`$2${key}`: "a=1 2b", `$20`: "a=1 20", `\$\\`: `a=1 $\`, DollarGroups(`\2\\1`): `a=1 2\1`,
		`$3`: "error", `${other}`: "error", `$`: "error", `\`: "error",
	} {
		got := "error"
		if replacer, err := p.Replacer(replacement); err == nil {
			got, _ = replacer.ReplaceNth("a=1 b=2", 2)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", replacement, got, want)
		}
	}
}

func TestInvalidPatterns(t *testing.T) {
	for _, source := range []string{
		`(`, `)`, `[a`, `*a`, `a**`, `a{`, `a{2,1}`, `[z-a]`, `\y`, `\`, `\p{Nope}`, `(?<a-b>x)`, `(?<a>x)(?<a>y)`,
		`(?P<1>x)`, `\k<a>`, `\xZ`, `[a-\d]`, strings.Repeat("(", 5000),
	} {
		if _, err := Compile(source); !hasCode(err, diag.Semantic) {
			t.Errorf("%.20s: got %v", source, err)
		}
	}
}

func hasCode(err error, code diag.Code) bool {
	fault, ok := errors.AsType[*diag.Error](err)
	return ok && fault.Code == code
}

func TestNothingRunsAway(t *testing.T) {
	backtracking, err := TimeLimit(20 * time.Millisecond).Compile(`^(a|aa)+\1$`)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Repeat("a", 200) + "!"
	if found, err := mustCompile(t, `^(a|aa)+$`).Contains(text); found || err != nil {
		t.Errorf("linear: got %v, %v", found, err)
	}
	if _, err := backtracking.Contains(text); !hasCode(err, diag.LimitExceeded) {
		t.Errorf("backtracking: got %v", err)
	}
	replacer, _ := mustCompile(t, "a").Replacer(strings.Repeat("b", 100_000))
	if _, err := replacer.ReplaceAll(text); !hasCode(err, diag.LimitExceeded) {
		t.Errorf("huge result: got %v", err)
	}
}
