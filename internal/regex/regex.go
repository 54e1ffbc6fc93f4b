// Package regex runs regular expressions in Java's syntax, as PPL users write
// them. A pattern runs in linear time wherever Go's engine gives Java's answer,
// and otherwise by backtracking under a time limit.
//
// A Pattern may be shared by goroutines. Offsets are in bytes.
package regex

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"pplproxy/internal/diag"
	"pplproxy/internal/regex/direct"
)

// TimeLimit bounds one backtracking match. Zero stands for a second.
type TimeLimit time.Duration

// Pattern is a compiled expression. The only error of its matching methods is a
// diag.LimitExceeded.
type Pattern struct {
	source          string
	names           []string
	anywhere, whole func() *program
}

// Compile reads a pattern in Java's syntax. Its error is a *diag.Error.
func Compile(source string) (*Pattern, error) { return TimeLimit(0).Compile(source) }

// Compile is the package's, for a pattern that matches within this limit.
func (l TimeLimit) Compile(source string) (*Pattern, error) {
	t, err := translate(source)
	if err != nil {
		return nil, err
	}
	anywhere := l.newProgram(source, t, "", "")
	if anywhere.linear == nil {
		if _, err := anywhere.backtracking(); err != nil {
			return nil, err
		}
	}
	return &Pattern{
		source: source, names: t.names,
		anywhere: func() *program { return anywhere },
		whole:    sync.OnceValue(func() *program { return l.newProgram(source, t, `\A(?:`, `)\z`) }),
	}, nil
}

// Quote returns a pattern that matches text literally.
func Quote(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), "&", `\&`) }

// Linear reports whether the pattern needs none of the features that force
// backtracking, such as look-around and back-references.
func (p *Pattern) Linear() bool { return p.anywhere().linear != nil }

// GroupCount counts the capturing groups, without group 0.
func (p *Pattern) GroupCount() int { return len(p.names) - 1 }

// GroupNames lists the names of the named groups, from left to right.
func (p *Pattern) GroupNames() []string {
	return slices.DeleteFunc(slices.Clone(p.names), func(name string) bool { return name == "" })
}

// GroupIndex returns the number of a named group, or -1.
func (p *Pattern) GroupIndex(name string) int {
	if name == "" {
		return -1
	}
	return slices.Index(p.names, name)
}

// Contains reports whether the pattern matches some part of text.
func (p *Pattern) Contains(text string) (bool, error) { return p.anywhere().test(text) }

// Matches reports whether the pattern matches all of text.
func (p *Pattern) Matches(text string) (bool, error) { return p.whole().test(text) }

// Find returns the leftmost match, or nil.
func (p *Pattern) Find(text string) (*Match, error) { return p.anywhere().first(text) }

// FindWhole returns the match that covers all of text, or nil.
func (p *Pattern) FindWhole(text string) (*Match, error) { return p.whole().first(text) }

// FindInto is Find, or FindWhole, for a caller that reuses one Match.
func (p *Pattern) FindInto(m *Match, text string, whole bool) (bool, error) {
	if whole {
		return p.whole().firstInto(m, text)
	}
	return p.anywhere().firstInto(m, text)
}

// FindAll returns up to limit successive matches, or all if limit is negative.
func (p *Pattern) FindAll(text string, limit int) ([]Match, error) {
	return p.anywhere().all(text, limit)
}

// Match is one match. Group 0 is all of it.
type Match struct {
	text    string
	offsets []int
}

// MoveTo has the groups come from an equal text.
func (m *Match) MoveTo(text string) { m.text = text }

// Span returns where a group starts and ends, or -1 twice if it took no part.
func (m *Match) Span(group int) (start, end int) { return m.offsets[2*group], m.offsets[2*group+1] }

// Group returns a group's text, and false if it took no part.
func (m *Match) Group(group int) (string, bool) {
	start, end := m.Span(group)
	if start < 0 {
		return "", false
	}
	return m.text[start:end], true
}

// program is a pattern in both engines.
type program struct {
	source       string
	linear       *regexp.Regexp  // nil if it has no equivalent
	direct       *direct.Program // nil, or a faster way to the answers of linear
	backtracking func() (*regexp2.Regexp, error)
	anchors      anchorUse
	// mayBeEmpty matters because Go skips an empty match right after another match.
	mayBeEmpty bool
	// need is looked for first, which is many times faster than either engine.
	need Need
}

