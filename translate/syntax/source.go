package syntax

import "strings"

// Source is where rows come from: a list of index patterns or a subsearch.
type Source struct {
	Span
	Indices   []string
	Subsearch *Pipeline
	Alias     Name
}

// source reads `a, b [as x]` or `[subsearch] [as x]`.
func (p *parser) source() *Source {
	start, s := p.pos, &Source{}
	if p.at("[") {
		s.Subsearch = p.subsearch()
	} else {
		for _, list := range commaSeparated(p, p.indexName) {
			s.Indices = append(s.Indices, strings.Split(list, ",")...)
		}
	}
	s.Span = p.spanFrom(start)
	s.Alias = p.alias()
	return s
}

func inIndexName(r rune) bool { return inPattern(r) || strings.ContainsRune(".:+", r) }

// indexName reads a name or pattern, with an optional cluster prefix.
func (p *parser) indexName() string {
	name := p.indexNameText()
	p.indices = append(p.indices, IndexName{Text: name, IsCalled: p.pos == p.end && p.at("(")})
	return name
}

func (p *parser) indexNameText() string {
	if p.atString() {
		return p.text()
	}
	var name strings.Builder
	for start := p.pos; p.err == nil && (p.pos == start || p.pos == p.end); {
		if p.at("`") {
			name.WriteString(p.path(inIndexName).Text)
		} else if part := p.scan(inIndexName); part != "" {
			name.WriteString(part)
		} else {
			break
		}
	}
	if name.Len() == 0 {
		p.expected("an index name")
	}
	return name.String()
}

// conditionWithSubquery reads the rest of a search command as where would, if it
// holds a subquery, which search terms cannot. Otherwise it reads nothing.
func (p *parser) conditionWithSubquery() Expr {
	var condition Expr
	before := p.subsearches
	readCondition := func() bool {
		condition = p.expr()
		return p.subsearches > before && p.atCommandEnd() && !hasSubsearchAsTerm(condition)
	}
	if p.atCommandEnd() || !p.try(readCondition) {
		return nil
	}
	return condition
}
