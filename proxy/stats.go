package proxy

import (
	"net/http"
	"sync"
	"time"
)

// stats counts PPL requests as the plugin does: a total, and counts for the last
// whole minute.
type stats struct {
	mu             sync.Mutex
	total          int
	minute         int64
	running, ended minuteCounts
}

type minuteCounts struct{ requests, callerFaults, systemFaults int }

func (s *stats) roll(now time.Time) {
	switch minute := now.Unix() / 60; minute {
	case s.minute:
	case s.minute + 1:
		s.minute, s.ended, s.running = minute, s.running, minuteCounts{}
	default:
		s.minute, s.ended, s.running = minute, minuteCounts{}, minuteCounts{}
	}
}

func (s *stats) count(status int) { s.countAt(time.Now(), status) }

func (s *stats) countAt(now time.Time, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll(now)
	s.total++
	s.running.requests++
	if status >= http.StatusInternalServerError {
		s.running.systemFaults++
	} else if status >= http.StatusBadRequest {
		s.running.callerFaults++
	}
}

func (s *stats) report(now time.Time) map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll(now)
	return map[string]int{
		"ppl_request_total": s.total, "ppl_request_count": s.ended.requests,
		"ppl_failed_request_count_cuserr": s.ended.callerFaults, "ppl_failed_request_count_syserr": s.ended.systemFaults,
	}
}

// showStats adds the proxy's counters to the plugin's, which has those of SQL.
func (s *Server) showStats(w http.ResponseWriter, r *http.Request) {
	counters := object{}
	if reply := s.ask(r, nil); !lacksPlugin(reply) && !reply.Decode(&counters) {
		relay(w, r, reply)
		return
	}
	for name, count := range s.stats.report(time.Now()) {
		counters[name] = count
	}
	writeJSONBody(w, r, encodeJSON(counters))
}
