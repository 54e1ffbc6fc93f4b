package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

const shareBar = 30

// shares draws a result of diff: for each row, its share of either side. It is empty for other results.
func (r result) shares(line int) string {
	at := func(name string) int { return slices.Index(r.names, name) }
	field, shownValue, sides := at("field"), at("value"), [2]string{"selected", "baseline"}
	if min(field, shownValue, at("selected_share"), at("baseline_share")) < 0 {
		return ""
	}
	var out strings.Builder
	for _, row := range r.rows {
		out.WriteString(text.Snip(shown(row[field])+" = "+shown(row[shownValue]), line, "…") + "\n")
		for _, side := range sides {
			share := min(max(row[at(side+"_share")].Num, 0), 1)
			bar := strings.Repeat("█", int(math.Ceil(share*shareBar)))
			fmt.Fprintf(&out, "  %s %s %.3g%%\n", side, text.Pad(bar, shareBar, '·'), 100*share)
		}
	}
	return out.String()
}

// withoutShares leaves out the last columns, if the bars show them.
func (r result) withoutShares() result {
	kept := len(r.names) - 2
	if kept < 1 || r.shares(1) == "" || r.names[kept] != "selected_share" {
		return r
	}
	short := result{names: r.names[:kept], types: r.types[:kept]}
	for _, row := range r.rows {
		short.rows = append(short.rows, row[:kept])
	}
	return short
}
