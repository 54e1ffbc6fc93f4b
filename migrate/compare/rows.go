package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	shownRows = 20
	// mostStrays bounds the search for partners among rows that sorting did not pair.
	mostStrays = 2000
	// singleTolerance is the least for a column of 32-bit floats.
	singleTolerance = 1e-6
)

// imprint is some JSON values, as the part that must be equal and the part that must be near.
type imprint struct {
	exact  string
	floats []float
}

type float struct{ value, tolerance float64 }

type printer struct {
	exact  []byte
	floats []float
}

func (p *printer) done() imprint { return imprint{exact: string(p.exact), floats: p.floats} }

// add takes a number as a float if it is written as one, or if isFloat.
func (p *printer) add(v gjson.Result, isFloat bool, tolerance float64) {
	switch {
	case v.Type == gjson.Number && (isFloat || strings.ContainsAny(v.Raw, ".eE")):
		p.floats = append(p.floats, float{v.Num, tolerance})
		p.exact = append(p.exact, '~')
	case v.Type == gjson.String:
		p.exact = strconv.AppendQuote(p.exact, v.Str)
	case v.IsArray():
		p.exact = append(p.exact, '[')
		for _, item := range v.ForEach {
			p.add(item, isFloat, tolerance)
		}
	case v.IsObject():
		var members [][2]gjson.Result
		for key, member := range v.ForEach {
			members = append(members, [2]gjson.Result{key, member})
		}
		slices.SortFunc(members, func(a, b [2]gjson.Result) int { return cmp.Compare(a[0].Str, b[0].Str) })
		p.exact = append(p.exact, '{')
		for _, member := range members {
			p.add(member[0], false, 0)
			p.add(member[1], isFloat, tolerance)
		}
	default:
		p.exact = append(p.exact, v.Raw...)
	}
	p.exact = append(p.exact, ';')
}

func (p imprint) near(other imprint) bool {
	return p.exact == other.exact && slices.EqualFunc(p.floats, other.floats, func(a, b float) bool {
		return a.value == b.value || math.Abs(a.value-b.value) <= a.tolerance*max(math.Abs(a.value), math.Abs(b.value))
	})
}

func (p imprint) compare(other imprint) int {
	return cmp.Or(cmp.Compare(p.exact, other.exact),
		slices.CompareFunc(p.floats, other.floats, func(a, b float) int { return cmp.Compare(a.value, b.value) }))
}

type row struct {
	cells      []gjson.Result
	whole, key imprint
}

// promise is what a request says about its rows.
type promise struct {
	// sorted rows are in the order of their keys. Rows with equal keys tie.
	sorted bool
	// hiddenKeys is set if the keys lack some of what the rows were sorted by.
	hiddenKeys bool
	// cutBefore and cutAfter say that rows were dropped at that end.
	cutBefore, cutAfter bool
	// choice, if not empty, is why two right answers may differ in any way.
	choice string
}

func compareRows(columns []string, from, to []row, p promise) Verdict {
	onlyFrom, onlyTo := unpaired(from, to)
	v := Verdict{Outcome: Different, Columns: columns, From: shown(onlyFrom), To: shown(onlyTo)}
	v.Why = fmt.Sprintf("%d of %d rows are only in from, and %d of %d only in to", len(onlyFrom), len(from), len(onlyTo), len(to))
	sameKeys := slices.EqualFunc(from, to, func(a, b row) bool { return a.key.near(b.key) })
	switch sameRows := len(onlyFrom)+len(onlyTo) == 0; {
	case sameRows && sameKeys && (!p.hiddenKeys || firstMoved(from, to) < 0):
		return Verdict{}
	case sameRows:
		at := max(firstMoved(from, to), 0)
		v.Why, v.From, v.To = fmt.Sprintf("the order differs from row %d on", at+1), shown(from[at:]), shown(to[at:])
		if sameKeys {
			v.Outcome, v.Why = Inconclusive, v.Why+"; the result does not show what it is sorted by, so the rows may tie"
		}
	case sameKeys && (p.cutBefore || p.cutAfter) && (!p.sorted || p.hiddenKeys):
		v.Outcome, v.Why = Inconclusive, v.Why+"; the result is cut without a visible order, so it may keep any rows"
	case sameKeys && tieAtCut(onlyFrom, from, p) && tieAtCut(onlyTo, to, p):
		v.Outcome, v.Why = Inconclusive, v.Why+"; they tie where the result is cut"
		if !from[0].key.near(from[len(from)-1].key) { // some rows did compare
			return Verdict{}
		}
	}
	if v.Outcome == Different && p.choice != "" {
		v.Outcome, v.Why = Inconclusive, v.Why+"; "+p.choice
	}
	return v
}

func firstMoved(from, to []row) int {
	for i := range from {
		if !from[i].whole.near(to[i].whole) {
			return i
		}
	}
	return -1
}

func tieAtCut(strays, all []row, p promise) bool {
	return !slices.ContainsFunc(strays, func(r row) bool {
		atStart, atEnd := p.cutBefore && r.key.near(all[0].key), p.cutAfter && r.key.near(all[len(all)-1].key)
		return !atStart && !atEnd
	})
}

// unpaired returns the rows of each side that have no partner on the other.
func unpaired(from, to []row) (onlyFrom, onlyTo []row) {
	byPrint := func(a, b row) int { return a.whole.compare(b.whole) }
	from, to = slices.SortedFunc(slices.Values(from), byPrint), slices.SortedFunc(slices.Values(to), byPrint)
	for len(from) > 0 && len(to) > 0 {
		switch {
		case from[0].whole.near(to[0].whole):
			from, to = from[1:], to[1:]
		case byPrint(from[0], to[0]) < 0:
			onlyFrom, from = append(onlyFrom, from[0]), from[1:]
		default:
			onlyTo, to = append(onlyTo, to[0]), to[1:]
		}
	}
	onlyFrom, onlyTo = append(onlyFrom, from...), append(onlyTo, to...)
	if len(onlyFrom) > mostStrays {
		return onlyFrom, onlyTo
	}
	// Rounding in one float can put rows in another order.
	onlyFrom = slices.DeleteFunc(onlyFrom, func(r row) bool {
		at := slices.IndexFunc(onlyTo, func(other row) bool { return r.whole.near(other.whole) })
		if at >= 0 {
			onlyTo = slices.Delete(onlyTo, at, at+1)
		}
		return at >= 0
	})
	return onlyFrom, onlyTo
}

func shown(rows []row) [][]string {
	var texts [][]string
	for _, r := range rows[:min(len(rows), shownRows)] {
		cells := make([]string, len(r.cells))
		for i, cell := range r.cells {
			cells[i] = fmt.Sprintf("%.1000s", cell.Raw)
		}
		texts = append(texts, cells)
	}
	return texts
}
