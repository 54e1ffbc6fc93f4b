package function

import (
	"strings"

	"pplproxy/internal/value"
)

// prepareDerived caches what is built from the text of some arguments, for as long
// as they stay the same. If they are literals, it is built at once to report
// any fault early.
func prepareDerived[T any](site Site, build func(texts []string) (T, error), eval func(T, []value.Value) (value.Value, error), positions ...int) (Eval, error) {
	var built T
	var err error
	texts, ready := make([]string, len(positions)), false
	apply := func(_ *Env, args []value.Value) (value.Value, error) {
		for i, position := range positions {
			if text := args[position].Text(); text != texts[i] {
				texts[i], ready = strings.Clone(text), false
			}
		}
		if !ready {
			built, err = build(texts)
			ready = true
		}
		if err != nil {
			return value.Null, err
		}
		return eval(built, args)
	}
	for i, position := range positions {
		constant := site.Constants[position]
		if constant == nil || constant.Kind() != value.String {
			return apply, nil
		}
		texts[i] = constant.Text()
	}
	built, err = build(texts)
	ready = true
	return apply, err
}

// withDerived prepares a function that needs something built from the text of
// its argument at position, such as a compiled pattern.
func withDerived[T any](position int, build func(string) (T, error), eval func(T, []value.Value) (value.Value, error)) func(*Env, Site) (Eval, error) {
	return func(_ *Env, site Site) (Eval, error) {
		return prepareDerived(site, func(texts []string) (T, error) { return build(texts[0]) }, eval, position)
	}
}
