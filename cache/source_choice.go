package cache

import (
	"fmt"
	"slices"
	"time"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

// Where a scan gets its rows is decided here: from the index, from work on the data nodes, or from kept columns.
// The choice rests on counts of documents, never on how long something took. It changes only the speed.

// Costs are microseconds of CPU, of node and proxy together. Only their ratios matter.
const (
	// perSourceDocument is for reading _source of one document after another. One that lies apart from the last costs more.
	perSourceDocument, perScatteredDocument = 8, 12
	perDocValuesDocument                    = 2
	perFilledDocument                       = 16
	// A read of kept columns has fixed work for its proof, and some for each value.
	perProof, perKeptValue = 30_000, 0.12
)

const (
	// mostFilled is the most documents that one query waits for. Later queries go on from there.
	mostFilled = 5_000_000
	// paidShare is the part of a fill's cost that queries must have spent on the data nodes. An investigation tends to go on.
	paidShare = 0.6
	// A reading counts towards a fill for so long.
	readingLifetime = time.Hour
)

// reading is the work that one query gave the data nodes for one scan.
type reading struct {
	at     time.Time
	window catalog.Window
	// cells leave out the time.
	cells []schema.Cell
	// documents are those in the window, and cost is that of the work.
	documents int64
	cost      float64
}

// costOf prices some work on some of a window's documents.
func costOf(work pushdown.Work, visited, documents int64) float64 {
	if work == pushdown.OnDocValues {
		return float64(visited) * perDocValuesDocument
	}
	return min(float64(visited)*perScatteredDocument, float64(documents)*perSourceDocument)
}

// isLike reports whether an earlier reading was of some of the same fields and times.
func (r reading) isLike(earlier reading) bool {
	sharesCell := slices.ContainsFunc(r.cells, func(cell schema.Cell) bool { return slices.Contains(earlier.cells, cell) })
	return sharesCell && r.at.Sub(earlier.at) <= readingLifetime && overlapOf(r.window, earlier.window) > 0
}

// spentOn returns what some earlier readings cost for the fields and documents of this one.
func (r reading) spentOn(earlier []reading) (cost float64) {
	for _, e := range earlier {
		if r.isLike(e) && e.documents > 0 {
			cost += e.cost * overlapOf(r.window, e.window) * min(float64(r.documents)/float64(e.documents), 1)
		}
	}
	return cost
}

// overlapOf returns the share of the shorter window that lies in the other. With an open end it is all or nothing.
func overlapOf(a, b catalog.Window) float64 {
	if (!a.To.IsZero() && a.To.Before(b.From)) || (!b.To.IsZero() && b.To.Before(a.From)) {
		return 0
	}
	if slices.ContainsFunc([]time.Time{a.From, a.To, b.From, b.To}, time.Time.IsZero) {
		return 1
	}
	both := min(a.To.UnixMilli(), b.To.UnixMilli()) - max(a.From.UnixMilli(), b.From.UnixMilli())
	shorter := min(a.To.UnixMilli()-a.From.UnixMilli(), b.To.UnixMilli()-b.From.UnixMilli())
	return float64(both+1) / float64(max(shorter, 0)+1)
}

// scanFacts are all that the choice for one scan rests on.
type scanFacts struct {
	isForced, noStore bool
	// mayShrink is set if the work on the data nodes may end far earlier than its estimate.
	mayShrink bool
	// columns is how many the scan reads.
	columns int
	// Of the window's documents, the data nodes would work on visited, and the kept columns lack missing.
	documents, visited, missing int64
	// cost is that of the work, and spent what earlier queries of these fields and documents cost.
	cost, spent float64
	// bytes is what the columns would take, or 0 if that is not known yet, and room what they may.
	bytes, room int64
	// skips counts the queries that are left to go without columns after a failure, and failure names that.
	skips   int
	failure string
}

// rowSource is where a scan gets its rows.
type rowSource uint8

const (
	// fromIndex has the index narrow the work on the data nodes to little or none.
	fromIndex rowSource = iota
	fromNodes
	fromColumns
)

type sourceChoice struct {
	source rowSource
	why    string
}

func (c sourceChoice) String() string {
	return [...]string{fromIndex: "the index", fromNodes: "the data nodes", fromColumns: "kept columns"}[c.source] + ": " + c.why
}

// chooseSource fills once the work on the data nodes has added up to most of what the fill costs. Whatever
// queries follow, that costs less than three times as much as the best choice would have.
func chooseSource(f scanFacts) sourceChoice {
	read := perProof + float64(f.documents)*float64(f.columns+1)*perKeptValue
	fill := float64(f.missing) * perFilledDocument
	areKept := f.missing < f.documents
	inColumns := sourceChoice{fromColumns, fmt.Sprintf("they had %d of %d documents", max(f.documents-f.missing, 0), f.documents)}
	switch {
	case f.cost <= read && !f.isForced:
		return sourceChoice{fromIndex, fmt.Sprintf("it leaves %d of %d documents to work on", f.visited, f.documents)}
	case f.missing > 0 && f.bytes > f.room:
		return sourceChoice{fromNodes, fmt.Sprintf("the columns would take %d MiB, and may take %d MiB", f.bytes>>20+1, f.room>>20)}
	case f.isForced:
		return inColumns
	case f.skips > 0:
		return sourceChoice{fromNodes, fmt.Sprintf("%s, so columns are tried again in %d queries", f.failure, f.skips)}
	case areKept && read+fill <= f.cost && (!f.mayShrink || fill <= read):
		return inColumns
	case f.noStore:
		return sourceChoice{fromNodes, "the columns are not kept, and this read may store none"}
	case f.mayShrink:
		return sourceChoice{fromNodes, "the columns are not kept, and the read may need few documents"}
	case f.spent == 0:
		return sourceChoice{fromNodes, "no earlier query had them read these fields of these documents"}
	case f.spent+f.cost < paidShare*fill:
		percent := 100 * (f.spent + f.cost) / fill
		return sourceChoice{fromNodes, fmt.Sprintf("queries of these fields have cost only %.0f%% of what keeping them would", percent)}
	}
	inColumns.why += ", and queries keep reading these fields"
	return inColumns
}

// packing is what a fill keeps, and how.
type packing struct {
	columns.Format
	// extras is how many of the fields that could come along do.
	extras int
	// perDocument is the bytes that this takes.
	perDocument float64
}

// extrasShare is the part of the room up to which a fill takes more than it needs.
const extrasShare = 0.75

// choosePacking takes other fields along, in their order, since the node sends whole documents anyway.
// It prefers the format that is fast to read, and the memory to the disk.
func choosePacking(documents int64, needed columns.Size, extras []columns.Size, memory, disk int64) packing {
	fast := needed.Fast
	for _, size := range extras {
		fast += size.Fast
	}
	if fast*float64(documents) <= extrasShare*float64(memory) {
		return packing{extras: len(extras), perDocument: fast}
	}
	p, room := packing{Format: columns.Format{IsCompact: true}, perDocument: needed.Compact}, memory
	if disk > 0 && needed.Compact*float64(documents) > extrasShare*float64(memory) {
		p.OnDisk = true
		room = disk
	}
	for _, size := range extras {
		if (p.perDocument+size.Compact)*float64(documents) > extrasShare*float64(room) {
			break
		}
		p.extras++
		p.perDocument += size.Compact
	}
	return p
}

// widthOfColumns returns the width of the slices in which columns are kept, for documents that take some time
// and are spread over so many shards at once.
func widthOfColumns(length time.Duration, documents int64, shards float64) time.Duration {
	const segmentDocuments, fewest, most = 8192, 16, mostSlices / 4
	count := time.Duration(min(max(float64(documents)/max(shards, 1)/segmentDocuments, fewest), most))
	if at := slices.IndexFunc(widths, func(width time.Duration) bool { return length/width <= count }); at >= 0 {
		return widths[at]
	}
	return widths[len(widths)-1]
}
