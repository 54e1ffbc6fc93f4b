package translate

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
	"slices"
	"strings"
)

// instant reads a date, or text without an offset, on the clocks of the query's time zone.
func (b *binder) instant(e plan.Expr) plan.Expr {
	if t := e.Type(); b.Env.Zone == nil || (t != value.String && t != value.Date) {
		return e
	}
	return b.plainCall(&syntax.Literal{}, function.FromLocalName, e)
}

// local turns the instants in e into what the clocks of the query's time zone show.
func (b *binder) local(e plan.Expr, types ...value.Type) plan.Expr {
	if b.Env.Zone == nil || !slices.Contains(append(types, value.Timestamp), e.Type()) {
		return e
	}
	return b.plainCall(&syntax.Literal{}, function.ToLocalName, e)
}

// callInZone binds a call in a query that has a time zone.
func (b *binder) callInZone(at syntax.Expr, name string, args []plan.Expr) plan.Expr {
	plain := b.plainCall(at, name, args...)
	fn, _ := function.Lookup(name)
	if b.err != nil {
		return plain
	}
	each := func(change func(plan.Expr) plan.Expr, from int) plan.Expr {
		changed := slices.Clone(args)
		for i := from; i < len(args); i++ {
			changed[i] = change(args[i])
		}
		return b.plainCall(at, name, changed...)
	}
	switch isUTC := strings.HasPrefix(strings.ToLower(name), "utc_"); {
	case fn.Name == function.SpanName && plain.Type() == value.Timestamp:
		return b.plainCall(at, name, b.instant(args[0]), args[1], textConstant(b.Env.Zone.String()))
	case !fn.ReadsClocks() && plain.Type() == value.String && fn.Name != "coalesce":
		return each(func(e plan.Expr) plan.Expr { return b.local(e) }, 0)
	case !fn.ReadsClocks(), fn.Name == function.RelativeTimeName, fn.Name == "sysdate", fn.Name == "now" && !isUTC,
		isUTC && fn.Name != "now", len(args) == 1 && (fn.Name == "from_unixtime" || (fn.Name == "timestamp" && args[0].Type() == value.Timestamp)):
		return plain
	case fn.Name == "curdate" || fn.Name == "curtime":
		return b.call(at, strings.TrimPrefix(fn.Name, "cur"), b.call(at, "now"))
	case fn.Name == "from_unixtime":
		return b.call(at, "date_format", b.call(at, name, args[0]), args[1])
	case fn.Name == "strftime" && args[0].Type().IsNumeric():
		return b.call(at, name, b.call(at, "from_unixtime", args[0]), args[1])
	case fn.Name == "unix_timestamp":
		return each(b.instant, 0)
	case countsTime(fn.Name, args):
		return each(b.instant, len(args)%2) // a first of three is the unit
	}
	onClocks := each(func(e plan.Expr) plan.Expr { return b.local(e, value.String, value.Dynamic) }, 0)
	if onClocks.Type() == value.Timestamp {
		return b.plainCall(at, function.FromLocalName, onClocks)
	}
	return onClocks
}

// countsTime reports whether a call adds or counts units under a day, which a change of the clocks leaves as long as they are.
func countsTime(name string, args []plan.Expr) bool {
	return slices.ContainsFunc(args, func(e plan.Expr) bool {
		literal, ok := e.(*plan.Literal)
		if ok && literal.Value.Kind() == value.Interval {
			_, unit := literal.Value.Interval()
			return unit < value.Day
		}
		if ok && e == args[0] && (name == "timestampadd" || name == "timestampdiff") {
			unit, known := value.ParseUnit(literal.Value.Text())
			return known && unit < value.Day
		}
		return false
	})
}
