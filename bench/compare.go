package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const slowRuns = 3

// Timings are the medians of one comparison. The first side is the subject.
type Timings struct {
	suite   *Suite
	work    string
	subject string
	Median  map[string]time.Duration
}

// Compare runs the sides in turn, runs times each after a warm-up, and fails if
// any answer differs from the first side's.
func (s *Suite) Compare(work string, runs int, sides ...Side) *Timings {
	s.B.Helper()
	runs = min(runs, number("BENCH_RUNS", runs))
	warmUps := max(1, runs/3)
	var want []string
	taken := map[string][]time.Duration{}
	for run := -warmUps; run < runs; run++ {
		for i, side := range sides {
			if side.Slow && (run >= slowRuns || (run < 0 && i > 0)) {
				continue
			}
			started := time.Now()
			answer := side.Run()
			if run >= 0 {
				taken[side.Name] = append(taken[side.Name], time.Since(started))
			}
			if side.Writes {
				want = nil
			}
			if answer == nil {
				continue
			}
			got := sorted(answer())
			if want == nil {
				want = got
			}
			if len(got) == 0 || !slices.Equal(got, want) {
				s.B.Fatalf("%s: %s gives %d rows %.300s, but %s gave %d rows %.300s",
					work, side.Name, len(got), fmt.Sprint(got), sides[0].Name, len(want), fmt.Sprint(want))
			}
		}
	}
	t := &Timings{suite: s, work: work, subject: sides[0].Name, Median: map[string]time.Duration{}}
	for name, times := range taken {
		slices.Sort(times)
		t.Median[name] = times[len(times)/2]
	}
	return t
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

// Ratio returns how many times faster than side the subject is.
func (t *Timings) Ratio(side string) float64 {
	if t.Median[side] == 0 {
		t.suite.B.Fatalf("%s has no side %q", t.work, side)
	}
	return float64(t.Median[side]) / float64(t.Median[t.subject])
}

// Faster reports the target that the subject is at least times faster than side.
func (t *Timings) Faster(side string, times float64) *Timings {
	ratio := t.Ratio(side)
	return t.report(side, fmt.Sprintf("%.3g× faster", ratio), fmt.Sprintf("%g× faster", times), ratio >= times)
}

// AtMost reports the target that the subject takes at most times × side + slack.
func (t *Timings) AtMost(side string, times float64, slack time.Duration) *Timings {
	target := fmt.Sprintf("at most %g×", times)
	if slack > 0 {
		target += " + " + slack.String()
	}
	met := t.Median[t.subject] <= time.Duration(times*float64(t.Median[side]))+slack
	return t.report(side, fmt.Sprintf("%.2f× the time", 1/t.Ratio(side)), target, met)
}

func (t *Timings) report(side, ratio, target string, met bool) *Timings {
	measured := fmt.Sprintf("%s against %s %s: %s", milliseconds(t.Median[t.subject]), side, milliseconds(t.Median[side]), ratio)
	t.suite.record(result{Work: t.work, Measured: measured, Target: target, Met: met, Side: side, Speedup: t.Ratio(side)})
	return t
}

func milliseconds(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

// Figure reports a measurement that is not a ratio of two times.
func (s *Suite) Figure(work, measured, target string, met bool) {
	s.record(result{Work: work, Measured: measured, Target: target, Met: met})
}

type result struct {
	Work     string  `json:"work"`
	Measured string  `json:"measured"`
	Target   string  `json:"target"`
	Met      bool    `json:"met"`
	Side     string  `json:"side,omitempty"`
	Speedup  float64 `json:"speedup,omitempty"`
}

// record prints a row of a Markdown table.
func (s *Suite) record(r result) {
	verdict := "met"
	if !r.Met {
		verdict = "**missed**"
	}
	fmt.Printf("| %s | %s | %s | %s |\n", strings.ReplaceAll(r.Work, "|", `\|`), r.Measured, r.Target, verdict)
	path := os.Getenv("BENCH_RESULTS")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		s.B.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := json.NewEncoder(file).Encode(r); err != nil {
		s.B.Fatal(err)
	}
}
