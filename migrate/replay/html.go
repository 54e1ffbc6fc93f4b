package replay

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"time"

	"pplproxy/migrate/capture"
	"pplproxy/migrate/compare"
)

//go:embed report.html
var page string

// These keep the report of a long capture small enough for a browser.
const (
	mostListed  = 500
	mostPlotted = 5000
)

// WriteHTML writes one file that loads nothing else and runs no script.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("report").Funcs(template.FuncMap{"ms": milliseconds}).Parse(page)
	if err != nil {
		return err
	}
	listed := groupsOf(r.Results)
	groups := len(listed)
	slices.SortStableFunc(listed, func(a, b group) int { return cmp.Compare(b.Outcome, a.Outcome) })
	listed = listed[:min(len(listed), mostListed)]
	same := slices.IndexFunc(listed, func(g group) bool { return g.Outcome == compare.Same })
	if same < 0 {
		same = len(listed)
	}
	return t.Execute(w, map[string]any{
		"Report": r, "Findings": listed[:same], "Same": listed[same:], "Unlisted": groups - len(listed), "Plot": plotOf(r.timed()),
	})
}

// group is the reads with the same text, shown by the worst of them.
type group struct {
	Result
	// Reads counts them all, and Alike those with that outcome.
	Reads, Alike int
}

func groupsOf(results []Result) (groups []group) {
	places := map[capture.Read]int{}
	for _, result := range results {
		at, known := places[result.Read]
		if !known {
			at, places[result.Read], groups = len(groups), len(groups), append(groups, group{Result: result})
		}
		g := &groups[at]
		g.Reads++
		if result.Outcome > g.Outcome {
			g.Result, g.Alike = result, 0
		}
		if result.Outcome == g.Outcome {
			g.Alike++
		}
	}
	return groups
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// plot sets each read's two times against each other, on one logarithmic scale.
// Its origin is at the bottom left, so y is negative.
type plot struct {
	Ticks  []tick
	Points []point
}

type tick struct {
	At    int
	Label string
}

type point struct {
	Result
	X, Y int
}

const plotSize = 400

func plotOf(results []Result) *plot {
	if len(results) == 0 {
		return nil
	}
	decade := func(d time.Duration) float64 { return math.Log10(float64(max(d, time.Microsecond))) }
	low, high := math.Inf(1), math.Inf(-1)
	for _, result := range results {
		low = min(low, math.Floor(decade(min(result.FromTime, result.ToTime))))
		high = max(high, math.Floor(decade(max(result.FromTime, result.ToTime)))+1)
	}
	place := func(decade float64) int { return int(plotSize * (decade - low) / (high - low)) }
	p := &plot{}
	for power := low; power <= high; power++ {
		p.Ticks = append(p.Ticks, tick{At: place(power), Label: time.Duration(math.Pow10(int(power))).String()})
	}
	for i := 0; i < len(results); i += len(results)/mostPlotted + 1 {
		p.Points = append(p.Points, point{Result: results[i], X: place(decade(results[i].FromTime)), Y: -place(decade(results[i].ToTime))})
	}
	return p
}
