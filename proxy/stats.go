package proxy

import (
	"net/http"
	"sync"
	"time"
)

// stats counts requests as the plugin does: a total, and counts for the last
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

// report names each counter with a prefix.
func (s *stats) report(prefix string, now time.Time) map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll(now)
	return map[string]int{
		prefix + "request_total": s.total, prefix + "request_count": s.ended.requests,
		prefix + "failed_request_count_cuserr": s.ended.callerFaults, prefix + "failed_request_count_syserr": s.ended.systemFaults,
	}
}

func (x *exchange) count(status int) {
	all := &x.server.stats
	if !isSQLRoute(x.r) {
		all.ppl.count(status)
		return
	}
	all.sql.count(status)
	if x.pageSize > 0 || cursorIn(x.body) != "" {
		all.cursors.count(status)
	}
}

// showStats puts the proxy's counters in place of the plugin's, and keeps its others.
func (s *Server) showStats(w http.ResponseWriter, r *http.Request) {
	counters := object{}
	if reply := s.ask(r, nil); !lacksPlugin(reply) && !reply.Decode(&counters) {
		relay(w, r, reply)
		return
	}
	for prefix, kind := range map[string]*stats{"ppl_": &s.stats.ppl, "": &s.stats.sql, "default_cursor_": &s.stats.cursors} {
		for name, count := range kind.report(prefix, time.Now()) {
			counters[name] = count
		}
	}
	writeJSONBody(w, r, encodeJSON(counters))
}
