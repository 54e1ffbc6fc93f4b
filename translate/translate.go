// Package translate turns a parsed query into a typed plan.
//
// A command is one file, which registers its binder. Naming is the scope's
// business, not the plan's: fields and rename add no node, and columns that
// nothing reads are pruned afterwards. Start reading at binder.
package translate

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

// Options are what binding needs beside the query.
type Options struct {
	Env *function.Env
	// Tables resolves a source's index patterns to one table per cluster.
	Tables func(patterns []string) ([]*schema.Table, error)
	// Fold evaluates an expression that reads no column.
	Fold func(plan.Expr) (value.Value, error)
	// UnmappedFields is auto, load, null or error.
	UnmappedFields string
	// Highlight is the JSON of a search's highlight section, or empty.
	Highlight string
}

// Bind resolves the names and types of a pipeline.
func Bind(pipeline *syntax.Pipeline, options Options) (*plan.Query, error) {
	b := &binder{binding: &binding{
		Options: options, resolved: resolve(pipeline), tables: map[string][]*schema.Table{}, guesses: map[*plan.Column]string{},
	}}
	b.pipeline(pipeline)
	b.showDatesAsWritten()
	b.showHighlights()
	if b.err != nil {
		return nil, b.err
	}
	query, root := &plan.Query{Needs: b.needs, Volatility: b.volatility}, &plan.Project{Input: b.node}
	for _, f := range b.scope.shown() {
		if f.spread != nil && len(f.spread.except) > 0 {
			f.column = b.compute("*", membersOf([]field{f}))
			root.Input = b.node
		}
		query.Outputs = append(query.Outputs, plan.Output{
			Name: f.name, Type: f.column.Of, Spread: f.spread != nil, InOrder: f.spread != nil && f.spread.inOrder,
		})
		root.Keep = append(root.Keep, f.column)
	}
	root = plan.Prune(arrange(root)).(*plan.Project)
	query.Root, query.Guesses = root, b.guessesIn(root)
	return query, nil
}

// binding is shared by the binders of one query. It keeps the first error;
// after that, look-ups return placeholders, so binders need no error checks.
type binding struct {
	Options
	err error
	// volatility is the highest of any call, including those folded to literals.
	volatility function.Volatility
	// guarded counts the conditional branches around the expression being bound.
	guarded int

	resolved *resolution
	tables   map[string][]*schema.Table
	needs    []plan.Need
	// guesses names the columns that are read without a mapping to vouch for them.
	guesses map[*plan.Column]string
}

// binder holds one pipeline as bound so far.
type binder struct {
	*binding
	node  plan.Node
	scope scope
	// outer is the enclosing pipeline of a subquery, whose fields it may read.
	outer *binder
	// locals are the lambda parameters in force, innermost last.
	locals []*plan.Column
	// after is what the commands after the current one need.
	after need
	// origin is the source that the pipeline starts with, if it has one.
	origin *syntax.Source
	// inCoalesce makes unknown names null.
	inCoalesce bool
}

var commandBinders = map[reflect.Type]func(*binder, syntax.Command){}

func register[C syntax.Command](bind func(*binder, C)) {
	commandBinders[reflect.TypeFor[C]()] = func(b *binder, c syntax.Command) { bind(b, c.(C)) }
}

func (b *binder) pipeline(pipeline *syntax.Pipeline) {
	b.origin = cmp.Or(originOf(pipeline), b.origin)
	for _, command := range pipeline.Commands {
		if b.err != nil {
			return
		}
		bind, ok := commandBinders[reflect.TypeOf(command)]
		if !ok {
			b.fail(fmt.Errorf("no binder for %T", command))
			return
		}
		before := b.scope
		b.after = b.resolved.after[command]
		bind(b, command)
		b.scope.noteRemovals(before, command, b.resolved.closing[command])
	}
}

// subsearch binds an independent pipeline.
func (b *binder) subsearch(pipeline *syntax.Pipeline) *binder {
	sub := b.empty()
	sub.pipeline(pipeline)
	return sub
}

// empty returns a binder with no rows and no fields, beside this one.
func (b *binder) empty() *binder {
	return &binder{binding: b.binding, outer: b.outer, node: &plan.Values{}}
}

// fork returns a binder that goes on from here without affecting this one.
func (b *binder) fork() *binder {
	forked := *b
	return &forked
}

func (b *binding) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *binding) failAt(at syntax.Expr, code diag.Code, format string, args ...any) {
	b.fail(diag.At(at.Where(), code, format, args...))
}

// failNear gives an error from a lower layer a position, if it has none.
func (b *binding) failNear(at syntax.Expr, err error) {
	if fault, ok := errors.AsType[*diag.Error](err); ok && fault.Span == (diag.Span{}) {
		placed := *fault
		placed.Span = at.Where()
		err = &placed
	}
	b.fail(err)
}

// filter keeps the rows for which condition is true.
func (b *binder) filter(condition plan.Expr) {
	b.node = &plan.Filter{Input: b.node, Condition: condition}
}

// compute returns a column that holds e, without naming it in the scope.
func (b *binder) compute(name string, e plan.Expr) *plan.Column {
	if column, ok := e.(*plan.Column); ok && (b.outer == nil || plan.SetOf(b.node.Columns())[column]) {
		return column
	}
	computed := plan.Assignment{Column: plan.NewColumn(name, e.Type()), Value: e}
	extend := &plan.Extend{Input: b.node}
	if previous, ok := b.node.(*plan.Extend); ok {
		*extend = *previous
	}
	extend.Computed = append(extend.Computed[:len(extend.Computed):len(extend.Computed)], computed)
	b.node = extend
	return computed.Column
}

// assign makes name stand for e, as eval does.
func (b *binder) assign(name string, e plan.Expr) { b.scope.set(name, b.compute(name, e)) }
