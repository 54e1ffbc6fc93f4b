package translate

import "pplproxy/translate/syntax"

func init() { register(bindWhere) }

func bindWhere(b *binder, w *syntax.Filter) { b.filter(b.condition(w.Condition)) }
