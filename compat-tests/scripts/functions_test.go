package scripts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pplproxy/painless"
)

const scalarsMapping = `{"dynamic": false, "properties": {"id": {"type": "integer"},
	"i": {"type": "integer"}, "l": {"type": "long"}, "d": {"type": "double"}, "f": {"type": "float"},
	"k": {"type": "keyword"}, "t": {"type": "text"}, "b": {"type": "boolean"}, "ts": {"type": "date"},
	"si": {"type": "integer", "doc_values": false}, "sb": {"type": "boolean", "doc_values": false},
	"sf": {"type": "float", "doc_values": false}}}`

var (
	someTexts = []string{
		`""`, `"a"`, `"Abc"`, `"  pad  "`, `"Straße"`, `"Ωмир"`, `"a😀b"`, `"\uff5e"`, `"10"`, `" 9.5 "`, `"-3"`, `"1e2"`, `"TRUE"`,
		`"50%_x"`, `"GET /a/b 200"`, `"x\ny\n"`, `"{\"a\": 1}"`, `"1-2"`, `"9007199254740993"`,
	}
	someInts    = []string{"0", "1", "-1", "2", "7", "-7", "100", "2147483647", "-2147483648", `"12"`, "12.7"}
	someDoubles = []string{"0.5", "-2.5", "2.5", "0.1", "3", "1e10", "0.49999999999999994", `"1.25"`, "123456.789"}
	someBools   = []string{"true", "false", `"true"`, `""`}
	someMixed   = slices.Concat(someTexts, []string{"10", "-4", "0", "9.5", "0.25", "true", "false", "9007199254740993", "9007199254740992"})
	someValues  = map[string][]string{
		"i": someInts, "si": someInts, "d": someDoubles, "f": someDoubles, "sf": someDoubles, "b": someBools, "sb": someBools,
		"k": someTexts, "t": someTexts, "u": someMixed, "w": someMixed,
		"l":  {"0", "5", "-5", "9007199254740993", "-9007199254740993", "9223372036854775807", "-9223372036854775807"},
		"ts": {`"2024-02-29T23:59:59.999Z"`, `"1969-12-31T01:02:03Z"`, `"2025-01-05"`, "1700000000000"},
	}
)

