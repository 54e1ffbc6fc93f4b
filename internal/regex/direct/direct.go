// Package direct finds what Go's regexp finds, several times faster for the patterns that people write for log lines.
//
// A pattern is compiled to closures that take whole literals and whole runs of a class, and backtrack. They have a budget of steps
// in proportion to the text. When that is spent they give up and leave the text to regexp, so the time stays linear.
package direct

import (
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"
)

// Program is a compiled pattern. It may be shared by goroutines.
type Program struct {
	start   step
	offsets int
	// prefix is what every match starts with.
	prefix   string
	anchored bool
	// leadingRun is set if the pattern starts with a run of any length. If it fails
	// at the start of one in the text, it fails in the rest of that run too.
	leadingRun *class
	attempts   sync.Pool
}

// attempt is the state of one search.
type attempt struct {
	text    string
	offsets []int
	// budget and turns are what is left of the steps, and of the turns of loops, each of which takes stack.
	budget, turns int
}

// giveUp spends the budget. It returns true, like a match, so that nothing more is tried.
func (a *attempt) giveUp() bool {
	a.budget = -1
	return true
}

const (
	leastSteps, stepsPerByte = 512, 24
	mostTurns                = 2000
)

// Compile returns nil for a pattern that is best left to regexp.
func Compile(tree *syntax.Regexp) *Program {
	c := compiler{classes: map[*syntax.Regexp]*class{}}
	end := step{starts: anywhere, matches: func(a *attempt, at int) bool {
		a.offsets[1] = at
		return true
	}}
	p := &Program{start: c.compile(tree, end), offsets: 2 * (tree.MaxCap() + 1)}
	if c.declined {
		return nil
	}
	first := tree
	for first.Op == syntax.OpCapture || (first.Op == syntax.OpConcat && len(first.Sub) > 0) {
		first = first.Sub[0]
	}
	switch {
	case first.Op == syntax.OpBeginText:
		p.anchored = true
	case first.Op == syntax.OpLiteral && first.Flags&syntax.FoldCase == 0:
		p.prefix = string(first.Rune)
	case first.Op == syntax.OpStar || first.Op == syntax.OpPlus:
		p.leadingRun = c.classOf(first.Sub[0])
	}
	p.attempts.New = func() any { return &attempt{offsets: make([]int, p.offsets)} }
	return p
}

// Find appends the offsets of the leftmost match, if there is one, as FindStringSubmatchIndex gives them.
// If it has given up, or p is nil, known is false.
func (p *Program) Find(offsets []int, text string) (_ []int, known bool) {
	return p.FindAll(offsets, text, 1)
}

// FindAll is Find for up to limit successive matches, or all if that is negative. Among several, it gives up at an empty one.
func (p *Program) FindAll(offsets []int, text string, limit int) (_ []int, known bool) {
	if p == nil {
		return offsets, false
	}
	at := p.nextStart(text, 0)
	if at < 0 {
		return offsets, true
	}
	a, before := p.attempts.Get().(*attempt), len(offsets)
	a.text = text
	a.budget = leastSteps + stepsPerByte*len(text)
	for found := 0; found != limit && p.search(a, at); {
		if limit != 1 && a.offsets[0] == a.offsets[1] {
			a.giveUp()
			break
		}
		offsets = append(offsets, a.offsets...)
		if found++; found != limit {
			at = p.nextStart(text, a.offsets[1])
		}
	}
	if known = a.budget >= 0; !known {
		offsets = offsets[:before]
	}
	a.text = ""
	p.attempts.Put(a)
	return offsets, known
}

// search sets the offsets of the first match from a place on, which is -1 if there can be none.
func (p *Program) search(a *attempt, at int) bool {
	a.turns = mostTurns
	for i := range a.offsets {
		a.offsets[i] = -1
	}
	for at >= 0 && !p.start.matches(a, at) {
		at = p.startAfter(a.text, at)
	}
	a.offsets[0] = at
	return at >= 0 && a.budget >= 0
}

// startAfter returns the next place to try after a failure, or -1.
func (p *Program) startAfter(text string, failed int) int {
	if p.leadingRun != nil {
		failed = p.leadingRun.skipAll(text, failed)
	}
	if p.anchored || failed == len(text) {
		return -1
	}
	_, size := utf8.DecodeRuneInString(text[failed:])
	return p.nextStart(text, failed+size)
}

// nextStart returns the first character from at on where a match may start, or -1.
func (p *Program) nextStart(text string, at int) int {
	if p.prefix != "" {
		if found := strings.Index(text[at:], p.prefix); found >= 0 {
			return at + found
		}
		return -1
	}
	// Either all bytes beyond ASCII may start it or none, so this stops at the start of a character.
	starts := p.start.starts
	for at < len(text) && !starts[text[at]] && !p.anchored {
		at++
	}
	if !starts.at(text, at) {
		return -1
	}
	return at
}
