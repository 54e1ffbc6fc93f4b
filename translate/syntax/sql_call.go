package syntax

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Modified is a call with DISTINCT, FILTER or OVER.
type Modified struct {
	Span
	Call     *Call
	Distinct bool
	Filter   Expr
	Over     *Over
}

// Over is the window of a call. Its frame reaches from From to To, in rows after the current one.
type Over struct {
	Span
	PartitionBy []Expr
	OrderBy     []OrderKey
	From, To    int
	// WithPeers makes the current row stand for all that the order ties with it, as RANGE does.
	WithPeers bool
}

// Unbounded is an Over's distance to the end of the partition. Its negative reaches the start.
const Unbounded = math.MaxInt

// sqlSynonyms gives the function table's names for those that only SQL has.
var sqlSynonyms = map[string]string{
	"variance": "var_pop", "std": "stddev_pop", "stddev": "stddev_pop", "greatest": "max", "least": "min",
	"lcase": "lower", "ucase": "upper", "substr": "substring",
	"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%", "modulus": "%", "ceiling": "ceil", "signum": "sign",
	"matchquery": "match", "match_query": "match", "matchphrase": "match_phrase", "matchphrasequery": "match_phrase",
	"multimatch": "multi_match", "multimatchquery": "multi_match", "query": "query_string", "wildcardquery": "wildcard_query",
	"scorequery": "score", "score_query": "score",
}

// castSynonyms gives cast's names for the types of standard SQL and of mappings.
var castSynonyms = map[string]string{
	"varchar": "string", "char": "string", "text": "string", "keyword": "string", "real": "double", "smallint": "int", "tinyint": "int",
	"short": "int", "byte": "int", "datetime": "timestamp", "bool": "boolean",
}

// namedExpr reads what starts with a name: a call, a typed literal, a column or a star.
func (p *sqlParser) namedExpr() Expr {
	start, word := p.pos, p.peekWord()
	name := p.path()
	switch {
	case word == "interval" && p.atIntervalAmount():
		return p.interval(start)
	case word != "" && p.accept("("):
		return p.callExpr(start, cmp.Or(sqlSynonyms[word], word))
	case (word == "date" || word == "time" || word == "timestamp") && p.atString():
		return p.call(start, word, p.textLiteral())
	case word == "current_date" || word == "current_time" || word == "current_timestamp":
		return p.call(start, word)
	case p.accept(".*"):
		return &Star{Span: p.spanFrom(start), Of: name.Text}
	}
	return name.ref()
}

// atIntervalAmount tells `INTERVAL 1 DAY` from a column called interval.
func (p *sqlParser) atIntervalAmount() bool {
	if p.at("-") || p.at("+") {
		return p.parser.atIntervalAmount()
	}
	return p.at("(") || p.at("?") || p.at("'") || p.atNumber() ||
		(p.atName() && !p.atWord(followingWords...) && !p.atReserved() && wordOperators[p.peekWord()] == 0 && p.parser.atIntervalAmount())
}

func (p *sqlParser) interval(start int) Expr {
	amount := p.valueExpr()
	if literal, ok := amount.(*Literal); ok && literal.Value.Kind() == value.String {
		if number, isNumber := value.AsNumber(literal.Value); isNumber {
			literal.Value = number
		}
	}
	return p.call(start, "interval", amount, p.wordLiteral("a time unit"))
}

// callExpr reads what follows "name(".
func (p *sqlParser) callExpr(start int, name string) Expr {
	quantifier, _ := p.acceptOneOf("distinct", "all")
	args := p.arguments(name)
	p.expect(")")
	m := &Modified{Call: p.call(start, name, args...), Distinct: quantifier == "distinct"}
	if p.try(func() bool { return p.acceptWord("filter") && p.accept("(") }) {
		p.expectKeyword("where")
		m.Filter = p.expr()
		p.expect(")")
	}
	if p.atWord("over") {
		m.Over = p.over()
	}
	if !m.Distinct && m.Filter == nil && m.Over == nil {
		return m.Call
	}
	m.Span = p.spanFrom(start)
	return m
}

