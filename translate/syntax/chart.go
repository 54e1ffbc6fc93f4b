package syntax

import (
	"maps"
	"strings"

	"pplproxy/internal/value"
)

func init() {
	register("chart", parseChart)
	register("timechart", parseTimechart)
}

// Chart is `chart [options] aggregate, ... [over row] [by [row] column]`, or timechart.
type Chart struct {
	Span
	Aggregates []Aggregate
	Splits     []Split // the row split, then the column split
	// Limit is how many values of the column split to keep; 0 for all.
	Limit  int
	Bottom bool
	// Continuous fills the empty spans of time.
	Continuous        bool
	UseOther, UseNull bool
	Other, Null       string
}

// Split is a field that a chart groups by.
type Split struct {
	Field *FieldRef
	Name  Name
	Binning
}

func newChart(p *parser) (*Chart, optionSet) {
	c := &Chart{Limit: 10, UseOther: true, UseNull: true, Other: "OTHER", Null: "NULL"}
	flag := func() bool { return strings.HasPrefix(p.expectOneOf("true", "false", "t", "f"), "t") }
	return c, optionSet{
		"limit": func() { p.chartLimit(c) }, "useother": into(&c.UseOther, flag), "usenull": into(&c.UseNull, flag),
		"cont": into(&c.Continuous, flag), "otherstr": into(&c.Other, p.text), "nullstr": into(&c.Null, p.text),
	}
}

func (p *parser) chartLimit(c *Chart) {
	if word := p.peekWord(); strings.HasPrefix(word, "top") {
		p.advance(len("top"))
	} else if c.Bottom = strings.HasPrefix(word, "bottom"); c.Bottom {
		p.advance(len("bottom"))
	}
	c.Limit = p.count()
}

func parseChart(p *parser) Command {
	c, options := newChart(p)
	split := func() {
		s := Split{Field: p.field()}
		// The plugin names the column as it was written, backticks and all.
		s.Name = Name{Span: s.Field.Span, Text: p.src[s.Field.Start:s.Field.End]}
		all := p.binOptions(&s.Binning)
		maps.Copy(all, options)
		p.options(all)
		c.Splits = append(c.Splits, s)
	}
	p.options(options)
	c.Aggregates = commaSeparated(p, p.aggregate)
	over := p.acceptWord("over")
	if over {
		split()
	}
	if p.acceptWord("by") {
		split()
		if !over && (p.accept(",") || p.atName()) {
			split()
		}
	}
	p.options(options)
	c.Span = p.commandSpan()
	return c
}

func parseTimechart(p *parser) Command {
	c, options := newChart(p)
	at := p.commandSpan()
	row := Split{Field: &FieldRef{Span: at, Name: "@timestamp"}}
	row.Width = &Width{Span: at, Amount: value.OfInt(1), Unit: "m"}
	options["span"] = into(&row.Width, p.width)
	options["timefield"] = into(&row.Field, p.fieldOrString)
	p.options(options)
	c.Aggregates = commaSeparated(p, p.aggregate)
	var columns []Split
	if p.acceptWord("by") {
		field := p.field()
		columns = []Split{{Field: field, Name: field.name()}}
	}
	p.options(options)
	row.Name = row.Field.name()
	c.Splits = append([]Split{row}, columns...)
	c.Span = p.commandSpan()
	return c
}
