package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/tidwall/gjson"
)

func earlyReply(sequence int, done float64, label string) gjson.Result {
	var rows []string
	for hour := range 24 {
		rows = append(rows, fmt.Sprintf(`["2025-03-01 %02d:00:00", %d, %q]`, hour, hour, label))
	}
	return gjson.Parse(fmt.Sprintf(`{"sequence": %d, "total": 24, "progress": {"fraction_done": %v, "fraction_read": %[2]v},
		"datarows": [%s],
		"schema": [{"name": "t", "type": "timestamp"}, {"name": "n", "type": "bigint"}, {"name": "label", "type": "string"}]}`,
		sequence, done, strings.Join(rows, ",")))
}

func TestFrameFitsTheTerminal(t *testing.T) {
	var s snapshot
	s.update(earlyReply(1, 0.25, strings.Repeat("界", 70)), time.Now())
	for _, in := range []size{{100, 50}, {80, 24}, {40, 12}, {20, 5}, {10, 2}} {
		lines := s.frame(in, s.progressLine(time.Now(), in.width))
		if len(lines) >= in.height {
			t.Errorf("%v: %d lines", in, len(lines))
		}
		for _, line := range lines {
			if text.StringWidth(line) > in.width {
				t.Errorf("%v: %q is too wide", in, line)
			}
		}
		if frame := strings.Join(lines, "\n"); in.width >= 40 && !strings.Contains(frame, "24 rows from 25% of the documents") {
			t.Errorf("%v: the share is not marked:\n%s", in, frame)
		}
	}
}

func TestTimeLeft(t *testing.T) {
	start := time.Now()
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	s := snapshot{started: start}
	if line := s.progressLine(at(1), 80); strings.Contains(line, "left") {
		t.Errorf("before any progress: %s", line)
	}
	s.update(earlyReply(1, 0.1, ""), at(5))
	s.update(earlyReply(2, 0.5, ""), at(9))
	if line := s.progressLine(at(11), 80); !strings.Contains(line, "50% in 11s, about 3s left") {
		t.Errorf("at 10%% a second: %s", line)
	}
	if line := s.progressLine(at(20), 80); strings.Contains(line, "left") {
		t.Errorf("when overdue: %s", line)
	}
}
