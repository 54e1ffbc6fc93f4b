package read

import (
	"math"
	"slices"

	"pplproxy/pushdown"
)

// The cost model of stats and dedup. Costs are microseconds of waiting, fitted to
// `make bench`; only their ratios matter, and only speed depends on them.
const (
	perRequest = 1500

	// For each matching document, in each request:
	perDocInTerms     = 0.04
	perDocInComposite = 0.06
	perDocInTopHits   = 0.13
	perDocInTermsHits = 0.07
	perDocInCollapse  = 0.2
	perDocInScript    = 2

	// For each thing that is returned:
	perBucket       = 10
	perTopHit       = 40
	perCollapsedHit = 30
	perPickedRow    = 12 // a hit from anywhere in the index
	perScannedRow   = 3  // a hit beside the one before

	// negligible is a saving for which dedup does not leave composite, the strategy
	// that moves the least data and depends least on its estimate.
	negligible = 20_000
	// surelyThere is the share of the estimated winners that an early stop may count on. If there are fewer, it has read in vain.
	surelyThere = 0.9
)

func pagesFor(items int64, pageSize int) float64 { return float64(items/int64(pageSize) + 1) }

func scanCost(size estimate, pageSize int) float64 {
	return float64(size.docs)*perScannedRow + (pagesFor(size.docs, pageSize)+2)*perRequest
}

// bucketsCost is that of paging through groups. Every page visits every document.
func bucketsCost(size estimate, groups int64, keys []pushdown.BucketKey, perDoc float64, pageSize int) float64 {
	if slices.ContainsFunc(keys, pushdown.BucketKey.IsScript) {
		perDoc += perDocInScript
	}
	return pagesFor(groups, pageSize)*(perRequest+float64(size.docs)*perDoc) + float64(groups)*perBucket
}

func (r *bucketReader) compositeCost(size estimate) float64 {
	groups := size.groups
	if r.Wanted > 0 && r.ByCount == "" {
		groups = min(groups, int64(r.Wanted))
	}
	return bucketsCost(size, groups, r.Keys, perDocInComposite, r.pageSize())
}

// mostShardTerms is how many groups each shard may send to the coordinating node
// for an exact ranking.
func (r *bucketReader) mostShardTerms(size estimate) int64 {
	const inAll = 1_000_000
	if r.Metrics.Heavy {
		return int64(r.pageSize())
	}
	return max(int64(r.pageSize()), inAll/max(size.shards, 1)/int64(1+len(r.Metrics.Aggs)))
}

// costs prices each strategy that applies to a dedup.
func (r *dedupReader) costs(size estimate) map[pushdown.Feature]float64 {
	pageSize, docs := r.planner.PageSize, float64(size.docs)
	costs := map[pushdown.Feature]float64{scanStrategy: scanCost(size, pageSize)}
	if r.Keys == nil || size.multiValued {
		return costs
	}
	winners := min(docs, float64(size.groups)*float64(r.Step.Count))
	// A _seq_no marks a row in each shard that it is looked for in.
	fetching := func(shards int64) float64 { return 3*perRequest + min(docs, winners*float64(shards))*perPickedRow }
	if winners <= mostCandidates {
		hits := winners*perTopHit + fetching(max(size.shards/int64(max(len(r.search.Table.Indices), 1)), 1))
		costs[compositeStrategy] = bucketsCost(size, size.groups, r.Keys, perDocInTopHits, r.topHitsPageSize()) + hits
		if r.fitsTerms(size) && size.groups <= mostTermsWithHits {
			costs[termsStrategy] = bucketsCost(size, size.groups, r.Keys, perDocInTermsHits, math.MaxInt) + hits
		}
	}
	if path, _, ok := r.leadingField(); ok && r.Step.Count == 1 && winners <= mostCandidates {
		finding, shards := bucketsCost(size, size.groups, r.Keys, perDocInComposite, pageSize+1), int64(1)
		if r.fitsTerms(size) {
			finding = bucketsCost(size, size.groups, r.Keys, perDocInTerms, math.MaxInt)
		}
		if path == "_seq_no" {
			shards = size.shards
		}
		costs[extremesStrategy] = finding + fetching(shards)
	}
	if r.Wanted > 0 && float64(r.Wanted) < surelyThere*winners {
		costs[earlyStopStrategy] = perRequest + float64(r.earlyStopRows(size))*perScannedRow
		costs[scanStrategy] = max(costs[scanStrategy], costs[earlyStopStrategy]+1)
	}
	if r.Wanted > 0 {
		winners = min(winners, float64(r.Wanted))
	}
	if r.collapses() && winners <= 1.5*float64(pageSize) {
		costs[collapseStrategy] = 3*perRequest + docs*perDocInCollapse + winners*perCollapsedHit
		if r.takesOneRequest(collapseStrategy, size) {
			costs[collapseStrategy] -= 2 * perRequest
		}
	}
	if r.search.cluster.IsDistant() {
		for strategy := range costs {
			if !r.takesOneRequest(strategy, size) {
				costs[strategy] += 2 * float64(r.search.cluster.RoundTripTime().Microseconds())
			}
		}
	}
	return costs
}

// takesOneRequest reports whether a strategy is expected to do without a snapshot and a second request.
func (r *dedupReader) takesOneRequest(strategy pushdown.Feature, size estimate) bool {
	return strategy == earlyStopStrategy || (strategy == collapseStrategy && size.groups < int64(r.planner.PageSize)) ||
		(strategy == scanStrategy && size.shards > 0 && size.docs <= int64(min(probeSize, r.planner.PageSize)))
}

// earlyStopRows is how many first rows should hold the wanted winners, with a
// margin, if keys come up evenly.
func (r *dedupReader) earlyStopRows(size estimate) int {
	wanted, winners := float64(r.Wanted), float64(size.groups)*float64(r.Step.Count)
	if r.Wanted <= fewWanted || wanted >= winners {
		return 100 + 4*r.Wanted
	}
	return int(-1.25 * winners * math.Log(1-wanted/winners))
}

// givesUp reports whether there have turned out to be too many keys to page through.
func (r *dedupReader) givesUp(size estimate, pageSize int) bool {
	return r.planner.Force == "" &&
		(r.scripted() || bucketsCost(size, size.groups, r.Keys, perDocInTopHits, pageSize) > 2*scanCost(size, r.planner.PageSize))
}
