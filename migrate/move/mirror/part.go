package mirror

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/primarykey"
)

// part copies one shard of an index, or all of them. It is the follower's Target.
type part struct {
	*pair
	*changefeed.Journal
	runner *runner
	shards []int
	// startedIn is the history that the numbers belong to, and startedAs the lineage.
	startedIn, startedAs string
	// isNewest is set for the backing index that the copy of a data stream writes to.
	isNewest bool

	progress *changefeed.Progress
	// wholeThrough is, by shard, the last number up to which the copy was exact, deletes included.
	wholeThrough map[int]int64
	// hasUnlisted is set while the copy may hold documents that the journal does not list.
	hasUnlisted bool
	// listed counts the records that were added since the journal was last compared with the serving side.
	listed int64

	// marks are as in progress. expected is what the copy's highest numbers add up to if no
	// one else writes to it, unless isUnsure: then a failed write may have been carried out.
	marks    map[int]int64
	expected int64
	isUnsure bool
	// gaps is how many more numbers the refused documents may have taken.
	gaps int64
	// compareUntil is set while the copy may hold what this part did not write. That ends once it is whole up to these numbers.
	// They include what an asynchronous translog has yet to commit, since the copy may hold those documents already.
	compareUntil []int64

	// rejected are the documents that the copy lacks since it did not take them, under the definition rejectedBy.
	rejected   map[place]rejected
	rejectedBy string
	retriedAt  time.Time
	// refusals has the reasons for those of the page that is being written.
	refusals map[key]string
}

func newPart(r *runner, of *pair, shards []int, from progress) *part {
	p := &part{pair: of, runner: r, shards: shards, startedIn: of.history(), startedAs: of.lineage(), marks: map[int]int64{}}
	// Under another primary term all is compared again, but what was accounted for is still no stranger's.
	hasNewTerm := from.History != p.startedIn && cmp.Or(from.Lineage, from.History) == of.lineage()
	if hasNewTerm {
		from = progress{Marks: from.Marks, Rejected: from.Rejected}
	} else if from.History != p.startedIn {
		from = progress{}
	}
	p.rejected = map[place]rejected{}
	for _, each := range from.Rejected {
		p.rejected[each.place()] = each
		p.hasUnlisted = true
	}
	numberOf := func(numbers map[int]int64, shard int) int64 {
		if number, ok := numbers[shard]; ok {
			return number
		}
		return -1
	}
	for shard, head := range of.stateOfCopy.Heads {
		if !of.isSplit() || shard == shards[0] {
			p.marks[shard] = numberOf(from.Marks, shard)
			p.expected += p.marks[shard]
			p.isUnsure = p.isUnsure || (head != p.marks[shard] && !from.Untouched)
			p.hasUnlisted = p.hasUnlisted || head >= 0
		}
	}
	if hasNewTerm && p.hasUnlisted {
		p.compareUntil = of.state.Heads
	}
	p.Journal = &changefeed.Journal{Dir: r.worker.TempDir}
	p.resume(func(shard int) int64 { return numberOf(from.Done, shard) }, p.hasUnlisted && !from.Exact)
	return p
}

func (p *part) resume(done func(shard int) int64, mayHaveDeletes bool) {
	checkpoints := map[int]changefeed.Checkpoint{}
	for _, shard := range p.shards {
		checkpoints[shard] = changefeed.Checkpoint{Number: done(shard), MayHaveDeletes: mayHaveDeletes}
	}
	p.progress = changefeed.Resume(p.state.History, checkpoints)
	p.wholeThrough = map[int]int64{}
	p.noteWhole()
}

func (p *part) mustCompare() bool { return p.compareUntil != nil }

// account compares the copy's numbers with the writes that were made. After any other, all is compared again.
func (p *part) account() {
	var total int64
	for shard := range p.marks {
		total += p.stateOfCopy.Heads[shard]
	}
	// After a write of unknown outcome, nobody can say whose the further writes are.
	if total < p.expected || total > p.expected+p.gaps {
		if !p.isUnsure {
			p.runner.bypassingWrites.Add(max(total-p.expected, 0))
		}
		p.Close()
		p.Journal = &changefeed.Journal{Dir: p.Dir}
		p.hasUnlisted = true
		p.compareUntil = p.state.Heads
		p.resume(func(int) int64 { return -1 }, true)
	}
	p.expected = total
	p.gaps = 0
	p.isUnsure = false
	if !p.mustCompare() {
		for shard := range p.marks {
			p.marks[shard] = p.stateOfCopy.Heads[shard]
		}
	}
}

// noteWhole is also called before each read, since under steady deletes no round ends with all of them applied.
func (p *part) noteWhole() {
	for _, shard := range p.shards {
		if at := p.progress.Checkpoint(shard); !at.MayHaveDeletes {
			p.wholeThrough[shard] = at.Number
		}
	}
	if p.mustCompare() && p.wasWholeAt(p.compareUntil) {
		p.compareUntil = nil
	}
}

