package syntax

func init() { register("trendline", parseTrendline) }

// Trendline is `trendline [sort key] sma|wma(points, field) [as name] ...`.
type Trendline struct {
	Span
	Sort   []SortKey
	Trends []Trend
}

// Trend is one moving average.
type Trend struct {
	Span
	Weighted bool
	Points   int
	Field    *FieldRef
	Name     Name
}

func parseTrendline(p *parser) Command {
	t := &Trendline{}
	if p.acceptWord("sort") {
		t.Sort = []SortKey{p.sortKey()}
	}
	for more := true; more; more = p.accept(",") || p.atName() {
		t.Trends = append(t.Trends, p.trend())
	}
	t.Span = p.commandSpan()
	return t
}

func (p *parser) trend() Trend {
	start := p.pos
	t := Trend{Weighted: p.expectOneOf("sma", "wma") == "wma"}
	p.expect("(")
	t.Points = p.positiveCount("the number of data points")
	p.expect(",")
	t.Field = p.field()
	p.expect(")")
	t.Span = p.spanFrom(start)
	if t.Name = p.alias(); t.Name.Text == "" {
		t.Name = Name{Span: t.Span, Text: t.Field.Name + "_trendline"}
	}
	return t
}
