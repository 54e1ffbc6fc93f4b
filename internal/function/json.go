package function

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
)

// Every extraction of one value from JSON text is a call of one of these two, with
// the text and a constant.
const (
	// JSONExtractName takes a path. It is behind spath with a path.
	JSONExtractName = "json_extract"
	// JSONMemberName takes a name of the flattened document. It is behind the
	// names that are read after spath without a path.
	JSONMemberName = "$json_member"
)

// JSONItemsName turns text that is a JSON array into the texts of its items, and leaves other text.
const JSONItemsName = "$json_item_texts"

// JSONFlattenName is the function behind spath without a path.
const JSONFlattenName = "json_extract_all"

func init() { register("JSON functions", jsonFunctions) }

// jsonText takes an object of _source as the JSON that it was.
var jsonText = paramOf("json", value.String, is(value.String), is(value.Struct))

var jsonFunctions = []Function{
	ofText("json", "The text if it is valid JSON, else null.", jsonText, value.String, func(text string) value.Value {
		if !jsondoc.Valid(text) {
			return value.Null
		}
		return value.OfString(text)
	}),
	ofText("json_valid", "True if the text is valid JSON.", jsonText, value.Boolean, func(text string) value.Value {
		return value.OfBool(jsondoc.Valid(text))
	}),
	ofText("json_array_length", "The number of elements of a JSON array; null for anything else.", jsonText, value.Int,
		func(text string) value.Value {
			if tree, _ := jsondoc.Parse(text); tree.Kind() == value.Array {
				return value.OfInt(len(tree.Items()))
			}
			return value.Null
		}),
	ofText("json_keys", "The keys of a JSON object, as a JSON array; null for anything else.", jsonText, value.String, jsonKeys),
	ofText(JSONFlattenName, "Every scalar of a document as a string, under its flattened name, as `spath` without a path gives.", jsonText,
		value.Struct, jsondoc.Flatten),
	{
		Name: JSONItemsName, Sig: takes(aString).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if tree, _ := jsondoc.Parse(args[0].Text()); tree.Kind() == value.Array {
				items := make([]value.Value, len(tree.Items()))
				for i, item := range tree.Items() {
					items[i], _ = value.Coerce(item, value.String)
				}
				return value.OfArray(items), nil
			}
			return args[0], nil
		},
	},
	{
		Name: JSONMemberName, Sig: takes(jsonText, aString).returns(value.String), NeverFails: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return jsondoc.Member(args[0].Text(), args[1].Text()), nil
		},
	},
	{
		Name: JSONExtractName, Sig: takes(jsonText, aString).more(aString).returns(value.String), Prepare: prepareJSONExtract, NeverFails: true,
		Doc: "The value at a path such as `a{0}.b`, as a string. With several paths, a JSON array of their values.",
	},
	{
		Name: "json_object", Doc: "A JSON object of keys and values, given in turn.",
		Sig: takes().more(anything).returnsBy("string", keysAndValues), TakesNulls: true, Eval: jsonObject,
	},
	{
		Name: "json_array", Doc: "A JSON array of the values.",
		Sig: takes().more(anything).returns(value.String), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfString(value.OfArray(args).String()), nil
		},
	},
	{
		Name: "json_delete", Doc: "The document without the values at the paths.",
		Sig:     takes(jsonText, aString).more(aString).returns(value.String),
		Prepare: prepareJSONEdit(1, func(_, _ value.Value, _ bool) (value.Value, bool) { return value.Null, false }),
	},
	jsonEditor("json_set", "The document with a value set at each path whose parent exists. Paths and values are given in turn.",
		func(given, _ value.Value, _ bool) (value.Value, bool) { return given, true }),
	jsonEditor("json_append", "The document with a value added to the array at each path.",
		appending(func(given value.Value) []value.Value { return []value.Value{given} })),
	jsonEditor("json_extend", "Like json_append, but an array, or text that is a JSON array, adds its elements.",
		appending(elementsToAdd)),
}

func ofText(name, doc string, param Param, result value.Type, eval func(text string) value.Value) Function {
	return Function{
		Name: name, Doc: doc, Sig: takes(param).returns(result),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return eval(args[0].Text()), nil },
	}
}

func jsonKeys(text string) value.Value {
	tree, _ := jsondoc.Parse(text)
	if tree.Kind() != value.Struct {
		return value.Null
	}
	var keys []value.Value
	for _, m := range tree.Members() {
		keys = append(keys, value.OfString(m.Name))
	}
	return value.OfString(value.OfArray(keys).String())
}

func keysAndValues(args []value.Type) (value.Type, bool) {
	for pair := range slices.Chunk(args, 2) {
		if len(pair) < 2 || (pair[0] != value.String && pair[0] != value.Dynamic) {
			return value.Undefined, false
		}
	}
	return value.String, true
}