func (p *part) wasWholeAt(numbers []int64) bool {
	for _, shard := range p.shards {
		if through, known := p.wholeThrough[shard]; !known || through < numbers[shard] {
			return false
		}
	}
	return true
}

// hasAllDocuments is true also while deletes are still to come.
func (p *part) hasAllDocuments() bool {
	for _, shard := range p.shards {
		if p.progress.Checkpoint(shard).Number < p.state.Heads[shard] {
			return false
		}
	}
	return true
}

func (p *part) isBehind() bool { return !p.progress.HasReached(p.state.Heads) || p.mustRetry() }

func (p *part) report() progress {
	at := progress{History: p.startedIn, Lineage: p.startedAs, Done: map[int]int64{}, Exact: !p.mustCompare(), Marks: maps.Clone(p.marks)}
	at.Rejected = p.listRejected()
	for _, shard := range p.shards {
		checkpoint := p.progress.Checkpoint(shard)
		at.Done[shard] = checkpoint.Number
		at.Exact = at.Exact && !checkpoint.MayHaveDeletes
	}
	return at
}

// catchUp copies what was committed at the start of a round, until its deadline.
func (p *part) catchUp(ctx context.Context, lease changefeed.Lease, this *round) error {
	// An update leaves a record of the earlier version, which only a search for deletes takes out.
	const slack = 10_000
	if p.listed > 2*p.state.Documents+slack && !this.hurries {
		p.listed = 0
		earlier := p.progress
		p.resume(func(shard int) int64 { return earlier.Checkpoint(shard).Number }, true)
	}
	from := &source{Index: p.original.feed(p.runner.from), part: p}
	if p.runner.rejected.Load() >= mostRejected {
		if err := p.forgetChanged(ctx); err != nil {
			return err
		}
	}
	if p.mustRetry() {
		if err := p.retry(ctx, from.Index); err != nil {
			return err
		}
	}
	job := changefeed.Job{Lease: lease, Source: from, Target: p, Progress: p.progress, State: p.state, Deadline: this.deadline}
	if job.Hurry = this.hurries && p.original.isAsync(); !job.Hurry {
		from.sharesRefresh = this
	}
	for {
		more, err := p.runner.follower.CatchUp(ctx, job)
		p.noteWhole()
		if !more || err != nil || time.Now().After(this.deadline) {
			return err
		}
	}
}

// feed returns an index as a copy reads it.
func (x *index) feed(on *cluster.Cluster) changefeed.Index {
	reading := changefeed.Reading{Source: true, Verbatim: true}
	if x.isTable() {
		reading.Flag = dsl.Terms(primarykey.Marker, true)
	}
	return changefeed.Index{Cluster: on, Name: x.name, Reading: reading}
}

// Apply implements changefeed.Target.
func (p *part) Apply(ctx context.Context, page changefeed.Page) error {
	if err := p.Add(page); err != nil {
		return err
	}
	p.listed += int64(len(page.Hits))
	if err := p.copyHits(ctx, page.Shard, page.Hits); err != nil {
		return err
	}
	p.runner.copied.Add(int64(len(page.Hits)))
	return nil
}

// Remove implements changefeed.Target.
func (p *part) Remove(ctx context.Context, deleted []changefeed.Record) error {
	keys := map[key]bool{}
	for _, record := range deleted {
		keys[key{record.ID, record.Routing}] = true
	}
	if err := p.remove(ctx, sortedKeys(keys)); err != nil {
		return err
	}
	maps.DeleteFunc(p.rejected, func(_ place, each rejected) bool { return keys[each.key()] })
	return p.Forget(deleted)
}

// Count implements changefeed.Ledger. What the copy held before is listed only now, so an index without deletes never is.
func (p *part) Count(ctx context.Context, shard int, ranges []changefeed.Range) ([]int64, error) {
	if p.hasUnlisted {
		if err := p.listCopy(ctx, shard); err != nil {
			return nil, err
		}
		p.hasUnlisted = false
	}
	p.listed = 0
	return p.Journal.Count(ctx, shard, ranges)
}

func (p *part) listCopy(ctx context.Context, under int) error {
	if err := p.runner.to.Refresh(ctx, p.copied.name); err != nil {
		return err
	}
	suspect := func(hits []gjson.Result, _ int64) error {
		records := make([]changefeed.Record, len(hits))
		for i, hit := range hits {
			records[i] = changefeed.RecordOf(under, hit)
		}
		return p.Suspect(records)
	}
	for shard := range p.marks {
		ofCopy := changefeed.Shard{Cluster: p.runner.to, Index: p.copied.name, Number: shard}
		if err := ofCopy.Changes(ctx, -1, p.stateOfCopy.Heads[shard], changefeed.Reading{Source: false}, suspect); err != nil {
			return err
		}
	}
	var lacking []changefeed.Record
	for _, each := range p.rejected {
		lacking = append(lacking, changefeed.Record{Shard: under, ID: each.ID, Routing: each.Routing})
	}
	return p.Suspect(lacking)
}
