package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// earlyRows names the reading of a watched query in rounds, each of which takes some of its documents by their times.
var earlyRows = pushdown.NewFeature("earlyRows", pushdown.Rewrite)

const (
	// The first round takes about firstDocuments, within some shares of all.
	firstDocuments, leastFirstShare, mostFirstShare = 20_000, 0.001, 0.03
	// A later one should take roundTime, and roundsWorth times as long as the quickest, which bounds what any round must cost.
	roundTime, roundsWorth = time.Second, 6
)

// leastDocuments says from how many documents rounds pay, by the work that each costs.
var leastDocuments = map[pushdown.Work]float64{pushdown.OnSource: 50_000, pushdown.OnDocValues: 250_000, pushdown.IndexOnly: 20_000_000}

// source is steps that treat each row alone, over one scan or the scans of several clusters.
type source struct {
	rows  plan.Node
	scans []*plan.Scan
	// path is the time field of all scans.
	path string
}

// scansBelow returns nil unless n may be a source.
func scansBelow(n plan.Node) (scans []*plan.Scan) {
	if scan, ok := n.(*plan.Scan); ok {
		return []*plan.Scan{scan}
	}
	if _, unites := n.(*plan.Union); !unites && !plan.FiltersOrComputes(n) || !partial.SelfContained(n) {
		return nil
	}
	for _, input := range plan.Inputs(n) {
		below := scansBelow(input)
		if below == nil {
			return nil
		}
		scans = append(scans, below...)
	}
	return scans
}

// sourceOf returns nil unless n is a source with a time field.
func sourceOf(n plan.Node) *source {
	s := &source{rows: n, scans: scansBelow(n)}
	if s.scans == nil {
		return nil
	}
	found, _ := plan.ScanRangeOf(n)
	s.path = cmp.Or(found.Path, s.scans[0].Table.TimeField())
	if slices.ContainsFunc(s.scans, func(scan *plan.Scan) bool { return !scan.Table.Field(s.path).IsIndexedTime() }) {
		return nil
	}
	return s
}

// isAllOf reports whether a plan reads nothing but the source.
func (s *source) isAllOf(root plan.Node) bool { return countScans(root) == len(s.scans) }

// narrowed returns a plan whose scans keep the documents that have one of some times, and none of the times that were read before.
// So a document with several times is read once. With nil for some, it keeps all others, and so those without a time.
func (s *source) narrowed(n plan.Node, some *times, before times) plan.Node {
	return partial.MapScan(n, func(scan *plan.Scan) plan.Node {
		at := slices.IndexFunc(scan.Fields, func(f plan.ScanField) bool { return s.isTime(f) })
		if at < 0 {
			at = len(scan.Fields)
			added := plan.NewScanField(schema.Cell{Path: s.path}, value.Timestamp)
			scan = &plan.Scan{Table: scan.Table, Fields: append(slices.Clip(scan.Fields), added)}
		}
		var conditions []plan.Expr
		if some != nil {
			conditions = append(conditions, some.hold(scan.Fields[at].Column))
		}
		if len(before) > 0 {
			conditions = append(conditions, plan.NotTrue(before.hold(scan.Fields[at].Column)))
		}
		return plan.Filtered(scan, conditions...)
	})
}

func (s *source) isTime(f plan.ScanField) bool {
	return f.Cell() == schema.Cell{Path: s.path} && f.Column.Of == value.Timestamp
}

// smallTables are those that lately had too few documents for an answer from the index to be slow.
var smallTables = catalog.NewFact[bool](time.Minute)

// timelineOf measures the largest of a source's reads. It returns nil if they are too small for rounds, or cannot be measured.
func (q *Query) timelineOf(ctx context.Context, s *source, works []read.Work) (largest *timeline) {
	isForced := q.Force == earlyRows
	if !isForced && !slices.ContainsFunc(works, func(w read.Work) bool { return w.Work != pushdown.IndexOnly || q.isLarge(ctx, w) }) {
		return nil
	}
	var worth float64
	for _, work := range works {
		table := work.Search.Table
		t := &timeline{cluster: q.engine.Clusters[table.Cluster], table: table, path: s.path, filter: work.Documents}
		if t.measure(ctx) != nil {
			return nil
		}
		worth += t.documents / leastDocuments[work.Work]
		if largest == nil || t.documents > largest.documents {
			largest = t
		}
	}
	if worth == 0 || (worth < 1 && !isForced) || largest.chart(ctx) != nil {
		return nil
	}
	return largest
}

// isLarge counts all of a read's table, which costs next to nothing.
func (q *Query) isLarge(ctx context.Context, w read.Work) bool {
	key := catalog.CallerKey(ctx, w.Search.Table.Identity())
	if isSmall, _ := smallTables.Recall(q.Catalog, key); isSmall {
		return false
	}
	w.Documents = dsl.MatchAll()
	documents, _, err := w.Size(ctx, q.engine.Clusters)
	isLarge := documents >= leastDocuments[pushdown.IndexOnly]
	if err == nil && !isLarge {
		smallTables.Remember(q.Catalog, key, true)
	}
	return isLarge
}

// pace chooses the share of the documents for each round: from one share to the next.
type pace struct {
	from, to float64
	quickest time.Duration
	// ignoresTime makes several rounds of however few documents.
	ignoresTime bool
}

func (q *Query) paceOf(t *timeline) *pace {
	return &pace{to: min(max(firstDocuments/t.documents, leastFirstShare), mostFirstShare), ignoresTime: q.Force == earlyRows}
}

// isLast reports whether the round takes all that is left.
func (p *pace) isLast() bool { return p.to >= 1 }

// next moves on from a round that took some time.
func (p *pace) next(took time.Duration) {
	took = max(took, time.Millisecond)
	p.quickest = min(cmp.Or(p.quickest, took), took)
	growth := max(float64(max(roundTime, roundsWorth*p.quickest))/float64(took), 1)
	if p.ignoresTime {
		growth = 2
	}
	step := (p.to - p.from) * growth
	p.from = p.to
	p.to += step
	if p.to+step/2 >= 1 { // a small rest is not worth a round
		p.to = 1
	}
}
