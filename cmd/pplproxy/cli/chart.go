package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/tidwall/gjson"
)

const (
	fewestPoints = 3
	mostSeries   = 12
	tallChart    = 5 // lines, for a single series
	widestBar    = 3
)

// series is a value per Unix millisecond.
type series struct {
	name   string
	points map[int64]float64
}

// timeSeries reads a result of one time column, numbers, and perhaps a column that
// names the series. It returns nil for any other.
func (r result) timeSeries() []series {
	var times, numbers, labels []int
	for i, t := range r.types {
		switch {
		case t == "timestamp" || t == "date":
			times = append(times, i)
		case r.isNumeric(i):
			numbers = append(numbers, i)
		default:
			labels = append(labels, i)
		}
	}
	if len(times) != 1 || len(labels) > 1 {
		return nil
	}
	var all []series
	for _, row := range r.rows {
		stamp := row[times[0]].Str
		at, err := time.Parse(time.DateTime[:min(len(stamp), len(time.DateTime))], stamp)
		for _, column := range numbers {
			if err != nil || stamp == "" || row[column].Type != gjson.Number {
				continue
			}
			name := r.names[column]
			if len(labels) == 1 && len(numbers) == 1 {
				name = shown(row[labels[0]])
			} else if len(labels) == 1 {
				name = shown(row[labels[0]]) + " " + name
			}
			i := slices.IndexFunc(all, func(s series) bool { return s.name == name })
			if i < 0 {
				i, all = len(all), append(all, series{name, map[int64]float64{}})
			}
			if _, repeated := all[i].points[at.UnixMilli()]; repeated || len(all) > mostSeries {
				return nil
			}
			all[i].points[at.UnixMilli()] = row[column].Num
		}
	}
	return all
}

// chart draws a time series as bars, each series to its own scale. It is empty for
// other results.
func (r result) chart(line int) string {
	all, nameWidth := r.timeSeries(), 0
	var times []int64
	for _, s := range all {
		times, nameWidth = slices.AppendSeq(times, maps.Keys(s.points)), max(nameWidth, text.StringWidth(s.name))
	}
	slices.Sort(times)
	const legendWidth = len(" max -1.234e+100")
	nameWidth = min(nameWidth, line/4)
	room := line - nameWidth - 1 - legendWidth
	if times = slices.Compact(times); len(times) < fewestPoints || room < fewestPoints {
		return ""
	}
	first, last, step := times[0], times[len(times)-1], int64(math.MaxInt64)
	for i := range times[1:] {
		step = min(step, times[i+1]-times[i])
	}
	slots, height := int(min((last-first)/step+1, int64(room))), 1
	if len(all) == 1 {
		height = tallChart
	}
	var out strings.Builder
	for _, s := range all {
		bars, low, high := s.bars(first, last, slots)
		name, legend := text.Snip(s.name, nameWidth, "…"), " max "+shortNumber(high)
		for level := height - 1; level >= 0; level-- {
			out.WriteString(text.Pad(name, nameWidth+1, ' '))
			for _, bar := range bars {
				out.WriteString(strings.Repeat(block((bar-low)/max(high-low, math.SmallestNonzeroFloat64), level, height), min(room/slots, widestBar)))
			}
			out.WriteString(legend + "\n")
			name, legend = "", ""
		}
	}
	stamp := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.DateTime) }
	return out.String() + text.Snip(fmt.Sprintf("%*s%s → %s", nameWidth+1, "", stamp(first), stamp(last)), line, "…") + "\n"
}

func shortNumber(f float64) string {
	if f == math.Trunc(f) && math.Abs(f) < 1e10 {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return strconv.FormatFloat(f, 'g', 4, 64)
}

// bars spreads the points over slots. A slot shows its highest, so that no spike is
// lost, and is NaN if it has none. The scale starts at zero or below.
func (s series) bars(first, last int64, slots int) (bars []float64, low, high float64) {
	bars, high = slices.Repeat([]float64{math.NaN()}, slots), math.Inf(-1)
	for at, y := range s.points {
		slot := int(math.Round(float64(at-first) / float64(last-first) * float64(slots-1)))
		if math.IsNaN(bars[slot]) || y > bars[slot] {
			bars[slot] = y
		}
		low, high = min(low, y), max(high, y)
	}
	return bars, low, high
}

var blocks = strings.Split(" ▁▂▃▄▅▆▇█", "")

// block is one line's piece of a bar that fills share of the height.
func block(share float64, level, height int) string {
	if math.IsNaN(share) {
		return " "
	}
	const steps = 8
	filled := max(int(math.Round(share*float64(steps*height))), 1)
	return blocks[min(max(filled-level*steps, 0), steps)]
}
