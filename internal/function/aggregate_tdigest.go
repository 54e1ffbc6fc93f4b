package function

import (
	"math"
	"slices"
)

// tDigest sums up many numbers as weighted means, which are smaller towards both ends. It
// takes them in sorted batches, which is several times faster than finding the place of each.
type tDigest struct {
	compression float64
	centroids   []centroid // by mean
	count       int64      // of the numbers in them
	waiting     []float64
}

type centroid struct {
	mean  float64
	count int64
	// isOneNumber is set while all its numbers are equal, as many are among sizes and whole milliseconds.
	isOneNumber bool
}

const digestBatch = 8192

func (d *tDigest) add(number float64) {
	if d.waiting = append(d.waiting, number); len(d.waiting) >= digestBatch {
		d.flush()
	}
}

func (d *tDigest) flush() {
	slices.Sort(d.waiting)
	var more []centroid
	for i, number := range d.waiting {
		if i > 0 && number == d.waiting[i-1] {
			more[len(more)-1].count++
		} else {
			more = append(more, centroid{mean: number, count: 1, isOneNumber: true})
		}
	}
	d.waiting = d.waiting[:0]
	d.merge(more)
}

// merge takes in centroids that ascend.
func (d *tDigest) merge(more []centroid) {
	if len(more) == 0 {
		return
	}
	for _, c := range more {
		d.count += c.count
	}
	own, merged, before := d.centroids, make([]centroid, 0, len(d.centroids)+1), int64(0)
	for len(own)+len(more) > 0 {
		from := &more
		if len(more) == 0 || (len(own) > 0 && own[0].mean < more[0].mean) {
			from = &own
		}
		next := (*from)[0]
		*from = (*from)[1:]
		if len(merged) == 0 || !d.absorb(&merged[len(merged)-1], next, before) {
			merged = append(merged, next)
		}
		before += next.count
	}
	d.centroids = merged
}

// absorb adds next, which has so many numbers before it, to the centroid before, unless that would grow too large for its place.
func (d *tDigest) absorb(last *centroid, next centroid, before int64) bool {
	both, total := float64(last.count+next.count), float64(d.count)
	place := (float64(before-last.count) + both/2) / total
	gap := next.mean - last.mean
	isSame := last.isOneNumber && next.isOneNumber && next.mean == last.mean
	if !isSame {
		if math.IsInf(gap, 0) || both > 2*total*place*(1-place)/d.compression {
			return false
		}
		last.mean = min(last.mean+gap*(float64(next.count)/both), next.mean)
	}
	last.isOneNumber = isSame
	last.count += next.count
	return true
}

// percentile takes a centroid's numbers to spread evenly towards its neighbours.
func (d *tDigest) percentile(percent float64) float64 {
	d.flush()
	rank, i, before := percentileRank(percent, d.count), 0, int64(0)
	for ; before+d.centroids[i].count <= rank; i++ {
		before += d.centroids[i].count
	}
	c := d.centroids[i]
	fromMiddle := float64(rank-before) - float64(c.count-1)/2
	neighbour := i + int(math.Copysign(1, fromMiddle))
	if c.isOneNumber || neighbour < 0 || neighbour == len(d.centroids) {
		return c.mean
	}
	other := d.centroids[neighbour]
	gap := other.mean - c.mean
	if math.IsInf(gap, 0) {
		return c.mean
	}
	distance := float64(c.count+other.count) / 2
	if other.isOneNumber {
		distance = float64(c.count+1) / 2
	}
	return c.mean + gap*(math.Abs(fromMiddle)/distance)
}
