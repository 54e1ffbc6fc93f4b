package cache

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestDecide(t *testing.T) {
	checked := history{wasChecked: true}
	for _, c := range []struct {
		history history
		request request
		check   when
		store   bool
		why     string
	}{
		{history{}, request{}, first, true, "first query of its source"},
		{checked, request{}, beside, true, "it is new"},
		{history{wasChecked: true, changes: 2, moves: 2}, request{}, beside, true, "it is new"},
		{history{wasChecked: true, changes: 3}, request{}, never, false, "keeps changing"},
		{history{wasChecked: true, moves: 3}, request{}, never, false, "time range moves"},
		{history{wasChecked: true, moves: 3}, request{acceptsStale: true}, first, true, "max-stale"},
		{history{wasChecked: true, changes: 9, moves: 9, wasAsked: true}, request{}, first, true, "asked before"},
		{history{wasChecked: true, needsSnapshot: true}, request{}, first, true, "point in time"},
		{history{hasEntry: true, changes: 9}, request{}, first, true, "earlier answer"},
		{history{hasEntry: true}, request{noStore: true}, first, false, "earlier answer"},
		{history{wasAsked: true}, request{noStore: true}, never, false, "no-store"},
		{history{hasEntry: true}, request{readsClock: true}, never, false, "clock"},
	} {
		if d := decide(c.history, c.request); d.check != c.check || d.store != c.store || !strings.Contains(d.why, c.why) {
			t.Errorf("%+v, %+v: got %+v", c.history, c.request, d)
		}
	}
}

func TestDecideSlicing(t *testing.T) {
	const ms = time.Millisecond
	rows := stepRequest{worksOnRows: true}
	for _, c := range []struct {
		last    lastRun
		request stepRequest
		slice   bool
		why     string
	}{
		{lastRun{}, rows, false, "repeated"},
		{lastRun{runs: 1, whole: 60 * ms}, rows, true, "took 60 ms"},
		{lastRun{runs: 1, whole: 30 * ms}, rows, false, "pay from 40 ms"},
		{lastRun{runs: 1, whole: 200 * ms}, stepRequest{worksOnRows: true, roundTrip: 30 * ms}, false, "pay from 280 ms"},
		{lastRun{runs: 1, whole: time.Second}, stepRequest{}, false, "repeated"},
		{lastRun{runs: 2, whole: time.Second}, stepRequest{}, true, "took 1000 ms"},
		{lastRun{runs: 2, whole: 100 * ms}, stepRequest{}, false, "pay from 120 ms"},
		{lastRun{runs: 2, whole: 400 * ms}, stepRequest{keepsRows: true}, false, "pay from 500 ms"},
		{lastRun{runs: 5, whole: time.Second}, stepRequest{worksOnRows: true, noStore: true}, false, "no-store"},
		{lastRun{runs: 1}, stepRequest{noStore: true, hasSlices: true}, true, "has slices"},
		{lastRun{runs: 1, whole: time.Second, skips: 7}, stepRequest{hasSlices: true}, false, "in 7 runs"},
		{lastRun{skips: 7}, stepRequest{isForced: true}, true, "request"},
	} {
		if d := decideSlicing(c.last, c.request); d.slice != c.slice || !strings.Contains(d.why, c.why) {
			t.Errorf("%+v, %+v: got %+v", c.last, c.request, d)
		}
	}
}

// A run's cost is its plain part, plus its new slices at their true cost. The first run can only guess that.
func TestNoRunThatMakesSlicesCostsMuchMore(t *testing.T) {
	const total = 1000
	for _, cost := range []float64{1.1, 2, 4, 5} {
		b, reused, runs := budget{}, int64(0), 0
		for ; reused < total; runs++ {
			var built int64
			for reused+built < total && b.allows(built+1, reused, total) {
				built++
			}
			if spent := float64(total-reused-built) + cost*float64(built); spent > 1.2*total {
				t.Errorf("at %g a document, run %d costs %g", cost, runs, spent)
			}
			reused += built
			b.buildCost = cost
		}
		if runs > 12 {
			t.Errorf("at %g a document, it takes %d runs", cost, runs)
		}
	}
}

func TestTextThatMayReadTheClock(t *testing.T) {
	for query, want := range map[string]bool{
		`{"query_string": {"query": "ts:\u003enow-1h"}}`:     true,
		`{"query_string": {"query": "ts:[now/d TO *]"}}`:     true,
		`{"query_string": {"query": "ts:>n\\ow"}}`:           true,
		`{"query_string": {"query": "ts:>\\u006eow"}}`:       true,
		`{"bool": {"should": [{"match": {"ts": "now/d"}}]}}`: true,
		`{"query_string": {"query": "unknown AND snow"}}`:    false,
		`{"match": {"now": {"query": "error", "boost": 2}}}`: false,
	} {
		if mayReadClock(gjson.Parse(query)) != want {
			t.Errorf("%s: want %t", query, want)
		}
	}
}
