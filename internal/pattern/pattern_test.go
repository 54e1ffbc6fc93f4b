package pattern

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pplproxy/internal/regex"
	"pplproxy/internal/sample"
)

type counts map[string]int64

func (c counts) Each(visit func(string, int64) error) error {
	for _, sequence := range slices.Sorted(maps.Keys(c)) {
		if err := visit(sequence, c[sequence]); err != nil {
			return err
		}
	}
	return nil
}

func (counts) Reserve(int64) error { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func maskWith(method, expression string) func(string) string {
	mask := must(methods[method].NewMasker(expression, 0))
	return func(line string) string { return string(must(mask(line))) }
}

func countSequences(method string, lines []string) counts {
	mask, corpus := maskWith(method, ""), counts{}
	for _, line := range lines {
		corpus[mask(line)]++
	}
	return corpus
}

func patternsOf(method string, tuning Tuning, lines []string) counts {
	corpus, found := countSequences(method, lines), counts{}
	model := must(Learn(methods[method], corpus, tuning))
	for sequence, count := range corpus {
		found[model.Pattern(sequence)] += count
	}
	return found
}

func replaceAll(expression, with string) func(string) string {
	replacer := must(must(regex.Compile(expression)).Replacer(with))
	return func(line string) string { return must(replacer.ReplaceAll(line)) }
}

func TestBrainScannersEqualTheExpressions(t *testing.T) {
	const hex = `\p{XDigit}`
	steps := []func(string) string{
		replaceAll(`/?\d+\.\d+\.\d+\.\d+(:\d+)?:?`, "<*IP*>"),
		replaceAll(`\d{4}-\d\d-\d\d[T ]?\d\d:\d\d:\d\d(\.\d{3})?(Z|[+-]\d\d:?\d\d)?`, "<*DATETIME*>"),
		replaceAll(`(?<!\w)`+hex+`{8}(-`+hex+`{4}){3}-`+hex+`{12}(?!\w)`, "<*UUID*>"),
		replaceAll(`0[xX]`+hex+`+|\p{Alpha}+\d+|[+-]?\d{4,}(\.\d*)?|\.\d+`, Variable),
		replaceAll(`(?<=[^\p{Alnum} ])-?\+?\d+(?=\P{Alnum})`, Variable),
		replaceAll(`[\s,+]+`, " "),
		func(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) },
	}
	mask := maskWith(Brain, "")
	for _, line := range sample.AwkwardLines(1, 5000) {
		want := line
		for _, step := range steps {
			want = step(want)
		}
		if got := mask(line); got != want {
			t.Fatalf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestClassesEqualTheirExpressions(t *testing.T) {
	for expression, isClass := range map[string]bool{
		defaultExpression: true, `\d`: true, `\w+`: true, `[\s\-.]+`: true, `[0-9a-f]`: true,
		`[^a]`: false, `[a-z&&[^c]]`: false, `\d*`: false, `\d+?`: false, `[é]`: false, `\D`: false,
	} {
		if _, ok := ClassOf(expression); ok != isClass {
			t.Errorf("%s is a class: %t", expression, ok)
		}
		mask, want := maskWith(Simple, expression), replaceAll(expression, Variable)
		for _, line := range sample.AwkwardLines(2, 300) {
			if line != "" && mask(line) != want(line) {
				t.Fatalf("%s on %q gives %q, want %q", expression, line, mask(line), want(line))
			}
		}
	}
}

func TestBrainLabelIsTheClosestOfAllPatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	lines := make([]string, 600)
	for i := range lines {
		words := make([]string, 3+r.IntN(2))
		for j := range words {
			words[j] = string(rune('a' + int(r.ExpFloat64()*2)%8))
		}
		lines[i] = strings.Join(words, " ")
	}
	corpus, patterns := countSequences(Brain, lines), patternsOf(Brain, DefaultTuning(), lines)
	model, foreign := must(Learn(brain{}, corpus, DefaultTuning())), 0
	for sequence := range corpus {
		tokens, want, best := strings.Fields(sequence), "", -1
		for _, text := range slices.Sorted(maps.Keys(patterns)) {
			if c := (candidate{tokens: strings.Fields(text)}); len(c.tokens) == len(tokens) {
				if shared := c.shared(tokens); shared > best || (shared == best && patterns[text] > patterns[want]) {
					want, best = text, shared
				}
			}
		}
		if got := must(model.Label(sequence)); got != want {
			t.Fatalf("%q is labelled %q, want %q", sequence, got, want)
		}
		if want != model.Pattern(sequence) {
			foreign++
		}
	}
	if foreign == 0 {
		t.Error("no line got another pattern than its own, so the search was not tested")
	}
}

func TestTemplateValues(t *testing.T) {
	for _, c := range []struct{ pattern, line, numbered, values string }{
		{"from <*IP*> took <*>", "from 1.2.3.4 took 5 s", "from <token1> took <token2>", "[1.2.3.4 5 s]"},
		{"<*>=<*>;", "a=b", "<token1>=<token2>;", "[a]"},
		{"a <*>", "b c", "a <token1>", "[]"},
		{"<*>-<*><*>", "1-23", "<token1>-<token2><token3>", "[1]"},
		{"no <*end", "no <*end", "no <*end", "[]"},
	} {
		template := ParseTemplate(c.pattern)
		if numbered, values := template.Numbered(), fmt.Sprint(template.Values(c.line)); numbered != c.numbered || values != c.values {
			t.Errorf("%q on %q gives %q and %s", c.pattern, c.line, numbered, values)
		}
	}
}

func TestAnyLineHasAPattern(t *testing.T) {
	lines := append(sample.AwkwardLines(4, 3000), strings.Repeat("1.", 1<<19), strings.Repeat("a@", 1<<19), strings.Repeat("<1 ", 1<<18))
	for _, method := range Names() {
		var total int64
		for _, count := range patternsOf(method, DefaultTuning(), lines) {
			total += count
		}
		if total != int64(len(lines)) {
			t.Errorf("%s counts %d of %d lines", method, total, len(lines))
		}
	}
}
