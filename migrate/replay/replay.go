// Package replay sends stored reads to two endpoints, and reports on their replies.
package replay

import (
	"context"
	"slices"
	"time"

	"pplproxy/cluster"
	"pplproxy/migrate/capture"
	"pplproxy/migrate/compare"
)

// Result is the fate of one read.
type Result struct {
	capture.Line
	compare.Verdict
	FromTime, ToTime time.Duration
}

// One replays a read. The sides go one after the other, so that neither slows the
// other, and take turns to go first, since they may share a cluster's caches.
func One(ctx context.Context, line capture.Line, from, to *cluster.Cluster, toFirst bool, tolerance float64) Result {
	result := Result{Line: line}
	var fromReply, toReply capture.Reply
	send := func(c *cluster.Cluster) (capture.Reply, time.Duration) {
		started := time.Now()
		reply := line.Send(cluster.WithCaller(ctx, cluster.Service()), c)
		return reply, time.Since(started)
	}
	if toFirst {
		toReply, result.ToTime = send(to)
	}
	fromReply, result.FromTime = send(from)
	if !toFirst {
		toReply, result.ToTime = send(to)
	}
	result.Verdict = compare.Replies(line.Read, fromReply, toReply, tolerance)
	return result
}

// Report is a whole replay.
type Report struct {
	File     string
	From, To string // addresses, without credentials
	Results  []Result
}

// Count is how often an outcome came about.
type Count struct {
	Outcome compare.Outcome
	Reads   int
}

// Counts has an entry for each outcome, at its index.
func (r *Report) Counts() []Count {
	counts := make([]Count, compare.Different+1)
	for i := range counts {
		counts[i].Outcome = compare.Outcome(i)
	}
	for _, result := range r.Results {
		counts[result.Outcome].Reads++
	}
	return counts
}

// Latency is one quantile of both sides' times.
type Latency struct {
	Name     string
	From, To time.Duration
}

// Latencies covers the reads that both sides answered.
func (r *Report) Latencies() []Latency {
	var from, to []time.Duration
	for _, result := range r.timed() {
		from, to = append(from, result.FromTime), append(to, result.ToTime)
	}
	if len(from) == 0 {
		return nil
	}
	slices.Sort(from)
	slices.Sort(to)
	at := func(name string, percent int) Latency {
		rank := (len(from)*percent+99)/100 - 1
		return Latency{Name: name, From: from[rank], To: to[rank]}
	}
	return []Latency{at("median", 50), at("95th percentile", 95), at("slowest", 100)}
}

func (r *Report) timed() []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool {
		return result.Outcome == compare.Failed || result.Outcome == compare.Rejected
	})
}
