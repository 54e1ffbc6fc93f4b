package function

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Compile returns the function as called at one site, with conversion, null
// handling and multi-valued arguments taken care of. The result may change its
// args, and is for use by one goroutine.
func (f *Function) Compile(env *Env, site Site) (Eval, error) {
	overload, _, ok := f.Sig.Resolve(site.Types)
	if !ok {
		return nil, diag.New(diag.Type, "%s takes %s, not %v", f.Name, f.Sig, site.Types)
	}
	c := &call{eval: f.Eval, takesNulls: f.TakesNulls, overload: overload, site: site}
	if f.Prepare != nil {
		var err error
		if c.eval, err = f.Prepare(env, site); err != nil {
			return nil, err
		}
	}
	c.exact = make([]uint32, len(site.Types))
	for i := range site.Types {
		for kind := value.Boolean; kind < value.Dynamic; kind++ {
			if p := overload.param(i); p.exact(kind) && (kind != value.Array || p.whole) {
				c.exact[i] |= 1 << kind
			}
		}
	}
	prints := f.Prints || (site.Result == value.String && !slices.Contains(site.Types, value.Lambda))
	if prints && env.Zone != value.UTC {
		c.eval = onShownTimes(c.eval, overload)
	}
	return c.apply, nil
}

// onShownTimes puts on the query's clocks the timestamps in the parameters that take any type.
func onShownTimes(eval Eval, overload *Overload) Eval {
	return func(env *Env, args []value.Value) (value.Value, error) {
		for i, arg := range args {
			if p := overload.param(i); p.whole || p.exact(value.Struct) {
				args[i] = env.Zone.Shown(arg)
			}
		}
		return eval(env, args)
	}
}

type call struct {
	eval       Eval
	takesNulls bool
	overload   *Overload
	site       Site
	exact      []uint32 // per argument, the kinds that pass as they are
}

func (c *call) apply(env *Env, args []value.Value) (value.Value, error) {
	for i, arg := range args {
		if c.exact[i]&(1<<arg.Kind()) != 0 {
			continue
		}
		if arg.Kind() == value.Array {
			return c.applyToEach(env, args, i)
		}
		if !arg.IsNull() {
			var err error
			if args[i], err = c.convert(env, i, arg); err != nil {
				return value.Null, err
			}
		}
		if args[i].IsNull() && !c.takesNulls {
			return value.Null, nil
		}
	}
	return c.eval(env, args)
}

func (c *call) convert(env *Env, i int, arg value.Value) (value.Value, error) {
	p := c.overload.param(i)
	arg, err := p.convert(env, arg)
	if err == nil && c.site.Types[i] == value.String && p.converted == value.Double {
		// Text in a string column is always a double, whatever its digits.
		arg, _ = value.Coerce(arg, value.Double)
	}
	return arg, err
}

// applyToEach maps the call over a multi-valued argument. A condition holds if
// it holds for any of the values.
func (c *call) applyToEach(env *Env, args []value.Value, i int) (value.Value, error) {
	var results []value.Value
	for element := range args[i].Elements() {
		each := slices.Clone(args)
		each[i] = element
		result, err := c.apply(env, each)
		if err != nil {
			return value.Null, err
		}
		if !result.IsNull() {
			results = append(results, result)
		}
	}
	switch {
	case len(results) == 0:
		return value.Null, nil
	case c.site.Result == value.Boolean:
		return value.OfBool(slices.ContainsFunc(results, value.Value.IsTrue)), nil
	}
	return args[i].WithItems(results), nil
}
