package syntax

func init() { register("transpose", parseTranspose) }

// Transpose is `transpose [rows] [column_name=name]`.
type Transpose struct {
	Span
	Rows       int
	ColumnName string
}

func parseTranspose(p *parser) Command {
	t := &Transpose{Rows: 5, ColumnName: "column"}
	options := optionSet{"column_name": into(&t.ColumnName, p.textOrName)}
	p.options(options)
	if p.atCount() {
		t.Rows = p.positiveCount("the number of rows")
	}
	p.options(options)
	t.Span = p.commandSpan()
	return t
}
