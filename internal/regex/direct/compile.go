package direct

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// step is a part of the pattern and all that follows it.
type step struct {
	// matches leaves the offsets as they were if it fails.
	matches func(a *attempt, at int) bool
	starts  *starts
}

func (s *step) try(a *attempt, at int) bool { return s.starts.at(a.text, at) && s.matches(a, at) }

type compiler struct {
	classes  map[*syntax.Regexp]*class
	size     int
	declined bool
}

// mostSteps bounds the memory of a program, and the stack that it needs.
const mostSteps = 4000

var emptyOps = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

func (c *compiler) compile(re *syntax.Regexp, next step) step {
	if c.size += 1 + len(re.Sub); c.size > mostSteps {
		c.declined = true
	}
	if c.declined {
		return next
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpLiteral:
		return c.literal(re, next)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return one(c.classOf(re), next)
	case syntax.OpCapture:
		return mark(2*re.Cap, c.compile(re.Sub[0], mark(2*re.Cap+1, next)))
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = c.compile(sub, next)
		}
		return next
	case syntax.OpAlternate:
		arms := make([]step, len(re.Sub))
		for i, sub := range re.Sub {
			arms[i] = c.compile(sub, next)
		}
		return firstOf(arms...)
	case syntax.OpQuest:
		return c.repeat(re, 0, 1, next)
	case syntax.OpStar:
		return c.repeat(re, 0, unbounded, next)
	case syntax.OpPlus:
		return c.repeat(re, 1, unbounded, next)
	case syntax.OpRepeat:
		return c.repeat(re, re.Min, re.Max, next)
	}
	op, known := emptyOps[re.Op]
	c.declined = !known
	return assertion(op, next)
}

// classOf returns nil unless re is exactly one character.
func (c *compiler) classOf(re *syntax.Regexp) *class {
	found := c.classes[re]
	switch {
	case found != nil:
	case re.Op == syntax.OpCharClass:
		found = newClass(re.Rune)
	case re.Op == syntax.OpAnyChar:
		found = newClass([]rune{0, unicode.MaxRune})
	case re.Op == syntax.OpAnyCharNotNL:
		found = newClass([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune})
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		found = literalClass(re.Rune[0], re.Flags)
	}
	c.classes[re] = found
	return found
}

func (c *compiler) literal(re *syntax.Regexp, next step) step {
	text := string(re.Rune)
	if strings.Contains(text, "\uFFFD") { // which also stands for any byte that is not UTF-8
		c.declined = true
		return next
	}
	if re.Flags&syntax.FoldCase != 0 {
		c.size += len(re.Rune)
		for i := len(re.Rune) - 1; i >= 0 && c.size <= mostSteps; i-- {
			next = one(literalClass(re.Rune[i], re.Flags), next)
		}
		c.declined = c.size > mostSteps
		return next
	}
	rest := next.matches
	return step{starts: &literalClass(re.Rune[0], 0).starts, matches: func(a *attempt, at int) bool {
		return strings.HasPrefix(a.text[at:], text) && rest(a, at+len(text))
	}}
}

func one(of *class, next step) step {
	rest := next.matches
	return step{starts: &of.starts, matches: func(a *attempt, at int) bool {
		size := of.width(a.text, at)
		return size > 0 && rest(a, at+size)
	}}
}

func mark(offset int, next step) step {
	rest := next.matches
	return step{starts: next.starts, matches: func(a *attempt, at int) bool {
		before := a.offsets[offset]
		a.offsets[offset] = at
		if rest(a, at) {
			return true
		}
		a.offsets[offset] = before
		return false
	}}
}

// assertion looks at bytes, since the characters that any of them cares about are ASCII.
func assertion(op syntax.EmptyOp, next step) step {
	rest := next.matches
	return step{starts: next.starts, matches: func(a *attempt, at int) bool {
		before, after := rune(-1), rune(-1)
		if at > 0 {
			before = rune(a.text[at-1])
		}
		if at < len(a.text) {
			after = rune(a.text[at])
		}
		return syntax.EmptyOpContext(before, after)&op != 0 && rest(a, at)
	}}
}

func firstOf(arms ...step) step {
	all := &starts{}
	for _, arm := range arms {
		all = all.or(arm.starts)
	}
	return step{starts: all, matches: func(a *attempt, at int) bool {
		if a.budget--; a.budget < 0 {
			return a.giveUp()
		}
		for i := range arms {
			if arms[i].try(a, at) {
				return true
			}
		}
		return false
	}}
}

const unbounded = -1

func (c *compiler) repeat(re *syntax.Regexp, least, most int, next step) step {
	body, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if of := c.classOf(body); of != nil {
		return run(of, least, most, lazy, next)
	}
	if most != 1 && MayBeEmpty(body) { // regexp has rules of its own for a turn that takes nothing
		c.declined = true
		return next
	}
	choice := func(more step) step {
		if lazy {
			return firstOf(next, more)
		}
		return firstOf(more, next)
	}
	rest := next
	if most == unbounded {
		var loop step
		loop = choice(c.compile(body, step{starts: anywhere, matches: func(a *attempt, at int) bool {
			if a.turns--; a.turns < 0 {
				return a.giveUp()
			}
			return loop.matches(a, at)
		}}))
		rest = loop
	}
	for i := least; i < most && !c.declined; i++ {
		rest = choice(c.compile(body, rest))
	}
	for range least {
		rest = c.compile(body, rest)
	}
	return rest
}

// MayBeEmpty reports whether re may match without taking any text.
func MayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || MayBeEmpty(re.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, MayBeEmpty)
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !MayBeEmpty(sub) })
}

// run repeats one class, in a loop that takes no stack.
func run(of *class, least, most int, lazy bool, next step) step {
	s := step{starts: &of.starts}
	if least == 0 {
		s.starts = s.starts.or(next.starts)
	}
	s.matches = func(a *attempt, at int) bool {
		shortest, ok := of.skip(a.text, at, least)
		switch {
		case !ok:
			return false
		case lazy:
			return takeMore(a, of, shortest, most-least, &next)
		case most == unbounded:
			return giveBack(a, shortest, of.skipAll(a.text, shortest), &next)
		}
		longest, _ := of.skip(a.text, shortest, most-least)
		return giveBack(a, shortest, longest, &next)
	}
	return s
}

// giveBack tries what follows a run at its end, and then at each earlier character.
func giveBack(a *attempt, shortest, end int, next *step) bool {
	if a.budget -= 1 + end - shortest; a.budget < 0 {
		return a.giveUp()
	}
	for !next.try(a, end) {
		if end == shortest {
			return false
		}
		if end--; a.text[end] >= utf8.RuneSelf {
			_, size := utf8.DecodeLastRuneInString(a.text[shortest : end+1])
			end -= size - 1
		}
	}
	return true
}

// takeMore tries what follows a run after each further character, of which there may be any number if spare is negative.
func takeMore(a *attempt, of *class, end, spare int, next *step) bool {
	for ; !next.try(a, end); spare-- {
		size := of.width(a.text, end)
		if size == 0 || spare == 0 {
			return false
		}
		if a.budget--; a.budget < 0 {
			return a.giveUp()
		}
		end += size
	}
	return true
}
