package function

import "pplproxy/internal/value"

func init() { register("Logical operators", logicFunctions) }

var logicFunctions = []Function{
	{
		Name: "and", Doc: "False if either side is false, else null if either is null.",
		Sig: takes(aBoolean, aBoolean).returns(value.Boolean), TakesNulls: true, Eval: decidedBy(false),
	},
	{
		Name: "or", Doc: "True if either side is true, else null if either is null.",
		Sig: takes(aBoolean, aBoolean).returns(value.Boolean), TakesNulls: true, Eval: decidedBy(true),
	},
	{
		Name: "xor", Doc: "True if exactly one side is true.",
		Sig: takes(aBoolean, aBoolean).returns(value.Boolean),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfBool(args[0].IsTrue() != args[1].IsTrue()), nil
		},
	},
	{
		Name: "not", Doc: "The opposite; null stays null.",
		Sig: takes(aBoolean).returns(value.Boolean),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfBool(!args[0].IsTrue()), nil
		},
	},
	{
		Name: "isnull", Doc: "True if the value is null or missing, or an array with no value in it.",
		Sig: takes(anything).returns(value.Boolean), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return value.OfBool(!hasValue(args[0])), nil },
	},
	{
		Name: "isnotnull", Aliases: []string{"ispresent"}, Doc: "The opposite of isnull.",
		Sig: takes(anything).returns(value.Boolean), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return value.OfBool(hasValue(args[0])), nil },
	},
}

func hasValue(v value.Value) bool {
	if v.Kind() != value.Array {
		return !v.IsNull()
	}
	for range v.Elements() {
		return true
	}
	return false
}

func decidedBy(decisive bool) Eval {
	return func(_ *Env, args []value.Value) (value.Value, error) {
		result := value.OfBool(!decisive)
		for _, arg := range args {
			if arg.IsNull() {
				result = value.Null
			} else if arg.IsTrue() == decisive {
				return arg, nil
			}
		}
		return result, nil
	}
}
