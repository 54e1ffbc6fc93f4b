package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/tidwall/gjson"
	"golang.org/x/term"
)

type size struct{ width, height int }

func terminalSize() size {
	const usualHeight = 24
	_, height, _ := term.GetSize(int(os.Stdout.Fd()))
	if height <= 0 {
		height = usualHeight
	}
	return size{terminalWidth(os.Stdout), height}
}

// screen draws each frame over the last. The cursor stays on a frame's last line, where a ^C does no harm.
type screen struct {
	out   io.Writer
	lines []string
}

func (s *screen) draw(lines []string) {
	if slices.Equal(lines, s.lines) {
		return
	}
	const clearBelow, wrapOff, wrapOn = "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	back := "\r"
	if len(s.lines) > 1 {
		back += fmt.Sprintf("\x1b[%dA", len(s.lines)-1)
	}
	_, _ = io.WriteString(s.out, back+clearBelow+wrapOff+strings.Join(lines, "\n")+wrapOn) // the answer's own write reports a failure
	s.lines = lines
}

// leave draws a frame that stays.
func (s *screen) leave(lines []string) {
	s.draw(lines)
	_, _ = io.WriteString(s.out, "\n")
}

// snapshot is what is known of a running job.
type snapshot struct {
	started  time.Time
	sequence int
	rows     result
	total    int
	// isEarly is set if the rows are the answer over the share read of the documents.
	isEarly bool
	read    float64
	// first and latest are the first and the last rise of its progress.
	first, latest mark
}

type mark struct {
	at   time.Time
	done float64
}

func (s *snapshot) update(reply gjson.Result, now time.Time) {
	if done := reply.Get("progress.fraction_done").Num; done > s.latest.done {
		s.latest = mark{now, done}
		if s.first.done == 0 {
			s.first = s.latest
		}
	}
	if sequence := int(reply.Get("sequence").Int()); sequence != s.sequence {
		s.sequence = sequence
		s.rows = resultOf(reply)
		s.total = int(reply.Get("total").Int())
		s.isEarly = reply.Get("progress.fraction_read").Exists()
		s.read = reply.Get("progress.fraction_read").Num
	}
}

// left is not positive if it cannot be told. The time to the first rise is mostly the query's start, so a small one tells nothing.
func (s *snapshot) left(now time.Time) time.Duration {
	const telling = 0.05
	from := s.first
	if from == s.latest {
		if from.done < telling {
			return 0
		}
		from = mark{at: s.started}
	}
	pace := float64(s.latest.at.Sub(from.at)) / (s.latest.done - from.done)
	return time.Duration(pace*(1-s.latest.done)) - now.Sub(s.latest.at)
}

func percent(share float64) string {
	if share < 0.01 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%d%%", min(int(100*share+0.5), 99))
}

func (s *snapshot) progressLine(now time.Time, width int) string {
	const widestBar = 24
	cells := min(widestBar, width/4)
	bar := text.Pad(strings.Repeat("█", int(s.latest.done*float64(cells))), cells, '·')
	line := fmt.Sprintf("%s %3d%% in %s", bar, int(100*s.latest.done), now.Sub(s.started).Round(time.Second))
	if left := s.left(now); left > 0 {
		line += fmt.Sprintf(", about %s left", max(left.Round(time.Second), time.Second))
	}
	return line + "; Ctrl-C stops"
}

// partialLine takes the place of the progress bar for good.
func (s *snapshot) partialLine() string {
	return fmt.Sprintf("PARTIAL: stopped at %d%%", int(100*s.latest.done))
}

// caption says what the rows are, of which so many are shown.
func (s *snapshot) caption(shown int) string {
	caption := counted(s.total, "row") + " so far"
	if s.isEarly {
		caption = fmt.Sprintf("%s from %s of the documents", counted(s.total, "row"), percent(s.read))
	}
	if shown > 0 && shown < s.total {
		caption += fmt.Sprintf(", the first %d shown", shown)
	}
	return caption
}

// frame has as much of the table and the chart as fits the terminal, their caption, and a last line.
func (s *snapshot) frame(in size, last string) (lines []string) {
	const ownLines, tableLines = 3, 4 // the caption, the last line and the one before; a table's header and rules
	if room := in.height - ownLines; s.total > 0 && room > 0 {
		var chart []string
		if s.isEarly {
			chart = linesOf(s.rows.chart(in.width))
			chart = chart[:min(len(chart), room)]
		}
		head := s.rows
		head.rows = head.rows[:min(len(head.rows), max(room-len(chart)-tableLines, 0))]
		if len(head.rows) > 0 {
			lines = linesOf(head.table(in.width))
		}
		shown := len(head.rows)
		if len(lines) > room-len(chart) { // a row takes several lines
			lines = lines[:room-len(chart)]
			shown = 0
		}
		lines = slices.Concat(lines, chart, []string{s.caption(shown)})
	}
	lines = append(lines, last)
	for i, line := range lines {
		lines[i] = text.Snip(line, in.width, "…")
	}
	return lines
}

func linesOf(drawing string) []string {
	return strings.FieldsFunc(drawing, func(r rune) bool { return r == '\n' })
}
