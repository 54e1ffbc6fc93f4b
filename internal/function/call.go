package function

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Call is a function as called at one site, with conversion, null handling
// and multi-valued arguments taken care of. It is for use by one goroutine.
type Call struct {
	// Args holds the constants that need no conversion. The others, which Varying lists, must be set before each Apply.
	Args    []value.Value
	Varying []int

	env        *Env
	eval       Eval
	takesNulls bool
	overload   *Overload
	site       Site
	exact      []uint32 // per argument, the kinds that pass as they are
}

// Compile is Bind for a caller that has all the arguments at hand. The result may change them.
func (f *Function) Compile(env *Env, site Site) (Eval, error) {
	c, err := f.Bind(env, site)
	if err != nil {
		return nil, err
	}
	return c.apply, nil
}

// Bind prepares the function for one site.
func (f *Function) Bind(env *Env, site Site) (*Call, error) {
	overload, _, ok := f.Sig.Resolve(site.Types)
	if !ok {
		return nil, diag.New(diag.Type, "%s takes %s, not %v", f.Name, f.Sig, site.Types)
	}
	c := &Call{Args: make([]value.Value, len(site.Types)), env: env, eval: f.Eval, takesNulls: f.TakesNulls, overload: overload, site: site}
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
		if f.TakesNulls {
			c.exact[i] |= 1 << value.Undefined
		}
		if constant := site.Constants[i]; constant != nil && c.passes(i, *constant) && !holdsTimes(*constant) {
			c.Args[i] = *constant
		} else {
			c.Varying = append(c.Varying, i)
		}
	}
	prints := f.Prints || (site.Result == value.String && !slices.Contains(site.Types, value.Lambda))
	if prints && env.Zone != value.UTC {
		c.eval = onShownTimes(c.eval, overload)
	}
	return c, nil
}

// holdsTimes is true for what onShownTimes may change.
func holdsTimes(v value.Value) bool {
	return v.Kind() == value.Timestamp || v.Kind() == value.Array || v.Kind() == value.Struct
}

func (c *Call) passes(i int, arg value.Value) bool { return c.exact[i]&(1<<arg.Kind()) != 0 }

// Apply calls the function with Args.
func (c *Call) Apply() (value.Value, error) {
	for _, i := range c.Varying {
		if !c.passes(i, c.Args[i]) {
			return c.apply(c.env, c.Args)
		}
	}
	return c.eval(c.env, c.Args)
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

func (c *Call) apply(env *Env, args []value.Value) (value.Value, error) {
	for i, arg := range args {
		if c.passes(i, arg) {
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

func (c *Call) convert(env *Env, i int, arg value.Value) (value.Value, error) {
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
func (c *Call) applyToEach(env *Env, args []value.Value, i int) (value.Value, error) {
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
