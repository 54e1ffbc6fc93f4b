package function

import "pplproxy/internal/value"

func init() { register("Collection", higherOrderFunctions) }

var aLambda = paramOf("lambda", value.Lambda, is(value.Lambda), is())

var higherOrderFunctions = []Function{
	{
		Name: "forall", Doc: "True if a condition such as `x -> x > 0` is true of every item.",
		Sig: takes(anArray, aLambda).returns(value.Boolean), Eval: anyItemIs(false),
	},
	{
		Name: "exists", Doc: "True if a condition is true of some item.",
		Sig: takes(anArray, aLambda).returns(value.Boolean), Eval: anyItemIs(true),
	},
	{
		Name: "filter", Doc: "The items of which a condition is true.", Sig: takes(anArray, aLambda).returns(value.Array),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			var kept []value.Value
			for _, item := range args[0].Items() {
				if holds, err := invoke(env, args[1], item); err != nil {
					return value.Null, err
				} else if holds.IsTrue() {
					kept = append(kept, item)
				}
			}
			return value.OfArray(kept), nil
		},
	},
	{
		Name: "transform", Doc: "Each item mapped by `x -> ...`, or by `(x, i) -> ...` with its index from 0.",
		Sig: takes(anArray, aLambda).returns(value.Array), Eval: transformItems,
	},
	{
		Name: "mvmap", Usage: "mvmap(array, expression)", Returns: "array",
		Doc: "Each item mapped by an expression, in which the array's field name stands for the item.",
	},
	{
		Name: "reduce", Doc: "A start value folded with each item by `(acc, x) -> ...`, then optionally finished by `acc -> ...`.",
		Sig: takes(anArray, anything, aLambda).optional(aLambda).
			returnsBy("type of the last lambda", func([]value.Type) (value.Type, bool) { return value.Dynamic, true }),
		TakesNulls: true, Eval: reduceItems,
	},
}

// invoke watches for cancellation, since nested lambdas can work for long on one row.
func invoke(env *Env, lambda value.Value, args ...value.Value) (value.Value, error) {
	if err := env.Context.Err(); err != nil {
		return value.Null, err
	}
	if lambda.IsNull() {
		return value.Null, nil
	}
	return lambda.Func()(args...)
}

// anyItemIs returns wanted if the condition is that for some item, else its opposite.
func anyItemIs(wanted bool) Eval {
	return func(env *Env, args []value.Value) (value.Value, error) {
		for _, item := range args[0].Items() {
			if holds, err := invoke(env, args[1], item); err != nil || holds.IsTrue() == wanted {
				return value.OfBool(wanted), err
			}
		}
		return value.OfBool(!wanted), nil
	}
}

func transformItems(env *Env, args []value.Value) (value.Value, error) {
	mapped := arrayBuilder{name: "transform"}
	for i, item := range args[0].Items() {
		result, err := invoke(env, args[1], item, value.OfInt(i))
		if err == nil {
			err = mapped.add(result)
		}
		if err != nil {
			return value.Null, err
		}
	}
	return value.OfArray(mapped.items), nil
}

func reduceItems(env *Env, args []value.Value) (result value.Value, err error) {
	if args[0].IsNull() {
		return value.Null, nil
	}
	result = args[1]
	for _, item := range args[0].Items() {
		if result, err = invoke(env, args[2], result, item); err != nil {
			return value.Null, err
		}
	}
	if len(args) == 4 {
		result, err = invoke(env, args[3], result)
	}
	if start := args[1].Kind(); start.IsInteger() && result.Kind().IsInteger() {
		result = wholeNumber(start, result.Long()) // arithmetic widens, but the accumulator keeps its type
	}
	return result, err
}
