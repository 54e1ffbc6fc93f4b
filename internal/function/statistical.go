package function

import "pplproxy/internal/value"

func init() { register("Statistical", statisticalFunctions) }

var statisticalFunctions = []Function{
	extremeArgument("max", "The greatest argument that is not null. Any string is greater than any number.", 1),
	extremeArgument("min", "The least argument that is not null. Any number is less than any string.", -1),
	{Name: "sum", Usage: "sum(number[, number...])", Returns: "the widest type", Doc: "The arguments added up; null if any is null."},
	{Name: "avg", Usage: "avg(number[, number...])", Returns: "double", Doc: "The mean of the arguments; null if any is null."},
}

func extremeArgument(name, doc string, direction int) Function {
	return Function{
		Name: name, Doc: doc, TakesNulls: true,
		Sig: takes(anything).more(anything).returnsBy("type of the chosen argument", func(args []value.Type) (value.Type, bool) {
			for _, t := range args {
				if t != args[0] || t == value.Array {
					return value.Dynamic, true
				}
			}
			return args[0], true
		}),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			var best value.Value
			for element := range value.OfArray(args).Elements() {
				if best.IsNull() || value.Compare(env.Zone.Comparable(element), env.Zone.Comparable(best))*direction > 0 {
					best = element
				}
			}
			return best, nil
		},
	}
}
