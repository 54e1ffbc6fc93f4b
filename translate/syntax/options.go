package syntax

import (
	"maps"
	"slices"
	"strconv"

	"pplproxy/internal/diag"
)

// atOption reports whether `word=` comes next.
func (p *parser) atOption() bool {
	word := p.peekWord()
	return word != "" && p.peek(func() bool { return p.acceptOption(word) })
}

// acceptOption consumes `keyword=`.
func (p *parser) acceptOption(keyword string) bool {
	return p.try(func() bool { return p.acceptWord(keyword) && !p.at("==") && p.accept("=") })
}

// optionSet maps each option's name to what reads its value.
type optionSet map[string]func()

// options reads any number of `name=value`, in any order.
func (p *parser) options(set optionSet) {
	for p.atOption() {
		word := p.peekWord()
		read, ok := set[word]
		if !ok {
			p.fail(diag.At(p.nextSpan(), diag.Syntax, "unknown option %q", word).
				Suggest(word, slices.Collect(maps.Keys(set))))
			return
		}
		p.acceptOption(word)
		read()
	}
}

// into makes an optionSet entry, as in "limit": into(&c.Limit, p.count).
func into[T any](target *T, read func() T) func() { return func() { *target = read() } }

// intoOptional is into for an option whose default comes from the settings.
func intoOptional[T any](target **T, read func() T) func() { return func() { *target = new(read()) } }

func (p *parser) boolean() bool { return p.expectOneOf("true", "false") == "true" }

func (p *parser) atCount() bool { return isDigit(p.peekRune()) }

// count reads a whole number that is not negative.
func (p *parser) count() int {
	length := lengthWhile(p.rest(), func(r rune) bool { return inWord(r) || r == '.' })
	n, err := strconv.ParseUint(p.rest()[:length], 10, 31)
	if err != nil {
		p.expected("a whole number from 0 to 2147483647")
		return 0
	}
	p.advance(length)
	return int(n)
}

func (p *parser) positiveCount(what string) int {
	start := p.pos
	n := p.count()
	if n == 0 {
		p.failAt(p.spanFrom(start), "%s must be above zero", what)
	}
	return n
}
