package translate

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/regex"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindRex) }

func bindRex(b *binder, r *syntax.Rex) {
	source := b.named(r.Field)
	text, pattern := b.convert(source.column, value.String), plan.Constant(r.Pattern.Value)
	if r.Sed {
		b.appendField(source.name, b.sed(r.Pattern, text))
		return
	}
	limit := b.Env.Settings.RexMaxMatch
	if limit > 0 && r.MaxMatch > limit {
		b.fail(diag.At(r.Span, diag.Semantic, "Rex command max_match value (%d) exceeds the configured limit (%d).", r.MaxMatch, limit).
			Hint("use a smaller max_match, or raise plugins.ppl.rex.max_match.limit"))
	}
	groups := b.namedGroups(r.Pattern)
	if len(groups) == 0 {
		b.failAt(r.Pattern, diag.Semantic, "Rex pattern must contain at least one named capture group")
	}
	for _, group := range groups {
		if most := cmp.Or(r.MaxMatch, limit); most == 1 {
			b.appendField(group.name, b.call(r.Pattern, "$rex", text, pattern, group.number))
		} else {
			b.appendField(group.name, b.call(r.Pattern, "$rex_all", text, pattern, group.number, intConstant(most)))
		}
	}
	if r.OffsetField.Text != "" {
		b.appendField(r.OffsetField.Text, b.call(r.Pattern, "$rex_offsets", text, pattern))
	}
}

type namedGroup struct {
	name   string
	number plan.Expr
}

func (b *binder) namedGroups(pattern *syntax.Literal) []namedGroup {
	compiled, err := regex.Compile(pattern.Value.Text())
	if err != nil {
		b.failNear(pattern, err)
		return nil
	}
	var groups []namedGroup
	for _, name := range compiled.GroupNames() {
		groups = append(groups, namedGroup{name, intConstant(compiled.GroupIndex(name))})
	}
	return groups
}

var (
	sedCommand = regexp.MustCompile(`^(?s)([sy])/((?:[^/\\]|\\.)+)/((?:[^/\\]|\\.)*)/(.*)$`)
	sedFlags   = regexp.MustCompile(`^[gi]*([1-9]\d{0,8})?[gi]*$`)
)

func (b *binder) sed(at *syntax.Literal, text plan.Expr) plan.Expr {
	parts := sedCommand.FindStringSubmatch(at.Value.Text())
	if parts == nil || !sedFlags.MatchString(parts[4]) || (parts[1] == "y" && parts[4] != "") {
		b.failAt(at, diag.Semantic, "a sed expression is s/pattern/replacement/ with g, i or a number after it, or y/from/to/")
		return text
	}
	from, to, flags := parts[2], parts[3], parts[4]
	if parts[1] == "y" {
		unescape := strings.NewReplacer(`\/`, "/", `\\`, `\`).Replace
		return b.call(at, "$transliterate", text, textConstant(unescape(from)), textConstant(unescape(to)))
	}
	// As in the plugin, no flag at all replaces every match.
	nth, _ := strconv.Atoi(strings.Trim(flags, "gi"))
	if strings.Contains(flags, "i") {
		from = "(?i)" + from
		if nth == 0 && !strings.Contains(flags, "g") {
			nth = 1
		}
	}
	return b.call(at, "$substitute", text, textConstant(from), textConstant(regex.DollarGroups(to)), intConstant(nth))
}
