package property

import (
	"fmt"
	"slices"
	"strings"
)

func init() {
	registerStep(3, eventStatsStep)
	registerStep(3, binStep)
	registerStep(3, chartStep)
	registerStep(2, extractStep)
	for _, s := range []step{streamStatsStep, trendlineStep, fillNullStep, renameStep, regexStep, expandStep, reverseStep, totalsStep, xySeriesStep} {
		registerStep(1, s)
	}
}

var binLabels = []string{"'0-5'", "'0-1'", "'1.0-2.0'", "'2024-02'"}

// define adds a column and returns its name.
func (q *query) define(k kind, literals []string) string {
	c := column{q.newName(), k, literals}
	q.columns = append(q.columns, c)
	return c.name
}

// exactMeasure is one whose result does not depend on the order of additions.
func (q *query) exactMeasure() string {
	if c, ok := q.column(whole); ok && q.IntN(3) > 0 {
		return q.oneOf("count", "sum", "min", "max", "dc") + "(" + c.name + ")"
	}
	return "count()"
}

func (q *query) optionalBy() string {
	return q.oneOf("", " by "+strings.Join(namesOf(q.someColumns()), ", "))
}

func eventStatsStep(q *query) string {
	measure, by := q.exactMeasure(), q.optionalBy()
	return fmt.Sprintf("eventstats %s%s as %s%s", q.oneOf("", "bucket_nullable=false "), measure, q.define(whole, smallPPL), by)
}

func streamStatsStep(q *query) string {
	if !q.ordered {
		return ""
	}
	options := q.oneOf("", "window=3 ", "window=20 global=false ", "current=false ", "reset_before=("+q.condition(0)+") ")
	measure, by := q.exactMeasure(), q.optionalBy()
	return fmt.Sprintf("streamstats %s%s as %s%s", options, measure, q.define(whole, smallPPL), by)
}

func trendlineStep(q *query) string {
	c, ok := q.column(whole)
	if !ok || !q.ordered {
		return ""
	}
	return fmt.Sprintf("trendline %s(3, %s) as %s", q.oneOf("sma", "wma"), c.name, q.define(fraction, realsPPL))
}

func binStep(q *query) string {
	c, ok := q.column(whole, fraction, instant)
	if !ok {
		return ""
	}
	options, made, literals := q.oneOf("span=5", "span=0.5", "span=log2", "bins=4", "minspan=2", "start=-20 end=200", ""), text, binLabels
	if c.kind == instant {
		if options = q.oneOf("span=1mon", "span=6h", "span=2d", "span=4h aligntime='@d+1h'", "bins=5"); options != "span=1mon" {
			made, literals = instant, timesPPL
		}
	}
	name := q.define(made, literals)
	command := fmt.Sprintf("bin %s %s as %s", c.name, options, name)
	if q.IntN(3) == 0 {
		return command
	}
	q.columns, q.extra, q.ordered, q.sorted = q.columns[len(q.columns)-1:], nil, true, true
	return fmt.Sprintf("%s | stats count() as %s by %s", command, q.define(whole, smallPPL), name)
}

func chartStep(q *query) string {
	splits, measure, options := q.someColumns(), q.exactMeasure(), q.oneOf("", "limit=2 ", "limit=1 useother=false ", "limit=bottom2 usenull=false ")
	result, by := column{q.newName(), whole, smallPPL}, ""
	if len(splits) == 2 {
		by, splits[1].kind, splits[1].literals = " by "+splits[1].name, text, wordsPPL
	}
	q.columns, q.extra, q.ordered, q.sorted = append(splits, result), nil, true, true
	if splits[0].kind == instant {
		return fmt.Sprintf("timechart timefield=%s span=%s %s%s as %s%s", splits[0].name, q.oneOf("1h", "1d", "1M"), options, measure, result.name, by)
	}
	return fmt.Sprintf("chart %s%s as %s over %s%s", options, measure, result.name, splits[0].name, by)
}

func xySeriesStep(q *query) string {
	x, _ := q.column()
	series, hasText := q.column(text)
	data, hasNumber := q.column(whole)
	if !hasText || !hasNumber {
		return ""
	}
	prefix := q.newName()
	q.columns, q.extra, q.ordered, q.sorted = []column{x, {prefix + "a", whole, smallPPL}}, []string{prefix + "b"}, true, true
	return fmt.Sprintf("xyseries format='%s$VAL$' %s %s in ('a', 'b') %s", prefix, x.name, series.name, data.name)
}

func extractStep(q *query) string {
	c, ok := q.column(text)
	if !ok {
		return ""
	}
	return fmt.Sprintf(q.oneOf(
		`rex field=%s "(?<%s>[a-z]+)"`, `parse %s '(?<%s>\w+) .*'`, `grok %s '%%{WORD:%s}'`,
		`eval %[2]s = %[1]s | rex field=%[2]s mode=sed "s/[aé]/b/g"`, `eval %[2]s = %[1]s | replace 'a*' with '*' in %[2]s`,
	), c.name, q.define(text, wordsPPL))
}

func regexStep(q *query) string {
	c, ok := q.column(text)
	if !ok {
		return ""
	}
	return fmt.Sprintf("regex %s%s'%s'", c.name, q.oneOf("=", "!="), q.oneOf("^a", "long", "^$", "(?i)a$"))
}

func fillNullStep(q *query) string {
	c, ok := q.column(whole, text)
	if !ok {
		return ""
	}
	return fmt.Sprintf("fillnull with %s in %s", map[kind]string{whole: "2", text: "'a'"}[c.kind], c.name)
}

func renameStep(q *query) string {
	q.columns = slices.Clone(q.columns)
	c := &q.columns[q.IntN(len(q.columns))]
	from := c.name
	c.name = q.newName()
	return fmt.Sprintf("rename %s as %s", from, c.name)
}

func expandStep(q *query) string {
	c, _ := q.column()
	if c.name == "id" || !q.ordered {
		return "" // id would no longer tell rows apart, to order them
	}
	return "mvexpand " + c.name + q.oneOf("", " limit=1")
}

func reverseStep(q *query) string {
	if !q.ordered {
		return ""
	}
	return "reverse"
}

func totalsStep(q *query) string {
	c, ok := q.column(whole)
	if !ok || c.name == "id" {
		return ""
	}
	return "addcoltotals " + c.name
}
