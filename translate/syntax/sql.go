package syntax

import (
	"reflect"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// SQL is read with PPL's scanner, into PPL's expressions. A statement is a pipeline of one command.

// sqlParser reads SQL. Its methods hide the parser's where the languages differ.
type sqlParser struct {
	*parser
	parameters []value.Value
	// marks counts the ? so far.
	marks int
	// common has the tables of the enclosing WITH clauses, innermost last.
	common []commonTable
	// sawHyphen is set once a bare name has held one.
	sawHyphen bool
}

// ShowTables is `SHOW TABLES [LIKE pattern]`. The engine fills in the cluster's name and what it lists.
type ShowTables struct {
	Span
	Like    string
	Catalog string
	Names   []string
}

// DescribeTables is `DESCRIBE TABLES LIKE pattern [COLUMNS LIKE pattern]`.
type DescribeTables struct {
	Describe
	ColumnsLike string
}

// ParseSQL reads one statement, with a parameter in the place of each ?. Its error is a *diag.Error.
//
// Only the mappings tell whether a-b is a name, as in the plugin, or a difference, as in standard SQL.
// So a statement with such a word is read both ways.
func ParseSQL(query string, parameters []value.Value, limits Limits) (*Statement, error) {
	asNames := newSQLParser(query, parameters, limits, sqlHyphenInNames)
	statement, err := asNames.statement()
	if !strings.Contains(query, "-") || (err == nil && !asNames.sawHyphen) {
		return statement, err
	}
	other, otherErr := newSQLParser(query, parameters, limits, sqlHyphenAsMinus).statement()
	switch {
	case err != nil && otherErr != nil:
		return nil, diag.Later(err, otherErr)
	case err != nil:
		return other, nil
	case otherErr == nil:
		statement.Pipeline.WithMinus = other.Pipeline
	}
	return statement, nil
}

func newSQLParser(query string, parameters []value.Value, limits Limits, d dialect) *sqlParser {
	p := &sqlParser{parser: &parser{src: query, limits: limits, dialect: d}, parameters: parameters}
	p.advance(0)
	return p
}

func (p *sqlParser) statement() (*Statement, error) {
	statement := &Statement{}
	if p.acceptWord("explain") {
		statement.Explain = "standard"
	}
	statement.Pipeline = pipelineOf(p.command())
	for p.at(";") {
		p.advance(1)
	}
	switch {
	case p.pos < len(p.src) && strings.HasSuffix(p.src[:p.end], ";"):
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "a second statement starts here").Hint("send one at a time"))
	case p.pos < len(p.src):
		p.expected("the end of the query")
	case p.marks < len(p.parameters):
		p.fail(diag.New(diag.Semantic, "parameters has more values than the query has ? signs: %d for %d", len(p.parameters), p.marks))
	}
	if p.err != nil {
		return nil, p.err
	}
	if err := (&sizeCheck{Limits: p.limits}).walk(reflect.ValueOf(statement), 0); err != nil {
		return nil, err
	}
	return statement, nil
}

func pipelineOf(command Command) *Pipeline {
	return &Pipeline{Span: command.Where(), Commands: []Command{command}}
}

var writingStatements = strings.Fields("alter create delete drop insert merge refresh set truncate update vacuum")

func (p *sqlParser) command() Command {
	start, word := p.pos, p.peekWord()
	switch {
	case p.atQuery() || p.at("("):
		return p.query()
	case p.acceptWord("show"):
		return p.showTables(start)
	case p.acceptWord("describe"), p.acceptWord("desc"):
		return p.describeTables(start)
	case slices.Contains(writingStatements, word):
		p.unsupported(p.nextSpan(), strings.ToUpper(word))
	case word == "source" || word == "search":
		p.fail(diag.At(p.nextSpan(), diag.Syntax, "this is PPL, and was sent as SQL").
			Hint("switch the editor to PPL, or post to /_plugins/_ppl"))
	}
	p.expected("SELECT, WITH, SHOW or DESCRIBE")
	return &Select{}
}

func (p *sqlParser) showTables(start int) Command {
	show := &ShowTables{Like: "%"}
	p.expectKeyword("tables")
	if p.acceptWord("like") {
		show.Like = p.likePattern()
	}
	show.Span = p.spanFrom(start)
	return show
}

// likeAsIndexPattern leaves _ alone: drivers send names as they are, and an index pattern has no sign for one character.
var likeAsIndexPattern = strings.NewReplacer(`\_`, "_", `\%`, "%", "%", "*")

func (p *sqlParser) describeTables(start int) Command {
	describe := &DescribeTables{ColumnsLike: "%"}
	if p.acceptWords("tables", "like") {
		describe.Indices = strings.Split(likeAsIndexPattern.Replace(p.likePattern()), ",")
	} else {
		describe.Indices = strings.Split(p.indexName(), ",")
	}
	if slices.Contains(describe.Indices, "") {
		describe.Indices = []string{"*"}
	}
	if p.acceptWords("columns", "like") {
		describe.ColumnsLike = p.likePattern()
	}
	describe.Span = p.spanFrom(start)
	return describe
}

// likePattern reads a pattern, which old drivers do not quote.
func (p *sqlParser) likePattern() string {
	if p.atString() || p.at("?") {
		literal, _ := p.acceptLiteral()
		return literal.Value.Text()
	}
	pattern := p.scan(func(r rune) bool { return inIndexName(r) || r == '%' })
	if pattern == "" {
		p.expected("a pattern")
	}
	return pattern
}

// unsupported refuses what is SQL, and which the cluster's own plugin may answer.
func (p *sqlParser) unsupported(at Span, what string) {
	p.fail(diag.At(at, diag.Unsupported, "%s is not supported", what))
}

// SQLKeywords lists the words of SQL's statements and clauses in upper case, sorted.
func SQLKeywords() []string {
	return strings.Fields(`ALL AND AS ASC BETWEEN BY CASE CAST COLUMNS CROSS CURRENT DESC DESCRIBE DISTINCT ELSE END ESCAPE EXCEPT EXISTS
		EXPLAIN FALSE FILTER FIRST FOLLOWING FROM FULL GROUP HAVING IN INNER INTERSECT INTERVAL IS JOIN LAST LEFT LIKE LIMIT NATURAL NOT NULL
		NULLS OFFSET ON OR ORDER OUTER OVER PARTITION PRECEDING RANGE REGEXP RIGHT ROW ROWS SELECT SHOW TABLES THEN TRUE UNBOUNDED UNION
		USING WHEN WHERE WITH`)
}
