package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
)

// listAcross answers _cat/indices with the rows of several clusters.
func (x *exchange) listAcross(shares []*share) error {
	params := x.r.URL.Query()
	format := params.Get("format")
	if params.Has("help") {
		x.Passthrough[shares[0].cluster].ServeHTTP(x.w, x.r)
		return nil
	} else if format == "" && strings.Contains(x.r.Header.Get("Accept"), "json") {
		format = "json"
	} else if !slices.Contains([]string{"", "txt", "text", "json"}, format) {
		return diag.New(diag.Unsupported, "a listing of several clusters is text or JSON, not %s", format)
	}
	replies := x.askEach(shares, func(s *share) *http.Request {
		r := x.request(x.urlFor(s), http.NoBody, 0, false)
		r.URL.RawQuery += "&format=json"
		return r
	})
	var rows []gjson.Result
	for _, reply := range replies {
		if reply.Status != http.StatusOK {
			x.relay(reply, reply.Body.Bytes())
			return nil
		}
		rows = append(rows, gjson.ParseBytes(reply.Body.Bytes()).Array()...)
	}
	for _, key := range slices.Backward(strings.FieldsFunc(params.Get("s"), func(r rune) bool { return r == ',' })) {
		column, direction, _ := strings.Cut(key, ":")
		if column = gjson.Escape(column); len(rows) > 0 && !rows[0].Get(column).Exists() {
			return diag.New(diag.Unsupported, "a listing of several clusters is sorted only by a column that it shows, under that name; [%s] is none", key)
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
		replies[0].Send(x.w, []byte("["+strings.Join(texts, ",")+"]"))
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
