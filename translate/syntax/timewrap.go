package syntax

import "pplproxy/internal/value"

func init() { register("timewrap", parseTimewrap) }

// Timewrap is `timewrap [n]unit [align=end|now] [series=relative|short|exact]`.
type Timewrap struct {
	Span
	Period     *Width
	AlignToNow bool
	ShortNames bool
}

func parseTimewrap(p *parser) Command {
	t := &Timewrap{}
	start := p.pos
	if p.peekWord() != "" {
		unit := p.scan(inWord)
		t.Period = &Width{Span: p.spanFrom(start), Amount: value.OfInt(1), Unit: unit}
	} else if t.Period = p.width(); t.Period.Unit == "" {
		p.failAt(t.Period.Span, "timewrap needs a span of time, such as 1day")
	}
	p.options(optionSet{
		"align":       func() { t.AlignToNow = p.expectOneOf("end", "now") == "now" },
		"series":      func() { t.ShortNames = p.expectOneOf("relative", "short", "exact") != "relative" },
		"time_format": func() { p.text() }, // the plugin accepts it and does nothing with it
	})
	t.Span = p.commandSpan()
	return t
}
