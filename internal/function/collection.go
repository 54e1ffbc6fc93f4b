package function

import (
	"slices"
	"strings"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

func init() { register("Collection", collectionFunctions) }

// anArray takes a single value as an array of one, since the cluster does not
// tell the two apart.
var anArray = paramOf("array", value.Array, is(value.Array), func(t value.Type) bool { return t != value.Lambda }).takenWhole()

var collectionFunctions = []Function{
	{
		Name: "array", Doc: "An array of the arguments, converted to their common type; to strings if one is a string.",
		Sig: takes().more(anything).returnsBy("array", func(args []value.Type) (value.Type, bool) {
			_, ok := itemType(args)
			return value.Array, ok
		}),
		TakesNulls: true, Prepare: prepareArray,
	},
	{
		Name: "array_length", Doc: "The number of items.", Sig: takes(anArray).returns(value.Int),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return value.OfInt(len(args[0].Items())), nil },
	},
	{
		Name: "mvcount", Doc: "The number of values that are not null: 1 for a single value, and null for none.",
		Sig: takes(anArray).returns(value.Int), Eval: countValues,
	},
	{
		Name: "split", Doc: "The parts of a string between occurrences of a delimiter; its characters if that is empty.",
		Sig: takes(aText, aString).returns(value.Array), Eval: split,
	},
	{
		Name: "mvjoin", Doc: "The items that are not null, joined by a delimiter.", Sig: takes(anArray, aString).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return joinTexts("mvjoin", args[0].Items(), args[1].Text())
		},
	},
	{
		Name: "mvappend", Doc: "One flat array of all values that are not null; null if there are none.",
		Sig: takes().more(anything).returns(value.Array), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if all := value.OfArray(args); hasValue(all) {
				return boundedArray("mvappend", slices.Collect(all.Elements()))
			}
			return value.Null, nil
		},
	},
	{
		Name: "mvdedup", Doc: "The first of each distinct item, without nulls.", Sig: takes(anArray).returns(value.Array),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			var kept []value.Value
			seen := map[string]bool{}
			for _, item := range args[0].Items() {
				if key := string(value.AppendKey(nil, item)); !item.IsNull() && !seen[key] {
					kept, seen[key] = append(kept, item), true
				}
			}
			return value.OfArray(kept), nil
		},
	},
	{
		Name: "mvfind", Doc: "The index, from 0, of the first item in which a regular expression matches; null if none.",
		Sig: takes(anArray, aPrintable).returns(value.Int), Prepare: withPattern(findItem), Prints: true,
	},
	{
		Name: "mvindex", Doc: "The item at an index, or the items from one index to another inclusive. The first is 0 and the last -1.",
		Sig: oneOf(
			takes(anArray, anInteger).returnsBy("type of the item", func([]value.Type) (value.Type, bool) { return value.Dynamic, true }),
			takes(anArray, anInteger, anInteger).returns(value.Array)),
		Eval: itemsAt,
	},
	{
		Name: "mvzip", Doc: "The items of two arrays joined in pairs by a delimiter (default a comma), as far as the shorter goes.",
		Sig: takes(anArray, anArray).optional(aString).returns(value.Array), Eval: zipItems, Prints: true,
	},
}

// arrayBuilder keeps an array within maxValueBytes.
type arrayBuilder struct {
	name  string
	items []value.Value
	size  int64
}

func (a *arrayBuilder) add(item value.Value) error {
	if a.size += item.Size(); a.size > maxValueBytes {
		return tooLarge(a.name)
	}
	a.items = append(a.items, item)
	return nil
}

func boundedArray(name string, items []value.Value) (value.Value, error) {
	if value.Row(items).Size() > maxValueBytes {
		return value.Null, tooLarge(name)
	}
	return value.OfArray(items), nil
}

func itemType(args []value.Type) (value.Type, bool) {
	if slices.Contains(args, value.Dynamic) || slices.Contains(args, value.Array) {
		return value.Dynamic, true
	}
	if slices.Contains(args, value.String) {
		return value.String, true
	}
	return commonType(args)
}

func prepareArray(_ *Env, site Site) (Eval, error) {
	common, _ := itemType(site.Types)
	return func(env *Env, args []value.Value) (value.Value, error) {
		items := make([]value.Value, len(args))
		for i, arg := range args {
			if arg.Kind() == value.Time && common == value.Timestamp {
				arg = value.OfTimestamp(onToday(env, arg))
			}
			items[i] = env.Zone.CoerceEach(arg, common)
		}
		return boundedArray("array", items)
	}, nil
}

func split(_ *Env, args []value.Value) (value.Value, error) {
	if args[0].Text() == "" {
		return value.OfArray(nil), nil
	}
	parts := arrayBuilder{name: "split"}
	for part := range strings.SplitSeq(args[0].Text(), args[1].Text()) {
		if err := parts.add(value.OfString(part)); err != nil {
			return value.Null, err
		}
	}
	return value.OfArray(parts.items), nil
}

func findItem(pattern *regex.Pattern, args []value.Value) (value.Value, error) {
	for i, item := range args[0].Items() {
		if item.IsNull() {
			continue
		}
		if found, err := pattern.Contains(item.Text()); found || err != nil {
			return value.OfInt(i), err
		}
	}
	return value.Null, nil
}

func itemsAt(_ *Env, args []value.Value) (value.Value, error) {
	items := args[0].Items()
	count := int64(len(items))
	index := func(v value.Value) int64 {
		if v.Long() < 0 {
			return clamped(v) + count
		}
		return clamped(v)
	}
	start := index(args[1])
	if len(args) == 3 {
		start = min(max(start, 0), count)
		return value.OfArray(items[start:min(max(index(args[2])+1, start), count)]), nil
	}
	if start < 0 || start >= count {
		return value.Null, nil
	}
	return items[start], nil
}

func zipItems(_ *Env, args []value.Value) (value.Value, error) {
	left, right, delimiter := args[0].Items(), args[1].Items(), ","
	if len(args) == 3 {
		delimiter = args[2].Text()
	}
	text := func(v value.Value) string {
		if v.IsNull() {
			return ""
		}
		return v.Text()
	}
	pairs := arrayBuilder{name: "mvzip"}
	for i := range min(len(left), len(right)) {
		if err := pairs.add(value.OfString(text(left[i]) + delimiter + text(right[i]))); err != nil {
			return value.Null, err
		}
	}
	return value.OfArray(pairs.items), nil
}

func countValues(_ *Env, args []value.Value) (value.Value, error) {
	count := 0
	for _, item := range args[0].Items() {
		if !item.IsNull() {
			count++
		}
	}
	if count == 0 {
		return value.Null, nil
	}
	return value.OfInt(count), nil
}
