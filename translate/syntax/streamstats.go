package syntax

func init() { register("streamstats", parseStreamStats) }

// StreamStats is `streamstats [options] aggregate [as name], ... [by key, ...]`.
type StreamStats struct {
	Span
	BucketNullable  *bool
	Current, Global bool
	Window          int
	// TimeWindow is nil unless given, and then Time is set too.
	TimeWindow              *Width
	Time                    *FieldRef
	ResetBefore, ResetAfter Expr
	Aggregates              []Aggregate
	By                      []GroupKey
}

func parseStreamStats(p *parser) Command {
	s := &StreamStats{Current: true, Global: true}
	p.options(optionSet{
		"bucket_nullable": intoOptional(&s.BucketNullable, p.boolean),
		"current":         into(&s.Current, p.boolean), "global": into(&s.Global, p.boolean), "window": into(&s.Window, p.count),
		"reset_before": into(&s.ResetBefore, p.resetCondition), "reset_after": into(&s.ResetAfter, p.resetCondition),
		"time_window": into(&s.TimeWindow, p.width), "timefield": into(&s.Time, p.fieldOrString),
	})
	if s.TimeWindow != nil && s.Time == nil {
		s.Time = &FieldRef{Span: s.TimeWindow.Span, Name: "@timestamp"}
	}
	s.Aggregates = commaSeparated(p, p.aggregate)
	s.By = p.groupKeys()
	s.Span = p.commandSpan()
	return s
}

// resetCondition reads a condition, which may stand in parentheses inside quotes.
func (p *parser) resetCondition() Expr {
	if !p.accept(`"(`) {
		return p.expr()
	}
	condition := p.expr()
	p.expect(`)"`)
	return condition
}