func jsonObject(_ *Env, args []value.Value) (value.Value, error) {
	object := value.OfStruct(nil)
	for pair := range slices.Chunk(args, 2) {
		if pair[0].IsNull() {
			return value.Null, diag.New(diag.Evaluation, "a key of json_object is null")
		}
		object = jsondoc.Edit(object, jsondoc.Path{{Key: pair[0].Text()}},
			func(value.Value, bool) (value.Value, bool) { return pair[1], true })
	}
	return value.OfString(object.String()), nil
}

// jsonPaths holds the parsed paths of a call by argument, nil where not constant.
type jsonPaths []*jsondoc.Path

// constantJSONPaths parses every stride-th argument after the document.
func constantJSONPaths(site Site, stride int) (jsonPaths, error) {
	paths := make(jsonPaths, len(site.Constants))
	for i := 1; i < len(paths); i += stride {
		if constant := site.Constants[i]; constant != nil && constant.Kind() == value.String {
			path, err := jsondoc.ParsePath(constant.Text())
			if err != nil {
				return nil, diag.New(diag.Evaluation, "%v", err)
			}
			paths[i] = &path
		}
	}
	return paths, nil
}

// at is false for a computed path that is not one, which finds nothing.
func (paths jsonPaths) at(args []value.Value, i int) (jsondoc.Path, bool) {
	if paths[i] != nil {
		return *paths[i], true
	}
	path, err := jsondoc.ParsePath(args[i].Text())
	return path, err == nil
}

func prepareJSONExtract(_ *Env, site Site) (Eval, error) {
	paths, err := constantJSONPaths(site, 1)
	return func(_ *Env, args []value.Value) (value.Value, error) {
		if len(args) == 2 {
			if path, ok := paths.at(args, 1); ok {
				return jsondoc.Extract(args[0].Text(), path), nil
			}
			return value.Null, nil
		}
		found := make([]value.Value, len(args)-1)
		for i := range found {
			if path, ok := paths.at(args, i+1); ok {
				found[i] = jsondoc.Find(args[0].Text(), path)
			}
		}
		return value.OfString(value.OfArray(found).String()), nil
	}, err
}

// jsonChange is a jsondoc.Change that also gets the value given with the path.
type jsonChange func(given, old value.Value, exists bool) (value.Value, bool)

func jsonEditor(name, doc string, change jsonChange) Function {
	pathsAndValues := func(args []value.Type) (value.Type, bool) { return keysAndValues(args[1:]) }
	return Function{
		Name: name, Doc: doc, Prepare: prepareJSONEdit(2, change),
		Sig: takes(jsonText, aString, anything).more(anything).returnsBy("string", pathsAndValues),
	}
}

func prepareJSONEdit(stride int, change jsonChange) func(*Env, Site) (Eval, error) {
	return func(_ *Env, site Site) (Eval, error) {
		paths, err := constantJSONPaths(site, stride)
		return func(_ *Env, args []value.Value) (value.Value, error) {
			tree, ok := jsondoc.Parse(args[0].Text())
			if !ok {
				return value.Null, nil
			}
			for i := 1; i < len(args); i += stride {
				if path, ok := paths.at(args, i); ok {
					tree = jsondoc.Edit(tree, path, func(old value.Value, exists bool) (value.Value, bool) {
						return change(args[i+stride-1], old, exists)
					})
				}
			}
			return value.OfString(tree.String()), nil
		}, err
	}
}

func appending(items func(given value.Value) []value.Value) jsonChange {
	return func(given, old value.Value, exists bool) (value.Value, bool) {
		if old.Kind() != value.Array {
			return old, exists
		}
		return value.OfArray(slices.Concat(old.Items(), items(given))), true
	}
}

// elementsToAdd reads the numbers of a JSON array as doubles, as the plugin does.
func elementsToAdd(given value.Value) []value.Value {
	if given.Kind() == value.String {
		if tree, _ := jsondoc.Parse(given.Text()); tree.Kind() == value.Array {
			given = withDoubles(tree)
		}
	}
	if given.Kind() == value.Array {
		return given.Items()
	}
	return []value.Value{given}
}

// withDoubles changes a tree that the caller owns.
func withDoubles(tree value.Value) value.Value {
	switch kind := tree.Kind(); {
	case kind.IsNumeric():
		return value.OfDouble(tree.Double())
	case kind == value.Array:
		for i, item := range tree.Items() {
			tree.Items()[i] = withDoubles(item)
		}
	case kind == value.Struct:
		for i, m := range tree.Members() {
			tree.Members()[i].Value = withDoubles(m.Value)
		}
	}
	return tree
}
