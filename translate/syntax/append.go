package syntax

func init() {
	register("append", parseAppend)
	register("appendpipe", func(p *parser) Command {
		pipeline := p.subpipeline()
		return &AppendPipe{Span: p.commandSpan(), Pipeline: pipeline}
	})
	register("appendcol", parseAppendCol)
	registerGenerator("multisearch", parseMultisearch)
	registerGenerator("union", func(p *parser) Command { return p.union(false) })
	register("union", func(p *parser) Command { return p.union(true) })
}

// Append is `append [subsearch]`.
type Append struct {
	Span
	Pipeline *Pipeline
	// Sourceless is set if the subsearch starts with no rows.
	Sourceless bool
}

func parseAppend(p *parser) Command {
	a := &Append{}
	a.Pipeline = p.bracketed(func() *Pipeline {
		a.Sourceless = p.at("]") || p.peek(func() bool {
			return p.accept("|") && !p.atOption() && (generators[p.peekWord()] == nil)
		})
		if a.Sourceless {
			return p.pipedCommands(p.pos)
		}
		return p.pipeline()
	})
	a.Span = p.commandSpan()
	return a
}

// AppendPipe is `appendpipe [commands]`.
type AppendPipe struct {
	Span
	Pipeline *Pipeline
}

// AppendCol is `appendcol [override=bool] [commands]`.
type AppendCol struct {
	Span
	Override bool
	Pipeline *Pipeline
}

func parseAppendCol(p *parser) Command {
	a := &AppendCol{}
	p.options(optionSet{"override": into(&a.Override, p.boolean)})
	a.Pipeline = p.subpipeline()
	a.Span = p.commandSpan()
	return a
}

// Multisearch is `multisearch [subsearch] [subsearch] ...`.
type Multisearch struct {
	Span
	Sources []*Source
}

func parseMultisearch(p *parser) Command {
	m := &Multisearch{}
	for p.at("[") {
		m.Sources = append(m.Sources, p.source())
	}
	m.Span = p.commandSpan()
	if len(m.Sources) < 2 {
		p.failAt(m.Span, "multisearch requires at least two subsearches")
	}
	return m
}

// Union is `union [maxout=n] dataset[,] dataset ...`.
type Union struct {
	Span
	// Piped is set if the rows so far are the first dataset.
	Piped   bool
	MaxOut  int
	Sources []*Source
}

func (p *parser) union(piped bool) Command {
	u := &Union{Piped: piped}
	p.options(optionSet{"maxout": into(&u.MaxOut, p.count)})
	for len(u.Sources) == 0 || p.accept(",") || !p.atCommandEnd() {
		if p.at("[") {
			u.Sources = append(u.Sources, p.source())
		} else {
			u.Sources = append(u.Sources, p.oneIndex())
		}
	}
	u.Span = p.commandSpan()
	if !piped && len(u.Sources) < 2 {
		p.failAt(u.Span, "union requires at least two datasets")
	}
	return u
}
