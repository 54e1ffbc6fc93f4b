package proxy

import (
	"maps"
	"testing"
	"time"
)

func TestStatsShowTheLastWholeMinute(t *testing.T) {
	var s stats
	start := time.Unix(6000, 0)
	for _, status := range []int{200, 400, 404, 500} {
		s.countAt(start, status)
	}
	for minutes, counts := range [][3]int{{0, 0, 0}, {4, 2, 1}, {0, 0, 0}} {
		want := map[string]int{
			"ppl_request_total": 4, "ppl_request_count": counts[0],
			"ppl_failed_request_count_cuserr": counts[1], "ppl_failed_request_count_syserr": counts[2],
		}
		if got := s.report("ppl_", start.Add(time.Duration(minutes)*time.Minute)); !maps.Equal(got, want) {
			t.Errorf("after %d minutes: got %v, want %v", minutes, got, want)
		}
	}
}
