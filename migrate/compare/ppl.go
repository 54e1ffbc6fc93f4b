package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/migrate/capture"
	"pplproxy/translate/syntax"
)

// defaultSizeLimit is where the plugin cuts a result without saying so.
const defaultSizeLimit = 10_000

var parseLimits = syntax.Limits{Depth: 200, Subsearches: 100}

func answers(read capture.Read, from, to gjson.Result, tolerance float64) Verdict {
	if !from.Get("schema").Exists() || !to.Get("schema").Exists() {
		return documents(from, to, tolerance)
	}
	names, types := columnsOf(from)
	if toNames, toTypes := columnsOf(to); !slices.Equal(names, toNames) || !slices.Equal(types, toTypes) {
		return Verdict{Outcome: Different, Why: fmt.Sprintf("the columns are (%s) in from, and (%s) in to", typed(names, types), typed(toNames, toTypes))}
	}
	count := int(from.Get("datarows.#").Int())
	p, keys := promiseOf(read, names, count)
	if count == defaultSizeLimit || strings.Contains(from.Get("warnings").Raw+to.Get("warnings").Raw, "size_limit") {
		p.cutAfter = true
	}
	rowsOf := func(answer gjson.Result) (rows []row) {
		for _, cells := range answer.Get("datarows").ForEach {
			r := row{cells: cells.Array()}
			var whole, key printer
			for i, cell := range r.cells[:min(len(r.cells), len(types))] {
				isFloat, allowed := types[i] == "double" || types[i] == "float", tolerance
				if types[i] == "float" && tolerance > 0 {
					allowed = max(tolerance, singleTolerance)
				}
				whole.add(cell, isFloat, allowed)
				if slices.Contains(keys, names[i]) {
					key.add(cell, isFloat, allowed)
				}
			}
			r.whole, r.key = whole.done(), key.done()
			rows = append(rows, r)
		}
		return rows
	}
	return compareRows(names, rowsOf(from), rowsOf(to), p)
}

func columnsOf(answer gjson.Result) (names, types []string) {
	for _, column := range answer.Get("schema").ForEach {
		names = append(names, labelOf(column.Get("name").Str, column.Get("alias").Str))
		types = append(types, column.Get("type").Str)
	}
	return names, types
}

func typed(names, types []string) string {
	var columns []string
	for i, name := range names {
		columns = append(columns, name+" "+types[i])
	}
	return strings.Join(columns, ", ")
}

var readsClock = regexp.MustCompile(`(?i)\b(now|sysdate|cur(date|time)|current_\w+|utc_\w+|localtime\w*|rand|unix_timestamp)\s*\(\s*\)|\b(earliest|latest)\s*=\s*['"]?(now|[-+@])`)

// promiseOf follows a query's commands, and returns the shown columns that it
// is sorted by. A query that does not parse promises no order.
func promiseOf(read capture.Read, columns []string, rows int) (promise, []string) {
	var o ordering
	if read.SQL != "" {
		o.followSQL(read, columns)
	} else if statement, err := syntax.Parse(read.PPL, parseLimits); err == nil {
		for _, command := range statement.Pipeline.Commands {
			o.follow(command)
		}
	}
	if read.FetchSize > 0 {
		o.cut(read.FetchSize, 0)
	}
	if readsClock.MatchString(read.PPL+read.SQL) || strings.Contains(read.Filter, `"now`) {
		o.choice = "the query depends on the clock or on chance"
	}
	o.cutAfter = o.limit > 0 && rows >= o.limit
	if at := slices.IndexFunc(o.keys, func(key string) bool { return !slices.Contains(columns, key) }); at >= 0 {
		o.keys, o.hiddenKeys = o.keys[:at], true
	}
	return o.promise, o.keys
}

type ordering struct {
	promise
	keys  []string // "" for one that was overwritten
	limit int      // of a cut that the result's rows still show
}

func (o *ordering) follow(command syntax.Command) {
	switch c := command.(type) {
	case *syntax.Sort:
		o.hideCut()
		var keys []string
		for _, key := range c.Keys {
			keys = append(keys, key.Field.Name)
		}
		o.sorted, o.keys = true, keys
		o.cut(c.Count, 0)
	case *syntax.Head:
		o.cut(c.Count, c.Offset)
	case *syntax.Rename:
		for _, pair := range c.Pairs {
			if at := slices.Index(o.keys, pair.From.Name); at >= 0 {
				o.keys[at] = pair.To.Text
			}
		}
	case *syntax.Eval:
		for _, assignment := range c.Assignments {
			if at := slices.Index(o.keys, assignment.Name.Text); at >= 0 {
				o.keys[at] = ""
			}
		}
	case *syntax.Dedup:
		o.hideCut()
		if !o.sorted && len(c.OrderBy) == 0 {
			o.choice = "dedup without a sort may keep any row of a key"
		}
	case *syntax.Filter, *syntax.Regex, *syntax.Expand:
		o.hideCut()
	case *syntax.Fields, *syntax.Reverse, *syntax.Rex, *syntax.Extract, *syntax.Spath, *syntax.Lookup, *syntax.Flatten,
		*syntax.EventStats, *syntax.StreamStats, *syntax.FillNull, *syntax.Replace, *syntax.Convert:
	default:
		o.hideCut()
		o.sorted, o.keys = false, nil
	}
}

func (o *ordering) cut(count, offset int) {
	if count > 0 && (o.limit == 0 || count < o.limit) {
		o.limit = count
	}
	o.cutBefore = o.cutBefore || offset > 0
}

// hideCut notes that later commands work on whichever rows a cut has kept.
func (o *ordering) hideCut() {
	if o.limit > 0 && !o.sorted {
		o.choice = "head without a sort may keep any rows"
	}
	o.limit, o.cutBefore = 0, false
}
