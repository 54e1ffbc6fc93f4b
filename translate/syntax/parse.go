package syntax

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"pplproxy/internal/diag"
)

// Limits bound what one query may cost to parse and plan.
type Limits struct {
	Depth       int // nesting of expressions and subsearches
	Subsearches int
	// Chain is the most operators in a row. For it and Commands, zero is no limit.
	Chain, Commands int
}

// parser keeps the first error, and from then on acts as if the text had ended,
// so that command parsers need no error checks.
type parser struct {
	src    string
	pos    int // start of the next token
	end    int // end of the last token
	err    *diag.Error
	limits Limits
	// dialect is ppl unless the parser is part of a sqlParser.
	dialect dialect

	depth, subsearches int
	commandStart       int
	// triedUntil is how far search terms were tried as a command, so that no text is tried twice.
	triedUntil int
	indices    []IndexName
}

// commands follow a pipe, and generators start a pipeline. A parser is called
// with its keyword already read.
var commands, generators = map[string]func(*parser) Command{}, map[string]func(*parser) Command{}

func register(keyword string, parse func(*parser) Command) { commands[keyword] = parse }

func registerGenerator(keyword string, parse func(*parser) Command) { generators[keyword] = parse }

// Keywords lists the commands, sorted.
func Keywords() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(commands)), maps.Keys(generators))
	slices.Sort(all)
	return slices.Compact(all)
}

// Parse reads one query. Its error is a *diag.Error with a position.
func Parse(query string, limits Limits) (*Statement, error) {
	return newParser(query, limits).statement()
}

func newParser(query string, limits Limits) *parser {
	p := &parser{src: query, limits: limits}
	p.advance(0)
	return p
}

func (p *parser) statement() (*Statement, error) {
	statement := &Statement{}
	if p.acceptWord("explain") {
		statement.Explain = "standard"
		if mode, ok := p.acceptOneOf("standard", "simple", "cost", "extended"); ok {
			statement.Explain = mode
		}
	}
	statement.Pipeline = p.pipeline()
	for p.at(";") {
		p.advance(1)
	}
	if p.pos < len(p.src) {
		p.expected("| or the end of the query")
	}
	if p.err != nil {
		return nil, p.err
	}
	if err := (&sizeCheck{Limits: p.limits}).walk(reflect.ValueOf(statement), 0); err != nil {
		return nil, err
	}
	return statement, nil
}

// pipeline reads commands that start with a source of rows.
func (p *parser) pipeline() *Pipeline {
	start := p.pos
	return p.pipedCommands(start, p.generator(p.accept("|")))
}

func (p *parser) generator(afterPipe bool) Command {
	word := p.peekWord()
	// Unlike the other keywords, rest is a likely word to search for.
	isWord := word == "rest" && !afterPipe && !p.peek(func() bool { return p.acceptWord(word) && (p.atString() || p.at("/")) })
	if parse, ok := generators[word]; ok && !p.atOption() && !isWord {
		return p.runCommand(len(word), parse)
	}
	p.refuseOtherStart(afterPipe)
	return p.runCommand(0, generators["search"])
}

func (p *parser) pipedCommands(start int, commands ...Command) *Pipeline {
	for p.accept("|") {
		if !p.atCommandEnd() {
			commands = append(commands, p.command())
		}
	}
	return &Pipeline{Span: p.spanFrom(start), Commands: commands}
}

func (p *parser) command() Command {
	word := p.peekWord()
	parse, ok := commands[word]
	if !ok {
		err := diag.At(p.nextSpan(), diag.Syntax, "expected a command, found %s", p.describeNext()).Suggest(word, Keywords())
		if ours, ok := otherLanguages[word]; ok {
			err = err.Hint("did you mean %q?", ours)
		} else if hint, ok := otherGenerators[word]; ok {
			err = err.Hint("%s", hint)
		} else if hint, ok := splunkCommands[word]; ok {
			err = err.Hint("%s", hint)
		} else if generators[word] != nil {
			err = err.Hint("%s starts a query, and cannot follow a |", word)
		} else if p.at("`") {
			err = err.Hint("there are no macros: write out the macro's text")
		}
		p.fail(err)
		return &Name{}
	}
	return p.runCommand(len(word), parse)
}

// otherLanguages maps the commands of SQL, ES|QL, KQL and CloudWatch to those that do the same.
var otherLanguages = map[string]string{
	"limit": "head", "take": "head", "filter": "where", "select": "fields", "keep": "fields", "project": "fields", "display": "fields",
	"order": "sort", "summarize": "stats", "group": "stats", "count": "stats count()", "extend": "eval", "distinct": "dedup", "kv": "extract",
}

func (p *parser) runCommand(keywordLength int, parse func(*parser) Command) Command {
	outer := p.commandStart
	p.commandStart = p.pos
	p.advance(keywordLength)
	command := parse(p)
	p.commandStart = outer
	return command
}

// commandSpan covers the current command as far as it has been read.
func (p *parser) commandSpan() Span { return p.spanFrom(p.commandStart) }

func (p *parser) atCommandEnd() bool {
	return p.pos == len(p.src) || strings.IndexByte("|];", p.src[p.pos]) >= 0
}

// subsearch reads `[source=... | ...]`.
func (p *parser) subsearch() *Pipeline { return p.bracketed(p.pipeline) }

// subpipeline reads `[command | ...]`, which works on the rows it is given.
func (p *parser) subpipeline() *Pipeline {
	return p.bracketed(func() *Pipeline {
		if p.at("|") || p.at("]") {
			return p.pipedCommands(p.pos)
		}
		start := p.pos
		return p.pipedCommands(start, p.command())
	})
}

func (p *parser) bracketed(parse func() *Pipeline) *Pipeline {
	p.subsearches++
	if p.subsearches > p.limits.Subsearches {
		p.fail(diag.At(p.nextSpan(), diag.LimitExceeded, "the query has more than %d subsearches", p.limits.Subsearches))
	}
	if !p.descend() {
		return &Pipeline{}
	}
	defer p.ascend()
	p.expect("[")
	pipeline := parse()
	p.expect("]")
	return pipeline
}

// descend guards a recursion. If it returns true, call ascend afterwards.
func (p *parser) descend() bool {
	if p.depth >= p.limits.Depth {
		p.fail(diag.At(p.nextSpan(), diag.LimitExceeded, "the query is nested more than %d deep", p.limits.Depth))
	}
	if p.err != nil {
		return false
	}
	p.depth++
	return true
}

func (p *parser) ascend() { p.depth-- }
