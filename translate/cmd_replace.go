package translate

import (
	"fmt"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/regex"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

func init() { register(bindReplace) }

func bindReplace(b *binder, r *syntax.Replace) {
	done := map[string]bool{}
	for _, ref := range r.Fields {
		target := b.named(ref)
		if done[target.name] {
			b.failAt(ref, diag.Semantic, "Duplicate fields [%s] in Replace command", ref.Name)
		}
		done[target.name] = true
		text := b.convert(target.column, value.String)
		for _, pair := range r.Pairs {
			pattern, replacement := b.replacementAsRegex(pair)
			text = b.call(pair.Old, "$substitute", text, textConstant(pattern), textConstant(replacement), intConstant(0))
		}
		b.update(target, text)
	}
}

var quoteReplacement = strings.NewReplacer(`\`, `\\`, `$`, `\$`).Replace

// replacementAsRegex takes text without a star literally, anywhere in the value. With
// one, even escaped, it is a pattern for the whole value.
func (b *binder) replacementAsRegex(pair syntax.Replacement) (pattern, replacement string) {
	old, with := pair.Old.Value.Text(), pair.New.Value.Text()
	if old == "" {
		b.failAt(pair.Old, diag.Semantic, "the text to replace is empty")
	}
	if !strings.Contains(old, "*") {
		return regex.Quote(old), quoteReplacement(with)
	}
	from, to := splitAtStars(old, regex.Quote), splitAtStars(with, quoteReplacement)
	if len(to) != 1 && len(to) != len(from) {
		b.failAt(pair.New, diag.Semantic, "Wildcard count mismatch: the pattern has %d and the replacement %d; it must have as many or none",
			len(from)-1, len(to)-1)
	}
	var groups []string
	for i := range len(from) - 1 {
		from[i] += fmt.Sprintf("(?<w%d>.*?)", i)
		groups = append(groups, fmt.Sprintf("${w%d}", i))
	}
	return `(?s)\A` + strings.Join(from, "") + `\z`, value.FillWildcards(to, groups[:min(len(groups), len(to)-1)])
}

// splitAtStars returns the text around the stars that no backslash escapes, quoted.
func splitAtStars(text string, quote func(string) string) []string {
	var parts []string
	var part strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '*':
			parts = append(parts, quote(part.String()))
			part.Reset()
			continue
		case strings.HasPrefix(text[i:], `\*`) || strings.HasPrefix(text[i:], `\\`):
			i++
		}
		part.WriteByte(text[i])
	}
	return append(parts, quote(part.String()))
}
