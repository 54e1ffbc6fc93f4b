package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Need returns what a text must hold for the pattern to match some part of it.
func (p *Pattern) Need() Need { return p.NeedWith(0) }

// NeedWith is Need for the matches in which a group takes part and, if any texts are given, is one of them.
func (p *Pattern) NeedWith(group int, texts ...string) Need {
	t, _ := translate(p.source) // Compile has accepted it
	tree, err := syntax.Parse(t.linear.String(), syntax.Perl)
	if err != nil {
		return Need{}
	}
	var alternatives []Need
	if captured := groupIn(tree, group); captured != nil {
		for _, text := range texts {
			if !strings.ContainsFunc(text, func(r rune) bool { return !mayConsume(captured, r) }) {
				alternatives = append(alternatives, needOf(tree, capture{group: group, text: &text}))
			}
		}
	}
	switch len(alternatives) {
	case 0:
		return needOf(tree, capture{group: group})
	case 1:
		return alternatives[0]
	}
	var either NeedBuilder
	either.Either(alternatives)
	return either.Need()
}

// capture is what is known of a match: that a group took part, unless it is 0, and perhaps its text.
type capture struct {
	group int
	text  *string
}

func needOf(re *syntax.Regexp, known capture) Need {
	var b NeedBuilder
	b.follow(re, known)
	return b.Need()
}

// follow adds what any match of re consists of. Whatever takes no text leaves its neighbours side by side.
func (b *NeedBuilder) follow(re *syntax.Regexp, known capture) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			b.OneOf(spellings(r, re.Flags)...)
		}
	case syntax.OpCharClass:
		b.OneOf(fewMembers(re.Rune)...)
	case syntax.OpCapture:
		if re.Cap != known.group || known.text == nil {
			b.follow(re.Sub[0], known)
			return
		}
		for _, r := range *known.text {
			b.OneOf(r)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			b.follow(sub, known)
		}
	case syntax.OpAlternate:
		b.followBranches(re.Sub, known)
	case syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		b.followLoop(re, known)
	default:
		b.Skip()
	}
}

func (b *NeedBuilder) followBranches(branches []*syntax.Regexp, known capture) {
	if at := slices.IndexFunc(branches, func(re *syntax.Regexp) bool { return groupIn(re, known.group) != nil }); at >= 0 {
		// In a loop, other turns may take other branches. followLoop keeps them apart.
		b.follow(branches[at], known)
		return
	}
	alternatives := make([]Need, len(branches))
	for i, branch := range branches {
		alternatives[i] = needOf(branch, capture{})
	}
	b.Either(alternatives)
}

func (b *NeedBuilder) followLoop(re *syntax.Regexp, known capture) {
	body := re.Sub[0]
	counted := re.Op == syntax.OpRepeat
	switch {
	case counted && re.Max == 0: // as a look-around is written
	case re.Op != syntax.OpPlus && (!counted || re.Min == 0) && groupIn(body, known.group) == nil:
		b.Skip()
	case re.Op == syntax.OpQuest || (counted && re.Max == 1):
		b.follow(body, known)
	case len(body.Sub) == 0: // the first turn touches what is before, and the last what is after
		b.follow(body, known)
		b.Skip()
		b.follow(body, known)
	default:
		b.Skip()
		b.follow(body, known)
		b.Skip()
	}
}

func groupIn(re *syntax.Regexp, group int) *syntax.Regexp {
	if group == 0 {
		return nil
	}
	if re.Op == syntax.OpCapture && re.Cap == group {
		return re
	}
	for _, sub := range re.Sub {
		if found := groupIn(sub, group); found != nil {
			return found
		}
	}
	return nil
}

// mayConsume is false if no match of re holds r.
func mayConsume(re *syntax.Regexp, r rune) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	case syntax.OpLiteral:
		return slices.ContainsFunc(re.Rune, func(own rune) bool { return slices.Contains(spellings(own, re.Flags), r) })
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if r >= bounds[0] && r <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return mayConsume(sub, r) })
}

// spellings lists what a character of a literal matches.
func spellings(r rune, flags syntax.Flags) []rune {
	all := []rune{r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}

// fewMembers lists a class that is small enough to be the cases of one letter, and is otherwise empty.
func fewMembers(ranges []rune) (members []rune) {
	const mostCases = 4
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			if members = append(members, r); len(members) > mostCases {
				return nil
			}
		}
	}
	return members
}
