package cache

import (
	"fmt"
	"time"
)

// What the cache does is decided here, from the request and from a history that is plain data.
// A decision changes only the speed. Its reason is shown in Cache-Status and in explain.

// when is the moment at which an answer's dependencies are checked.
type when uint8

const (
	never when = iota
	// first is before the search, which a stored answer can then spare.
	first
	// beside is at the same time. The answer is kept if the source is as the check before found it.
	beside
)

// request is what a query and its headers say.
type request struct {
	readsClock, noStore, acceptsStale bool
}

// history is what earlier queries of the caller have shown.
type history struct {
	// hasEntry is set if an answer to this query is stored, and wasAsked if it has been asked.
	hasEntry, wasAsked bool
	// moves counts the runs in a row, before this one, in which only the query's times were new.
	moves int
	// wasChecked is set if the sources have been, and changes counts the checks in a row that found other data.
	wasChecked bool
	changes    int
	// needsSnapshot is set if the last check could not cover all copies of a shard.
	needsSnapshot bool
}

type decision struct {
	check when
	store bool
	why   string
}

// unlikelyAfter is the number of moves or changes in a row after which a new query is not expected to give a hit.
const unlikelyAfter = 3

func decide(h history, r request) decision {
	switch {
	case r.readsClock:
		return decision{never, false, "not checked or kept: it reads the clock"}
	case h.hasEntry:
		return decision{first, !r.noStore, "checked first: it has an earlier answer"}
	case r.noStore:
		return decision{never, false, "not checked or kept: the request says no-store"}
	case h.wasAsked:
		return decision{first, true, "checked first: it was asked before"}
	case r.acceptsStale:
		return decision{first, true, "checked first: the request says max-stale"}
	case h.moves >= unlikelyAfter:
		return decision{never, false, "not checked or kept: its time range moves with each run"}
	case h.changes >= unlikelyAfter:
		return decision{never, false, "not checked or kept: it is new, and its source keeps changing"}
	case !h.wasChecked:
		return decision{first, true, "checked first: it is the first query of its source"}
	case h.needsSnapshot:
		return decision{first, true, "checked first: its source is counted in a point in time"}
	}
	return decision{beside, true, "checked beside the search: it is new"}
}

// lastRun is what the earlier runs of a step have shown.
type lastRun struct {
	// whole is how long its query took without slices, and runs how often that ran.
	whole time.Duration
	runs  int
	// losses counts the refreshes in a row that took longer, and skips the runs that are left to go without slices.
	losses, skips int
	// buildCost is what making slices cost for a document, as a multiple of reading it plainly. It is 0 until measured.
	buildCost float64
}

// stepRequest is what is known of a step beside its history.
type stepRequest struct {
	isForced, noStore, hasSlices bool
	// worksOnRows and keepsRows are as in partial.Step.
	worksOnRows, keepsRows bool
	roundTrip              time.Duration
}

type sliceDecision struct {
	slice bool
	why   string
}

const (
	// A refresh from slices has fixed work, and waits for some round trips.
	fixedWork, fixedTrips = 20 * time.Millisecond, 4
	// A query must take some times that, and more if the index does its work: counting slices then costs as much.
	leastGain, leastPlainGain = 2, 6
	// First rows, which the index finds well, must have taken slowRows.
	slowRows = 500 * time.Millisecond
	// After mostLosses, a step goes without slices for skippedRuns.
	mostLosses, skippedRuns = 2, 60
)

func decideSlicing(last lastRun, r stepRequest) sliceDecision {
	fixed := fixedWork + fixedTrips*r.roundTrip
	least, leastRuns := leastGain*fixed, 1
	if !r.worksOnRows {
		least = leastPlainGain * fixed
		leastRuns = 2 // the first is mostly what is done only once
	}
	if r.keepsRows && !r.worksOnRows {
		least = max(least, slowRows)
	}
	switch {
	case r.isForced:
		return sliceDecision{true, "sliced: the request says so"}
	case last.skips > 0:
		return sliceDecision{false, fmt.Sprintf("not sliced: that lately failed or did not pay, and is tried again in %d runs", last.skips)}
	case r.hasSlices && last.runs > 0:
		return sliceDecision{true, "sliced: it has slices"}
	case r.noStore:
		return sliceDecision{false, "not sliced: the request says no-store"}
	case last.runs < leastRuns:
		return sliceDecision{false, "not sliced: it has not been repeated enough"}
	case last.whole < least:
		return sliceDecision{false, fmt.Sprintf("not sliced: it took %d ms, and slices pay from %d ms", last.whole.Milliseconds(), least.Milliseconds())}
	}
	return sliceDecision{true, fmt.Sprintf("sliced: it is repeated, and took %d ms", last.whole.Milliseconds())}
}

// budget spreads the making of slices over several runs, so that none costs much more than a plain one.
type budget struct {
	// isUnlimited is for a request that forces slices, and isClosed for one that may store none.
	isUnlimited, isClosed bool
	buildCost             float64
}

const (
	// surplus is how much more than a plain run one that makes slices may cost, beside its fixed work.
	surplus = 0.15
	// savedShare is how much of what reused slices save goes into new ones. The rest allows for a cost that was measured too low.
	savedShare = 0.75
	// guessedBuildCost is about the worst that was measured.
	guessedBuildCost = 5
	// firstShare is the part of a window in which a plain aggregation's documents are first counted.
	firstShare = 1.0 / 16
)

// allows reports whether so many of a window's documents may go into new slices, when so many are in reused ones.
func (b budget) allows(built, reused, total int64) bool {
	cost := b.buildCost
	if cost == 0 {
		cost = guessedBuildCost
	}
	return b.isUnlimited || float64(built)*(cost-1) <= surplus*float64(total)+savedShare*float64(reused)
}

// grown returns the part of a window to count in this run, given the part that has slices.
func (b budget) grown(share float64) float64 {
	switch {
	case b.isUnlimited:
		return 1
	case b.isClosed:
		return share
	}
	return min(firstShare+1.75*share, 1)
}