// scalarDocuments have missing, null, single and multiple values in every field.
func scalarDocuments() []string {
	random := rand.New(rand.NewPCG(4, 5))
	documents := make([]string, 250)
	for id := range documents {
		members := []string{fmt.Sprintf(`"id": %d`, id), pick(random, []string{
			`"o": {"x": 1}`, `"o.x": "2"`, `"o": [{"x": 3}, {"x": [4, null]}, 5]`, `"o": {"x": 6}, "o.x": 7`, `"o": {"y": 1}`, `"o": null`,
		})}
		for _, name := range slices.Sorted(maps.Keys(someValues)) {
			one := pick(random, someValues[name])
			switch random.IntN(12) {
			case 0:
				continue
			case 1:
				one = pick(random, []string{"null", "[]", "[null]"})
			case 2:
				one = "[" + one + ", null, " + pick(random, someValues[name]) + "]"
			}
			members = append(members, fmt.Sprintf("%q: %s", name, one))
		}
		documents[id] = "{" + strings.Join(members, ", ") + "}"
	}
	return documents
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// formCases has expressions for each function with a Painless form.
var formCases = map[string][]string{
	"":        {"u", "o.x", "t", "si", "sb", "sf", "if(i > 1, k, t)", "case(u > 5, 'high', u > 0, 'low' else w)"},
	"=":       {"u = w", "u = 10", "u = true", "f = 0.1"},
	"<":       {"u < w", "k < t"},
	"$within": {"l > -5 and l <= 7", "u between 1 and 9.25"},
	"<=":      {"l <= 9007199254740992d"}, ">": {"u > 9.25"}, ">=": {"ts >= '2024-02-29 23:59:59.999'"},
	"in":  {"u in (10, 0.25)", "u in ('a', '10', 'TRUE')", "t in ('a', null)"},
	"and": {"i > 0 and u > 0"}, "or": {"i > 0 or u > 0"}, "xor": {"i > 0 xor d > 1"}, "not": {"u != 'a'"},
	"isnull": {"isnull(u)"}, "isnotnull": {"isnotnull(t)", "isnotnull(o)"}, "isempty": {"isempty(u)"}, "coalesce": {"coalesce(u, w, 'none')"},
	"+": {"i + si", "k + t", "cast(u + w as string)", "i + k"}, "-": {"f - i"}, "*": {"i * si", "abs(d) * 1.5"},
	"/": {"l / i", "d / i"}, "%": {"l % i", "abs(floor(d)) % 2"},
	"abs": {"abs(l)"}, "floor": {"floor(d)"}, "ceil": {"ceil(f)"}, "round": {"round(d)"}, "sqrt": {"sqrt(u)"},
	"$cast_int": {"cast(u as int)"}, "$cast_bigint": {"cast(u as long)"}, "$cast_float": {"cast(u as float)"},
	"$cast_double": {"cast(u as double)"}, "$cast_string": {"cast(u as string)", "cast(d as string)"},
	"$span":  {"span(id, 10)", "span(i, 8)", "span(d, 2)", "span(ts, 7h)", "span(ts, 1w)"},
	"length": {"length(u)"}, "ascii": {"ascii(k)"}, "lower": {"lower(k)"}, "upper": {"upper(t)"},
	"trim": {"trim(k)"}, "ltrim": {"ltrim(k)"}, "rtrim": {"rtrim(k)"}, "concat": {"concat(k, '-', i, b)"},
	"strcmp": {"strcmp(k, t)"}, "left": {"left(k, i)"}, "right": {"right(k, i)"}, "locate": {"locate('b', k)"},
	"substring": {"substring(k, i)", "substring(k, i, 2)"},
	"like":      {`like(t, 'a_b%', true)`, `like(t, '%0\%\_%', true)`}, "ilike": {"t ilike '%AB%'"},
	"regexp_match": {`regexp_match(k, '(?i)^[a-c].b|y$')`, `regexp_match(t, '\b\d+/?\b')`},
	"$rex":         {`rex field=k "(?<verb>[A-Z]+) /(?<v>\S+)"`, `rex field=t "a(?<v>.)?"`},
	"$parse":       {`parse k "(?<v>[^b]*)b.*"`},
	"pattern of":   {"patterns t new_field=p | eval v = trim(p)"},
	"json_valid":   {"json_valid(t)"}, "json_extract": {"json_extract(u, 'a')"}, "$json_member": {"spath input=k | eval v = k.a"},
	"year": {"year(ts)"}, "quarter": {"quarter(ts)"}, "month": {"month(ts)"}, "day": {"day(ts)"},
	"dayofyear": {"dayofyear(ts)"}, "dayofweek": {"dayofweek(ts)"}, "weekday": {"weekday(ts)"}, "hour": {"hour(ts)"},
	"minute": {"minute(ts)"}, "minute_of_day": {"minute_of_day(ts)"}, "second": {"second(ts)"},
	"microsecond": {"microsecond(ts)"}, "dayname": {"dayname(ts)"}, "monthname": {"monthname(ts)"}, "date": {"date(ts)"},
}

var conditions = strings.Fields("= < <= > >= $within in and or xor not isnull isnotnull isempty like ilike regexp_match json_valid")

func TestEveryFormHasACase(t *testing.T) {
	for _, name := range painless.Functions() {
		if formCases[name] == nil {
			t.Errorf("no case holds the Painless form of %s equal to its Go form", name)
		}
	}
}

// valuesOf returns a query for the values that each document has for a case.
func valuesOf(expression string, isCondition bool) string {
	switch {
	case strings.HasPrefix(expression, "span("):
		// Over an expression, a span cannot become a histogram.
		field, width, _ := strings.Cut(strings.TrimPrefix(expression, "span("), ",")
		return fmt.Sprintf("eval v = coalesce(%[1]s, %[1]s) | stats count() by span(v,%s, id", field, width)
	case slices.Contains([]string{"rex", "parse", "patterns", "spath"}, strings.Fields(expression)[0]):
	case isCondition:
		// A Boolean key would become filters, which the index may answer.
		expression = "eval v = cast((" + expression + ") as string)"
	default:
		expression = "eval v = " + expression
	}
	return expression + " | stats count() by id, v"
}

func (r *rig) testFunctions(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(formCases)) {
		for _, expression := range formCases[name] {
			r.onDataNodes(t, "source=scalars | "+valuesOf(expression, slices.Contains(conditions, name)), asGroupKey)
		}
	}
	for query, use := range map[string]string{
		"where u > 9 or not (w = 'a' or i > 1) | sort id | fields id": asFilter,
		"where not like(u, '%a%') | sort id | fields id":              asFilter,
		"sort u, id | head 200 | fields id":                           asSortKey,
		"sort - u, id | head 200 | fields id":                         asSortKey,
		"eval v = l / 1 | sort - v, id | head 200 | fields id":        asSortKey,
		"eval v = id % 7 | dedup v | sort id | fields id":             asDedupKey,
		"eval v = length(k) | stats sum(v), count(v), min(v), max(v)": "script",
	} {
		r.onDataNodes(t, "source=scalars | "+query, use)
	}
}
