package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() {
	registerExpr(compileColumn)
	registerExpr(compileCall)
	registerExpr(compileCase)
	registerExpr(compileLambda)
	registerExpr(func(_ *compiler, e *plan.Literal) evaluator {
		return func(value.Row) (value.Value, error) { return e.Value, nil }
	})
	registerExpr(func(c *compiler, e *plan.Convert) evaluator {
		return c.then(e.Value, func(v value.Value) value.Value { return c.x.Env.Zone.CoerceEach(v, e.To) })
	})
	registerExpr(func(c *compiler, e *plan.Member) evaluator {
		return c.then(e.Value, func(v value.Value) value.Value { return v.At(e.Path) })
	})
}

// evaluator computes an expression. It is for use by one goroutine.
type evaluator func(row value.Row) (value.Value, error)

// compiler turns expressions over rows of some columns into closures. It keeps
// the first error in err.
type compiler struct {
	x       *Execution
	columns []*plan.Column
	// block is set where the columns come from a worker's block, and not from the row.
	block *blockScope
	// shared is what the calls of these expressions have in common.
	shared *function.Shared
	err    error
}

var exprCompilers = map[reflect.Type]func(*compiler, plan.Expr) evaluator{}

func registerExpr[E plan.Expr](compile func(*compiler, E) evaluator) {
	exprCompilers[reflect.TypeFor[E]()] = func(c *compiler, e plan.Expr) evaluator { return compile(c, e.(E)) }
}

func (x *Execution) compiler(columns []*plan.Column) *compiler {
	return &compiler{x: x, columns: columns, shared: &function.Shared{}}
}

// binding returns an execution in which columns read from cells.
func (x *Execution) binding(columns []*plan.Column, cells value.Row) *Execution {
	inner := *x
	inner.bound = map[*plan.Column]*value.Value{}
	maps.Copy(inner.bound, x.bound)
	for i, column := range columns {
		inner.bound[column] = &cells[i]
	}
	return &inner
}

// Evaluate computes an expression that reads no column.
func (x *Execution) Evaluate(e plan.Expr) (value.Value, error) {
	c := x.compiler(nil)
	eval := c.expr(e)
	if c.err == nil {
		return eval(nil)
	}
	return value.Null, c.err
}

func (c *compiler) fail(err error) evaluator {
	c.err = cmp.Or(c.err, err)
	return nil
}

func (c *compiler) expr(e plan.Expr) evaluator {
	compile, ok := exprCompilers[reflect.TypeOf(e)]
	if !ok {
		return c.fail(fmt.Errorf("the coordinator cannot compute %s", plan.Describe(e)))
	}
	if c.block != nil {
		return c.block.compile(e, func() evaluator { return compile(c, e) })
	}
	return compile(c, e)
}

// evaluators compute several expressions.
type evaluators []evaluator

func (c *compiler) exprs(list []plan.Expr) evaluators {
	compiled := make(evaluators, len(list))
	for i, e := range list {
		compiled[i] = c.expr(e)
	}
	return compiled
}

// into writes one result to each cell of out.
func (list evaluators) into(out, row value.Row) (err error) {
	for i, eval := range list {
		if out[i], err = eval(row); err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) then(e plan.Expr, finish func(value.Value) value.Value) evaluator {
	eval := c.expr(e)
	return func(row value.Row) (value.Value, error) {
		v, err := eval(row)
		return finish(v), err
	}
}

func compileColumn(c *compiler, column *plan.Column) evaluator {
	if i := slices.Index(c.columns, column); i >= 0 {
		return func(row value.Row) (value.Value, error) { return row[i], nil }
	}
	if cell, ok := c.x.bound[column]; ok {
		return func(value.Row) (value.Value, error) { return *cell, nil }
	}
	return c.fail(fmt.Errorf("column %s is not in the operator's input", column.Name))
}

func compileCall(c *compiler, call *plan.Call) evaluator {
	env, args, site := c.x.Env, c.exprs(call.Args), plan.SiteOf(call.Args, call.Of)
	site.Shared = c.shared
	compiled, err := call.Fn.Bind(env, site)
	if err != nil {
		return c.fail(err)
	}
	values, varying := compiled.Args, compiled.Varying
	if call.Fn.Name == "and" || call.Fn.Name == "or" {
		// A left side that decides guards the right from errors.
		decisive := call.Fn.Name == "or"
		return func(row value.Row) (value.Value, error) {
			for i, arg := range args {
				v, err := arg(row)
				if err != nil || (v.Kind() == value.Boolean && v.IsTrue() == decisive) {
					return v, err
				}
				values[i] = v
			}
			return compiled.Apply()
		}
	}
	return func(row value.Row) (_ value.Value, err error) {
		for _, i := range varying {
			if values[i], err = args[i](row); err != nil {
				return value.Null, err
			}
		}
		return compiled.Apply()
	}
}

func compileCase(c *compiler, e *plan.Case) evaluator {
	var whens, thens evaluators
	for _, branch := range e.Branches {
		whens, thens = append(whens, c.expr(branch.When)), append(thens, c.expr(branch.Then))
	}
	otherwise := c.expr(e.Else)
	return func(row value.Row) (value.Value, error) {
		for i, when := range whens {
			if holds, err := when(row); err != nil {
				return value.Null, err
			} else if holds.IsTrue() {
				return thens[i](row)
			}
		}
		return otherwise(row)
	}
}

func compileLambda(c *compiler, lambda *plan.Lambda) evaluator {
	params := make(value.Row, len(lambda.Params))
	inner := c.x.binding(lambda.Params, params).compiler(c.columns)
	inner.block = c.block
	body := inner.expr(lambda.Body)
	if inner.err != nil {
		return c.fail(inner.err)
	}
	var current value.Row
	fn := value.OfFunc(func(args ...value.Value) (value.Value, error) {
		copy(params, args)
		return body(current)
	})
	return func(row value.Row) (value.Value, error) {
		current = row
		return fn, nil
	}
}
