package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
)

// listAcross answers a _cat request with the rows of several clusters.
func (x *exchange) listAcross(shares []*share) error {
	return x.list(shares, func(s *share) rest.Sub { return x.forMerging(x.pathFor(s), nil) }, func(rows [][]gjson.Result) []gjson.Result {
		if x.API == "_cat/count" {
			return sumOfCounts(slices.Concat(rows...))
		}
		return slices.Concat(rows...)
	})
}

// sumOfCounts makes one row of those of _cat/count, whose other columns are the time.
func sumOfCounts(rows []gjson.Result) []gjson.Result {
	if len(rows) == 0 {
		return nil
	}
	var cells []string
	for column, cell := range rows[0].ForEach {
		if slices.Contains([]string{"count", "dc", "docs.count", "docsCount"}, column.Str) {
			var sum int64
			for _, row := range rows {
				sum += row.Get(gjson.Escape(column.Str)).Int()
			}
			cell.Raw = fmt.Sprintf(`"%d"`, sum)
		}
		cells = append(cells, column.Raw+":"+cell.Raw)
	}
	return []gjson.Result{gjson.Parse("{" + strings.Join(cells, ",") + "}")}
}

// listAliases keeps the rows of each cluster that are about the indices it serves.
func (x *exchange) listAliases() error {
	shares, columns := wholeClusters(x.serving(x.routes)), x.r.URL.Query().Get("h")
	hidesIndex := columns != "" && !indexname.MatchesAny(strings.Split(columns, ","), "index")
	return x.list(shares, func(*share) rest.Sub {
		sub := x.forMerging(x.r.URL.EscapedPath(), nil)
		if hidesIndex {
			sub.Query.Set("h", columns+",index")
		}
		return sub
	}, func(rows [][]gjson.Result) (kept []gjson.Result) {
		for i, s := range shares {
			for _, row := range rows[i] {
				if x.routes.of(row.Get("index").Str).Cluster != s.cluster {
					continue
				}
				if last := strings.LastIndex(row.Raw, `,"index":`); hidesIndex && last > 0 {
					row = gjson.Parse(row.Raw[:last] + "}")
				}
				kept = append(kept, row)
			}
		}
		return kept
	})
}

// list asks each share for its rows, and answers with those that unite makes of them, sorted and formatted as the caller asked.
func (x *exchange) list(shares []*share, request func(*share) rest.Sub, unite func([][]gjson.Result) []gjson.Result) error {
	params := x.r.URL.Query()
	format := params.Get("format")
	if params.Has("help") {
		x.passTo(shares[0].cluster)
		return nil
	} else if format == "" && strings.Contains(x.r.Header.Get("Accept"), "json") {
		format = "json"
	} else if !slices.Contains([]string{"", "txt", "text", "json"}, format) {
		return diag.New(diag.Unsupported, "a listing of several clusters is text or JSON, not %s", format)
	}
	replies := x.askEach(shares, func(s *share) rest.Sub {
		sub := request(s)
		sub.Query.Set("format", "json")
		return sub
	})
	if failure := firstFailure(replies); failure != nil {
		return failure
	}
	var parts [][]gjson.Result
	for _, reply := range replies {
		parts = append(parts, gjson.ParseBytes(reply.Body.Bytes()).Array())
	}
	rows := unite(parts)
	for _, key := range slices.Backward(strings.FieldsFunc(params.Get("s"), func(r rune) bool { return r == ',' })) {
		column, direction, _ := strings.Cut(key, ":")
		if column = gjson.Escape(column); len(rows) > 0 && !rows[0].Get(column).Exists() {
			return diag.New(diag.Unsupported,
				"a listing of several clusters is sorted only by a column that it shows, under that name; [%s] is none", key)
		}
		slices.SortStableFunc(rows, func(a, b gjson.Result) int {
			if direction == "desc" {
				a, b = b, a
			}
			left, _ := humanize.ParseBytes(a.Get(column).Str) // which reads plain numbers too
			right, _ := humanize.ParseBytes(b.Get(column).Str)
			return cmp.Or(cmp.Compare(left, right), cmp.Compare(a.Get(column).Str, b.Get(column).Str))
		})
	}
	if format == "json" {
		texts := make([]string, len(rows))
		for i, row := range rows {
			texts[i] = row.Raw
		}
		x.relay(replies[0], []byte("["+strings.Join(texts, ",")+"]"))
		return nil
	}
	replies[0].Headers.Set("Content-Type", "text/plain; charset=UTF-8")
	replies[0].Send(x.w, asText(rows, params.Has("v") && params.Get("v") != "false"))
	return nil
}

func asText(rows []gjson.Result, withHeader bool) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells gjson.Result) {
		var texts []string
		for _, cell := range cells.ForEach {
			texts = append(texts, cell.Str)
		}
		_, _ = fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	if withHeader && len(rows) > 0 {
		line(rows[0].Get("@keys"))
	}
	for _, row := range rows {
		line(row)
	}
	_ = table.Flush() // into memory
	return text.Bytes()
}
