package property

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// step writes one command for a query and updates its state, or returns "" where
// it does not apply. A file adds its own with registerStep.
type step func(q *query) string

var (
	steps []step
	// conditions write a Boolean expression, and values one of the column's kind.
	// Each returns "" where it does not apply.
	conditions []func(q *query) string
	values     []func(q *query) (string, column)
)

func registerStep(weight int, s step) { steps = append(steps, slices.Repeat([]step{s}, weight)...) }

// query is a pipeline being generated.
type query struct {
	*rand.Rand
	source string
	// columns can be used by the next step; the result shows these and extra.
	columns []column
	extra   []string
	// ordered is set while the order of the rows is defined, so a head may follow.
	ordered bool
	sorted  bool // by an earlier sort
	names   int
}

// generated is a whole query.
type generated struct {
	text    string
	ordered bool
}

// generate returns a query, after each of its shorter beginnings.
func generate(r *rand.Rand, source string) []generated {
	q := &query{Rand: r, source: source, ordered: true, columns: []column{{"id", whole, []string{"5", "45", "70"}}}}
	for _, i := range r.Perm(len(fields))[:4] {
		q.columns = append(q.columns, fields[i].column)
	}
	pipeline := "source=" + source
	if r.IntN(4) == 0 { // a window, which rules out whole indices
		pipeline += fmt.Sprintf(" | where @timestamp %s %s", q.oneOf(">=", ">", "<"), q.oneOf(daysPPL...))
	}
	var prefixes []generated
	for length := 1 + r.IntN(4); len(prefixes) < length; {
		if command := pick(r, steps...)(q); command != "" {
			pipeline += " | " + command
			shown := strings.Join(append(namesOf(q.columns), q.extra...), ", ")
			prefixes = append(prefixes, generated{text: pipeline + " | fields " + shown, ordered: q.ordered})
		}
	}
	return prefixes
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// column picks one of some kinds, or of any. It is false if there is none.
func (q *query) column(kinds ...kind) (column, bool) {
	for _, i := range q.Perm(len(q.columns)) {
		if len(kinds) == 0 || slices.Contains(kinds, q.columns[i].kind) {
			return q.columns[i], true
		}
	}
	return column{}, false
}

// someColumns picks one or two.
func (q *query) someColumns() []column {
	var chosen []column
	for _, i := range q.Perm(len(q.columns))[:min(1+q.IntN(2), len(q.columns))] {
		chosen = append(chosen, q.columns[i])
	}
	return chosen
}

func (q *query) oneOf(choices ...string) string { return pick(q.Rand, choices...) }

func (q *query) newName() string {
	q.names++
	return fmt.Sprintf("x%d", q.names)
}

func (q *query) condition(depth int) string {
	switch roll := q.IntN(7); {
	case depth > 0 && roll == 0:
		return "not (" + q.condition(depth-1) + ")"
	case depth > 0 && roll < 3:
		return "(" + q.condition(depth-1) + q.oneOf(" and ", " or ", " or ") + q.condition(depth-1) + ")"
	}
	for {
		if condition := pick(q.Rand, conditions...)(q); condition != "" {
			return condition
		}
	}
}
