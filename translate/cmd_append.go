package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindAppend)
	register(bindAppendPipe)
	register(bindAppendCol)
	register(bindMultisearch)
	register(bindUnion)

	registerResolver(func(r *resolution, a *syntax.Append, after need) need {
		r.pipeline(a.Pipeline, after)
		return after
	})
	registerResolver(func(r *resolution, a *syntax.AppendPipe, after need) need {
		return after.plus(r.pipeline(a.Pipeline, after))
	})
	registerResolver(func(r *resolution, a *syntax.AppendCol, after need) need {
		needed := r.pipeline(a.Pipeline, after)
		if r.origin != nil {
			r.source(r.origin, needed)
		}
		return after
	})
	registerResolver(func(r *resolution, m *syntax.Multisearch, after need) need { return r.each(m.Sources, after) })
	registerResolver(func(r *resolution, u *syntax.Union, after need) need { return r.each(u.Sources, after) })
}

func (r *resolution) each(sources []*syntax.Source, after need) need {
	for _, source := range sources {
		r.source(source, after)
	}
	return after
}

func bindAppend(b *binder, a *syntax.Append) {
	if appended := b.appended(a); appended != nil {
		b.unite(a, []*binder{b.fork(), appended}, sameKind)
	}
}

// appended binds the subsearch. One with no source stays empty, which is nil,
// until a command brings rows of its own.
func (b *binder) appended(a *syntax.Append) *binder {
	if !a.Sourceless {
		return b.subsearch(a.Pipeline)
	}
	for i, command := range a.Pipeline.Commands {
		var rows *binder
		switch command := command.(type) {
		case *syntax.Append:
			rows = b.appended(command)
		case *syntax.Join:
			if b.joinKind(command).KeepsRight() {
				rows = b.source(command.Right)
			}
		}
		if rows != nil {
			rows.pipeline(&syntax.Pipeline{Commands: a.Pipeline.Commands[i+1:]})
			return rows
		}
	}
	return nil
}

// maxRepeatedSteps bounds a run of appendpipes, each of which doubles the plan.
const maxRepeatedSteps = 1000

func bindAppendPipe(b *binder, a *syntax.AppendPipe) {
	steps := 0
	plan.Walk(b.node, nil, func(plan.Node) { steps++ })
	if steps > maxRepeatedSteps {
		b.failAt(a, diag.LimitExceeded, "appendpipe would repeat more than %d steps", maxRepeatedSteps)
	}
	piped := b.fork()
	piped.pipeline(a.Pipeline)
	b.unite(a, []*binder{b.fork(), piped}, sameKind)
}

func bindAppendCol(b *binder, a *syntax.AppendCol) {
	if b.origin == nil {
		b.failAt(a, diag.Semantic, "appendcol needs a query that starts with source=")
		return
	}
	beside := b.source(b.origin)
	beside.origin = b.origin
	beside.pipeline(a.Pipeline)
	present := beside.compute("present", boolConstant(true))
	b.node = &plan.Zip{Left: b.node, Right: beside.node}
	for _, theirs := range beside.scope.visible() {
		i := indexOf(b.scope.fields, theirs.name)
		if i < 0 || b.scope.fields[i].hidden {
			b.scope.remove(theirs.name)
			b.scope.add(beside.renamed(theirs, theirs.name)...)
		} else if a.Override {
			ours := b.scope.fields[i]
			if _, ok := value.Widen(ours.column.Of, theirs.column.Of); !ok {
				b.failAt(a, diag.Type, "cannot override %s, which is %s, with %s", ours.name, ours.column.Of, theirs.column.Of)
			}
			b.assign(ours.name, choose(present, theirs.column, ours.column))
		}
	}
	b.scope.add(beside.scope.where(field.isShownSpread)...)
}

func (b *binder) sources(sources []*syntax.Source) []*binder {
	parts := make([]*binder, len(sources))
	for i, source := range sources {
		parts[i] = b.source(source)
	}
	return parts
}

func bindMultisearch(b *binder, m *syntax.Multisearch) {
	b.unite(m, b.sources(m.Sources), sameKind)
	if f, ok := b.scope.find("@timestamp"); ok && !f.hidden {
		b.sortBy(plan.SortKey{Value: f.column, Descending: true})
	}
}

func bindUnion(b *binder, u *syntax.Union) {
	parts := b.sources(u.Sources)
	if u.Piped {
		parts = slices.Insert(parts, 0, b.fork())
	}
	b.unite(u, parts, orText)
	b.node = cut(b.node, u.MaxOut, "maxout")
}
