package property

import "fmt"

func init() {
	registerStep(2, extractionStep)
	values = append(values, scriptedNumber, datePart)
}

// extractionStep takes text apart with rex or parse, or puts it into JSON for spath.
func extractionStep(q *query) string {
	c, ok := q.column(text)
	if !ok {
		return ""
	}
	name := q.newName()
	q.columns = append(q.columns, column{name, text, wordsPPL})
	return fmt.Sprintf(q.oneOf(
		`rex field=%s "(?<%s>[a-z]+)"`, `parse %s "(?<%s>.).*"`,
		`eval %[2]s = concat('{"a": "', %[1]s, '"}') | spath input=%[2]s output=%[2]s a`,
	), c.name, name)
}

func scriptedNumber(q *query) (string, column) {
	c, ok := q.column(whole, fraction)
	if !ok {
		return "", c
	}
	return fmt.Sprintf(q.oneOf("floor(%s)", "round(%s)", "cast(%s as int)", "%s - 3", "%s / 2"), c.name), c
}

func datePart(q *query) (string, column) {
	c, ok := q.column(instant)
	if !ok {
		return "", c
	}
	return q.oneOf("hour", "day", "month", "dayofweek", "microsecond") + "(" + c.name + ")", column{kind: whole, literals: smallPPL}
}
