package painless

import (
	"pplproxy/internal/function"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
)

func init() {
	specialForms[function.JSONExtractName] = callJSONExtract
	specialForms[function.JSONMemberName] = func(b *Builder, args []Term, result value.Type) Term {
		form := Form{Takes: []Kind{Text, Text}, Body: "return jsonMember(a, b);"}
		return b.shared(b.callForm("spath", []Form{form}, args, result))
	}
	Register("json_valid", Form{Takes: []Kind{Text}, Body: "return jsonBlanks(a, jsonSkip(a, jsonBlanks(a, 0), 0)) == a.length();"})
}

func callJSONExtract(b *Builder, args []Term, result value.Type) Term {
	text, ok := args[1].text()
	if len(args) != 2 || !ok {
		return b.Decline("json_extract with anything but one constant path")
	}
	path, err := jsondoc.ParsePath(text)
	if err != nil {
		return b.Decline("%v", err)
	}
	steps := []any{}
	for _, step := range path {
		switch {
		case step.Kind == jsondoc.Key:
			steps = append(steps, step.Key)
		case step.Kind == jsondoc.Every:
			steps = append(steps, -1)
		case step.Index < 0:
			return b.Decline("an index from the end of an array")
		default:
			steps = append(steps, step.Index)
		}
	}
	form := Form{Takes: []Kind{Text, Whole}, Body: "return jsonExtract(a, b);"}
	return b.shared(b.callForm("spath", []Form{form}, []Term{args[0], {code: b.param(steps), Type: value.Array}}, result))
}
