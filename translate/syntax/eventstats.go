package syntax

func init() { register("eventstats", parseEventStats) }

// EventStats is `eventstats [bucket_nullable=bool] aggregate [as name], ... [by key, ...]`.
type EventStats struct {
	Span
	BucketNullable *bool
	Aggregates     []Aggregate
	By             []GroupKey
}

func parseEventStats(p *parser) Command {
	e := &EventStats{}
	p.options(optionSet{"bucket_nullable": intoOptional(&e.BucketNullable, p.boolean)})
	e.Aggregates = commaSeparated(p, p.aggregate)
	e.By = p.groupKeys()
	e.Span = p.commandSpan()
	return e
}