func (l TimeLimit) newProgram(source string, t *translator, before, after string) *program {
	p := &program{source: source, anchors: t.anchors}
	general := before + t.general.String() + after
	p.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) {
		re, err := regexp2.Compile(general)
		if err != nil {
			return nil, invalid(source, "it is beyond what the matcher supports")
		}
		re.MatchTimeout = cmp.Or(time.Duration(l), time.Second)
		return re, nil
	})
	linear := before + t.linear.String() + after
	tree, err := syntax.Parse(linear, syntax.Perl)
	if err != nil {
		return p
	}
	p.need = needOf(tree, capture{}).Strongest()
	if !t.backtracks && !repeatsEmptyGroup(tree) {
		p.linear, _ = regexp.Compile(linear)
		p.direct = direct.Compile(tree)
		p.mayBeEmpty = direct.MayBeEmpty(tree)
	}
	return p
}

// repeatsEmptyGroup finds the likes of (a*)*, whose last turn the engines capture differently.
func repeatsEmptyGroup(re *syntax.Regexp) bool {
	loops := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	return (loops && re.MaxCap() > 0 && direct.MayBeEmpty(re.Sub[0])) || slices.ContainsFunc(re.Sub, repeatsEmptyGroup)
}

// linearOn reports whether Go's anchors mean the same as Java's in this text.
func (p *program) linearOn(text string) bool {
	switch {
	case p.linear == nil:
		return false
	case p.anchors == noLineAnchors:
		return true
	case p.anchors == everyLine && (text == "" || strings.ContainsAny(text, lineEnds[1:])):
		return false
	}
	return len(strings.TrimRight(text, lineEnds)) == len(text)
}

func (p *program) test(text string) (bool, error) {
	if p.need.RulesOut(text) {
		return false, nil
	}
	if p.linearOn(text) {
		var room [16]int
		if offsets, known := p.direct.Find(room[:0], text); known {
			return len(offsets) > 0, nil
		}
		return p.linear.MatchString(text), nil
	}
	re, err := p.backtracking()
	if err != nil {
		return false, err
	}
	found, err := re.MatchString(text)
	return found, p.tooCostly(err)
}

func (p *program) first(text string) (*Match, error) {
	var m Match
	if found, err := p.firstInto(&m, text); !found {
		return nil, err
	}
	return &Match{text, m.offsets}, nil
}

func (p *program) firstInto(m *Match, text string) (bool, error) {
	if p.need.RulesOut(text) {
		return false, nil
	}
	m.text = text
	if p.linearOn(text) {
		var known bool
		if m.offsets, known = p.direct.Find(m.offsets[:0], text); !known {
			m.offsets = append(m.offsets, p.linear.FindStringSubmatchIndex(text)...)
		}
		return len(m.offsets) > 0, nil
	}
	matches, err := p.backtrack(text, 1)
	if len(matches) == 0 {
		return false, err
	}
	*m = matches[0]
	return true, nil
}

func (p *program) all(text string, limit int) ([]Match, error) {
	if p.need.RulesOut(text) {
		return nil, nil
	}
	if !p.linearOn(text) || (p.mayBeEmpty && limit != 1) {
		return p.backtrack(text, limit)
	}
	const usualMatches = 8
	each := 2 * (p.linear.NumSubexp() + 1)
	offsets, known := p.direct.FindAll(make([]int, 0, usualMatches*each), text, limit)
	if !known {
		offsets = slices.Concat(p.linear.FindAllStringSubmatchIndex(text, limit)...)
	}
	if len(offsets) == 0 {
		return nil, nil
	}
	matches := make([]Match, len(offsets)/each)
	for i := range matches {
		matches[i] = Match{text, offsets[i*each : (i+1)*each : (i+1)*each]}
	}
	return matches, nil
}

func (p *program) backtrack(text string, limit int) ([]Match, error) {
	re, err := p.backtracking()
	if err != nil || limit == 0 {
		return nil, err
	}
	var matches []Match
	started := time.Now()
	m, err := re.FindStringMatch(text)
	for ; m != nil && err == nil; m, err = re.FindNextMatch(m) {
		offsets := slices.Repeat([]int{-1}, 2*m.GroupCount())
		for i := range m.GroupCount() {
			if group := m.GroupByNumber(i); len(group.Captures) > 0 {
				start, length := group.ByteRange()
				offsets[2*i], offsets[2*i+1] = start, start+length
			}
		}
		if matches = append(matches, Match{text, offsets}); len(matches) == limit {
			break
		}
		if time.Since(started) > re.MatchTimeout {
			return nil, p.tooCostly(regexp2.ErrMatchTimeout)
		}
	}
	if err != nil {
		return nil, p.tooCostly(err)
	}
	return matches, nil
}

func (p *program) tooCostly(err error) error {
	if err == nil {
		return nil
	}
	return diag.New(diag.LimitExceeded, "the regular expression %q backtracks too much on one value", p.source).
		Hint("avoid nested repetition such as (a+)+, or make it possessive")
}

func invalid(source, why string) error {
	return diag.New(diag.Semantic, "invalid regular expression %q: %s", source, why)
}
