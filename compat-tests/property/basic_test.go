package property

import (
	"fmt"
	"slices"
	"strings"
)

func init() {
	registerStep(8, func(q *query) string { return "where " + q.condition(2) })
	registerStep(3, evalStep)
	registerStep(4, sortStep)
	registerStep(3, headStep)
	registerStep(4, statsStep)
	registerStep(3, dedupStep)
	registerStep(1, topStep)
	conditions = append(conditions, comparison, comparison, comparison, membership, nullTest, likeTest, networkTest)
	values = append(values, arithmetic, textFunction, choice)
}

func comparison(q *query) string {
	c, _ := q.column()
	operator := q.oneOf("=", "!=")
	if c.kind != boolean {
		operator = q.oneOf("=", "!=", "<", "<=", ">", ">=")
	}
	if q.IntN(6) == 0 {
		return fmt.Sprintf("%s %s %s", q.oneOf(c.literals...), operator, c.name)
	}
	return fmt.Sprintf("%s %s %s", c.name, operator, q.oneOf(c.literals...))
}

func membership(q *query) string {
	c, _ := q.column()
	a, b := q.oneOf(c.literals...), q.oneOf(c.literals...)
	if isQuoted := a[0] == '\''; isQuoted != (b[0] == '\'') {
		b = a
	}
	if c.kind != boolean && q.IntN(3) == 0 {
		return fmt.Sprintf("%s %s %s and %s", c.name, q.oneOf("between", "not between"), a, b)
	}
	return fmt.Sprintf("%s %s (%s, %s)", c.name, q.oneOf("in", "not in"), a, q.oneOf(b, b, b, "null"))
}

func nullTest(q *query) string {
	c, _ := q.column()
	return fmt.Sprintf("%s(%s)", q.oneOf("isnull", "isnotnull"), c.name)
}

func likeTest(q *query) string {
	c, ok := q.column(text)
	if !ok {
		return ""
	}
	pattern := q.oneOf("a%", "%", "_", "%long%", "A", "a*_", `%\%`, "É", "", "%b _")
	return fmt.Sprintf("like(%s, '%s', %s)", c.name, pattern, q.oneOf("true", "false"))
}

func networkTest(q *query) string {
	c, ok := q.column(address)
	if !ok {
		return ""
	}
	return fmt.Sprintf("cidrmatch(%s, '%s')", c.name, q.oneOf("10.0.0.0/24", "10.0.0.9/25", "0.0.0.0/0", "::/0", "2001:db8::/32"))
}

func arithmetic(q *query) (string, column) {
	c, ok := q.column(whole, fraction)
	if !ok {
		return "", c
	}
	return fmt.Sprintf(q.oneOf("%s + 1", "%s * 2", "abs(%s)", "%s %% 2", "%s"), c.name), c
}

func textFunction(q *query) (string, column) {
	c, ok := q.column(text)
	switch {
	case !ok:
		return "", c
	case q.IntN(4) == 0:
		return "length(" + c.name + ")", column{kind: whole, literals: smallPPL}
	}
	return fmt.Sprintf(q.oneOf("lower(%s)", "concat(%s, 'b')", "coalesce(%s, 'a')", "substring(%s, 1, 1)"), c.name), c
}

func choice(q *query) (string, column) {
	if q.IntN(2) == 0 {
		return q.condition(1), column{kind: boolean, literals: []string{"true", "false"}}
	}
	return fmt.Sprintf("if(%s, 1, 2)", q.condition(1)), column{kind: whole, literals: smallPPL}
}

func evalStep(q *query) string {
	expression, c := pick(q.Rand, values...)(q)
	if expression == "" {
		return ""
	}
	c.name = q.newName()
	q.columns = append(q.columns, c)
	return fmt.Sprintf("eval %s = %s", c.name, expression)
}

func sortStep(q *query) string {
	var keys []string
	for _, c := range q.someColumns() {
		keys = append(keys, q.oneOf("", "- ")+c.name)
	}
	if !q.ordered && slices.Contains(namesOf(q.columns), "id") {
		keys, q.ordered = append(keys, "id"), true
	}
	q.sorted = q.ordered
	return "sort " + strings.Join(keys, ", ")
}

func headStep(q *query) string {
	if !q.ordered {
		return ""
	}
	return "head " + q.oneOf("1", "5", "12", "25", "4 from 3", "15 from 9")
}

func statsStep(q *query) string {
	count := column{q.newName(), whole, smallPPL}
	columns, measures := []column{count}, []string{"count() as " + count.name}
	q.extra = nil
	for _, c := range q.someColumns() {
		function := q.oneOf("count", "dc", "min", "max")
		if c.kind == whole || c.kind == fraction {
			function = q.oneOf(function, "sum", "avg")
		}
		q.extra = append(q.extra, q.newName())
		measures = append(measures, fmt.Sprintf("%s(%s) as %s", function, c.name, q.extra[len(q.extra)-1]))
	}
	command := "stats " + q.oneOf("", "", "bucket_nullable=false ") + strings.Join(measures, ", ")
	var keys []string
	if q.IntN(6) > 0 {
		for _, c := range q.someColumns() {
			key := c.name
			if width, ok := map[kind]string{whole: "5", instant: q.oneOf("1d", "6h", "1M")}[c.kind]; ok && len(keys) == 0 && q.IntN(2) == 0 {
				c.name = q.newName()
				key = fmt.Sprintf("span(%s, %s) as %s", key, width, c.name)
			}
			keys, columns = append(keys, key), append(columns, c)
		}
		command += " by " + strings.Join(keys, ", ")
	}
	q.columns, q.ordered, q.sorted = columns, true, true
	return command
}

func dedupStep(q *query) string {
	if !q.ordered {
		return ""
	}
	q.ordered = q.sorted
	return "dedup " + q.oneOf("", "", "2 ") + strings.Join(namesOf(q.someColumns()), ", ") + q.oneOf("", "", " keepempty=true", " consecutive=true")
}

func topStep(q *query) string {
	chosen, count := q.someColumns(), column{q.newName(), whole, smallPPL}
	q.columns, q.extra, q.ordered, q.sorted = append(chosen, count), nil, true, true
	return fmt.Sprintf("%s %d countfield='%s' %s", q.oneOf("top", "rare"), 1+q.IntN(4), count.name, strings.Join(namesOf(chosen), " by "))
}
