package function

import (
	"strings"

	"pplproxy/internal/value"
)

func init() { register("Conditional", conditionFunctions) }

var conditionFunctions = []Function{
	{
		Name: "if", Usage: "if(condition, a, b)", Returns: "the common type",
		Doc: "a if the condition is true, otherwise b. Only the chosen side is evaluated.",
	},
	{
		Name: "case", Usage: "case(condition, value[, condition, value]... [else default])", Returns: "the common type",
		Doc: "The value after the first true condition; otherwise the default, or null. The values cannot mix strings and numbers.",
	},
	{Name: "nullif", Usage: "nullif(a, b)", Returns: "type of the first argument", Doc: "Null if a equals b, otherwise a."},
	{
		Name: "coalesce", Aliases: []string{"ifnull"},
		Doc: "The first argument that is not null, as text if the types have nothing else in common. " +
			"In coalesce, a field that does not exist is null.",
		Sig: takes(anything).more(anything).returnsBy("the common type", commonType), TakesNulls: true,
		Prepare: prepareCoalesce,
	},
	emptiness("isempty", "True for null and for an empty string.", func(s string) string { return s }),
	emptiness("isblank", "True for null and for a string of nothing but white space.", strings.TrimSpace),
}

func prepareCoalesce(_ *Env, site Site) (Eval, error) {
	return func(env *Env, args []value.Value) (value.Value, error) {
		i := 0
		for i < len(args)-1 && !hasValue(args[i]) {
			i++
		}
		if site.Types[i] == site.Result {
			return args[i], nil
		}
		return env.Zone.CoerceEach(args[i], site.Result), nil
	}, nil
}

func commonType(args []value.Type) (value.Type, bool) {
	common, ok := value.Undefined, true
	for i := 0; ok && i < len(args); i++ {
		common, ok = value.Widen(common, args[i])
	}
	return common, ok
}

func emptiness(name, doc string, trim func(string) string) Function {
	return Function{
		Name: name, Doc: doc, Sig: takes(anything).returns(value.Boolean), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			for element := range args[0].Elements() {
				if element.Kind() != value.String || trim(element.Text()) != "" {
					return value.OfBool(false), nil
				}
			}
			return value.OfBool(true), nil
		},
	}
}
