package function

import (
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
)

// What foreach is lowered to for collections.

func init() { register("Reshaping", foldFunctions) }

var slotOrLambda = paramOf("slot or lambda", value.Lambda, is(value.Int, value.Lambda), is())

var foldFunctions = []Function{
	{
		// $fold takes items, a tuple of state, and pairs of a slot of the state and the
		// lambda (item, index, state...) that sets it. It returns the last state.
		Name: "$fold", Sig: takes(anything, anything).more(slotOrLambda).returns(value.Array), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			items, _ := value.Coerce(args[0], value.Array)
			params := append(make([]value.Value, 2), args[1].Items()...)
			for i, item := range items.Items() {
				params[0], params[1] = item, value.OfInt(i)
				for step := range slices.Chunk(args[2:], 2) {
					next, err := step[1].Func()(params...)
					if err != nil {
						return value.Null, err
					}
					if next.Size() > maxValueBytes {
						return value.Null, diag.New(diag.LimitExceeded, "foreach builds a value of more than %d bytes", maxValueBytes)
					}
					state := &params[2+step[0].Long()]
					if state.Kind() == value.Int && next.Kind() == value.Long && value.Fits(value.Int, next.Long()) {
						next = value.OfInt(int(next.Long()))
					}
					*state = next
				}
			}
			return value.OfArray(params[2:]), nil
		},
	},
	{
		// $json_items is the items of a JSON array as numbers or as strings, or null.
		Name: "$json_items", Sig: takes(aString, aBoolean).returns(value.Array),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			array, as := gjson.Parse(args[0].Text()), value.String
			if !array.IsArray() || !jsondoc.Valid(array.Raw) {
				return value.Null, nil
			}
			if args[1].IsTrue() {
				as = value.Double
			}
			var items []value.Value
			for _, item := range array.ForEach {
				converted, _ := value.Coerce(value.FromJSON(item), as)
				items = append(items, converted)
			}
			return value.OfArray(items), nil
		},
	},
}