func (p *sqlParser) arguments(name string) []Expr {
	switch {
	case isSearch(name):
		return []Expr{p.searchArguments(name)}
	case name == "geoip":
		p.unsupported(p.nextSpan(), name)
	case name == "cast":
		return p.castArguments()
	case name == "position":
		sought := p.valueExpr()
		if !p.accept(",") {
			p.expectKeyword("in")
		}
		return []Expr{sought, p.expr()}
	case name == "extract":
		part := p.wordLiteral("a part of a date or time")
		p.expectKeyword("from")
		return []Expr{part, p.expr()}
	case slices.Contains([]string{"timestampadd", "timestampdiff", "get_format"}, name) && !p.atString():
		keyword := p.wordLiteral("a time unit or type")
		p.expect(",")
		return append([]Expr{keyword}, commaSeparated(p.parser, p.expr)...)
	case p.at(")"), name == "count" && p.accept("*"):
		return nil
	}
	args := commaSeparated(p.parser, p.expr)
	if name == "substring" && len(args) == 1 && p.acceptWord("from") {
		if args = append(args, p.expr()); p.acceptWord("for") {
			args = append(args, p.expr())
		}
	}
	return args
}

func (p *sqlParser) castArguments() []Expr {
	operand := p.expr()
	p.expectKeyword("as")
	written := p.wordLiteral("a type")
	name := written.Value.Text()
	if name == "double" {
		p.acceptWord("precision")
	}
	if p.at("(") {
		p.unsupported(p.nextSpan(), "a type with a length or a precision")
	}
	return []Expr{operand, textAt(written.Span, cmp.Or(castSynonyms[name], name))}
}

func (p *sqlParser) over() *Over {
	start, o := p.pos, &Over{From: -Unbounded, WithPeers: true}
	p.expectKeyword("over")
	p.expect("(")
	if p.acceptWord("partition") {
		p.expectKeyword("by")
		o.PartitionBy = commaSeparated(p.parser, p.expr)
	}
	if p.atWord("order") {
		o.OrderBy = p.orderBy(p.expr)
	}
	if unit, ok := p.acceptOneOf("rows", "range"); ok {
		o.WithPeers = unit == "range"
		between := p.acceptWord("between")
		if o.From = p.frameBound(); between {
			p.expectKeyword("and")
			o.To = p.frameBound()
		}
	}
	p.expect(")")
	o.Span = p.spanFrom(start)
	if o.From > o.To || o.From == Unbounded || o.To == -Unbounded {
		p.fail(diag.At(o.Span, diag.Semantic, "this frame ends before it starts"))
	}
	return o
}

func (p *sqlParser) frameBound() int {
	if p.acceptWords("current", "row") {
		return 0
	}
	distance := Unbounded
	if !p.acceptWord("unbounded") {
		distance = p.rowCount()
	}
	if p.expectKeyword("preceding", "following") == "preceding" {
		return -distance
	}
	return distance
}

// Operands lists the expressions directly in one of SQL, but for those of a subquery's own clauses.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Subquery:
		return e.In
	case *Modified:
		operands := slices.Clone(e.Call.Args)
		if e.Filter != nil {
			operands = append(operands, e.Filter)
		}
		return append(operands, e.Over.Keys()...)
	}
	return nil
}

// Keys lists what a window, which may be nil, is partitioned and then ordered by.
func (o *Over) Keys() []Expr {
	if o == nil {
		return nil
	}
	keys := slices.Clone(o.PartitionBy)
	for _, key := range o.OrderBy {
		keys = append(keys, key.Value)
	}
	return keys
}

func isSearch(name string) bool {
	return slices.Contains(strings.Fields(`match match_phrase match_phrase_prefix match_bool_prefix wildcard_query highlight
		multi_match simple_query_string query_string`), name)
}
