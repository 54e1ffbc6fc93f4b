package translate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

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
	tables   map[sourceKey][]*schema.Table
	needs    []plan.Need
	warnings []string
	advice   []plan.Advice
	// window is for the next source that is bound. misjudged is set if some plan did not keep to its window.
	window    *windowed
	misjudged bool
	// lacking has the needed names that parts of sources do not map, and missedName is set if some name was not found.
	lacking    map[*schema.Table][]string
	missedName bool
	// elsewhere has those of them that other indices of the source map, and nulls the columns that stand for them.
	elsewhere map[*schema.Table][]string
	nulls     plan.ColumnSet
	// unmappedNames names the columns that are read without a mapping to vouch for them.
	unmappedNames map[*plan.Column]string
	// pairValues has the columns that hold values of extract.
	pairValues plan.ColumnSet
	// extracts is set once some text has been cut out of another.
	extracts bool
	// namesTakenAsNull counts the unknown names of SQL that unmapped_fields=null has let pass.
	namesTakenAsNull int
	// reportedTypes has the values to which SQL gives another type than the plan does.
	reportedTypes map[plan.Expr]reportedType
}

func newBinding(options Options, resolved *resolution) *binding {
	return &binding{
		Options: options, resolved: resolved, tables: map[sourceKey][]*schema.Table{},
		unmappedNames: map[*plan.Column]string{}, lacking: map[*schema.Table][]string{}, nulls: plan.ColumnSet{},
		pairValues: plan.ColumnSet{}, reportedTypes: map[plan.Expr]reportedType{},
	}
}

// again returns a changed binding of the same query, with the tables that this one has resolved.
func (b *binding) again(change func(*binding)) *binding {
	next := newBinding(b.Options, b.resolved)
	next.tables = b.tables
	change(next)
	return next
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
	// aggregated has the results of the aggregate calls in an expression that is bound after them.
	aggregated map[*syntax.Call]*plan.Column
	// inCoalesce makes unknown names null.
	inCoalesce bool
	scanned    *scanned
	selection
}

var commandBinders = map[reflect.Type]func(*binder, syntax.Command){}

func register[C syntax.Command](bind func(*binder, C)) {
	commandBinders[reflect.TypeFor[C]()] = func(b *binder, c syntax.Command) { bind(b, c.(C)) }
}

func (b *binder) pipeline(pipeline *syntax.Pipeline) {
	b.origin = cmp.Or(originOf(pipeline), b.origin)
	window := b.scoutWindow(pipeline)
	b.window = window
	for _, command := range pipeline.Commands {
		if b.stopped() {
			return
		}
		b.command(command)
		b.window = nil
		window.see(b.node)
	}
	b.misjudged = b.misjudged || (b.err == nil && !window.holds(b.binding))
}

func (b *binder) command(command syntax.Command) {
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

func (b *binding) fail(err error) { b.err = cmp.Or(b.err, err) }

// stopped reports whether binding has failed, or the query was cancelled. Loops over a query's parts ask it.
func (b *binding) stopped() bool {
	if ctx := b.Env.Context; ctx != nil && ctx.Err() != nil {
		b.fail(context.Cause(ctx))
	}
	return b.err != nil
}

func (b *binding) warn(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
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
	computed := plan.Assign(name, e)
	b.notePairValues(computed)
	extend := &plan.Extend{Input: b.node}
	if previous, ok := b.node.(*plan.Extend); ok {
		*extend = *previous
	}
	extend.Computed = extended(extend.Computed, computed, func(a plan.Assignment) bool { return a.Column == nil })
	b.node = extend
	return computed.Column
}

// extended appends to a list that other plans may share. It copies the list only if one of them has taken the next place.
func extended[T any](list []T, item T, isFree func(T) bool) []T {
	if len(list) < cap(list) && !isFree(list[:len(list)+1][len(list)]) {
		list = slices.Clip(list)
	}
	return append(list, item)
}

// assign makes name stand for e, as eval does.
func (b *binder) assign(name string, e plan.Expr) { b.scope.set(name, b.compute(name, e)) }

func (b *binder) sortBy(keys ...plan.SortKey) { b.node = &plan.Sort{Input: b.node, Keys: keys} }

// arrangeBy sorts for the sake of a later step, or by row numbers to bring an order back.
func (b *binder) arrangeBy(key plan.SortKey) {
	b.node = &plan.Sort{Input: b.node, Keys: []plan.SortKey{key}, Internal: true}
}

// update gives a field a new value, and leaves its place and visibility alone.
func (b *binder) update(f field, e plan.Expr) {
	column := b.compute(f.name, e)
	if i := indexOf(b.scope.fields, f.name); i >= 0 {
		b.scope.fields = slices.Clone(b.scope.fields)
		b.scope.fields[i].column = column
	} else {
		b.scope.set(f.name, column)
	}
}

// appendField makes name the last field, even if it was there before.
func (b *binder) appendField(name string, e plan.Expr) {
	b.assign(name, e)
	b.scope.moveLast(name)
}
