package cache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// weigh learns from a sample how much room the scan's columns take, and which other fields are common.
func (s *keptScan) weigh(ctx context.Context) error {
	if _, isKnown := s.known.sizeOf(s.cells); !isKnown {
		cells := distinctCells(s.cells, s.leaves())
		rows, documentBytes, err := s.sample(ctx, cells)
		if err != nil {
			return err
		}
		sizes, common := sizesOf(rows, cells, len(s.cells))
		s.known.sizes = sizes
		s.demand.change(func(r *demandRecord) {
			for _, cell := range distinctCells(r.asked, r.common) {
				if size, was := r.sizes[cell]; was {
					sizes[cell] = cmp.Or(sizes[cell], size)
				}
			}
			if len(rows) > 0 {
				r.sizes = maps.Clone(sizes)
				r.common = common
				r.documentBytes = documentBytes
			}
		})
		s.known.common = common
		s.known.documentBytes = documentBytes
	}
	size, _ := s.known.sizeOf(s.cells)
	s.facts.bytes = int64(size.Compact * float64(s.facts.documents))
	return nil
}

// leaves lists the fields that may come along with the scan's own.
func (s *keptScan) leaves() (cells []schema.Cell) {
	for _, f := range s.table.All() {
		if cell := (schema.Cell{Path: f.Path}); s.mayComeAlong(cell) {
			cells = append(cells, cell)
			if f.HasMillisecondDates() { // as a result shows it
				cells = append(cells, schema.Cell{Kind: schema.AsWritten, Path: f.Path})
			}
		}
	}
	return cells
}

func (s *keptScan) mayComeAlong(cell schema.Cell) bool {
	f := s.table.Field(cell.Path)
	return f != nil && f.IsLeaf() && cell.Kind != schema.Normalized && s.table.MapsWhole(cell)
}

// sample reads a few documents, which tell how many fit a page, and then those.
func (s *keptScan) sample(ctx context.Context, cells []schema.Cell) (rows []value.Row, documentBytes int, err error) {
	const fewRows, mostRows, mostValues = 16, 2048, 1 << 18
	decoder := s.table.NewCellDecoder(cells)
	read := func(size int) error {
		page, bytes, err := s.fetch(ctx, s.table, decoder, dsl.Object{"size": size, "terminate_after": size, "query": s.inWindow()})
		rows = page.Rows
		documentBytes = bytes / max(len(rows), 1)
		return err
	}
	if err = read(fewRows); err == nil && len(rows) == fewRows {
		err = read(max(min(s.pageRows(documentBytes), mostRows, mostValues/len(cells)), fewRows))
	}
	return rows, documentBytes, err
}

// sizesOf measures the first few cells of some rows, and those of the others that are common.
func sizesOf(rows []value.Row, cells []schema.Cell, needed int) (sizes map[schema.Cell]columns.Size, common []schema.Cell) {
	const rarest = 50 // one document in so many has a common field
	holders := make([]int, len(cells))
	places := make([]int, len(cells))
	for i := range cells {
		places[i] = i
		for _, row := range rows {
			if !row[i].IsNull() {
				holders[i]++
			}
		}
	}
	slices.SortStableFunc(places[needed:], func(a, b int) int { return cmp.Compare(holders[b], holders[a]) })
	sizes = map[schema.Cell]columns.Size{}
	for _, i := range places[:min(len(places), mostCells)] {
		isCommon := holders[i]*rarest > len(rows)
		if isCommon || i < needed {
			sizes[cells[i]] = columns.SizeOf(rows, i)
		}
		if isCommon {
			common = append(common, cells[i])
		}
	}
	slices.SortStableFunc(common, func(a, b schema.Cell) int { return cmp.Compare(sizes[a].Compact, sizes[b].Compact) })
	return sizes, common
}

// pageRows bounds a reply in rows and in bytes.
func (s *keptScan) pageRows(documentBytes int) int {
	const largestPage, pagesInBudget = 5 << 20, 128
	e := s.query.Engine()
	return max(min(e.PageSize, int(min(largestPage, e.Pool.Budget/pagesInBudget))/max(documentBytes, 1)), 1)
}

// fetch reads whole documents, which cost the node less than some of their fields. It also returns the size of the reply.
func (s *keptScan) fetch(ctx context.Context, t *schema.Table, decoder *schema.Decoder, body dsl.Object) (schema.Page, int, error) {
	maps.Copy(body, decoder.Request())
	body["_source"] = true
	body["track_total_hits"] = false
	reply, err := s.cluster().Search(ctx, cluster.Search{Of: t, Body: body, Unchecked: true})
	if size, isSmaller := cluster.SmallerWindow(err, body["size"].(int)); isSmaller {
		body["size"] = size
		return s.fetch(ctx, t, decoder, body)
	} else if err != nil {
		return schema.Page{}, 0, err
	}
	page, err := decoder.Page(reply)
	return page, len(reply), err
}

// width returns that of the source's slices. Columns serve other windows only while it stays the same,
// so it changes only if it is far off, for a window of which most has to be read anyway.
func (s *keptScan) width(ctx context.Context) (time.Duration, error) {
	earlier := s.demand.record().width
	isClosed := !s.window.From.IsZero() && !s.window.To.IsZero()
	if earlier > 0 && s.facts.missing <= s.known.kept && (!isClosed || s.window.To.Sub(s.window.From)/earlier <= mostSlices) {
		return earlier, nil
	}
	field := dsl.Object{"field": s.window.Path}
	reply, err := s.cluster().Search(ctx, cluster.Search{Of: s.table, Body: dsl.Object{
		"size": 0, "query": s.inWindow(),
		"aggs": catalog.ByIndex(s.table, dsl.Object{"times": dsl.Object{"stats": field}}),
	}})
	if err != nil {
		return 0, err
	}
	var ends []float64
	var shardMillis float64
	for _, bucket := range gjson.Get(reply, "aggregations.indices.buckets").ForEach {
		if times := bucket.Get("times"); times.Get("count").Int() > 0 {
			first, last := times.Get("min").Float(), times.Get("max").Float()
			ends = append(ends, first, last)
			shardMillis += (last - first) * float64(s.table.Index(bucket.Get("key").Str).Shards)
		}
	}
	if len(ends) == 0 {
		return cmp.Or(earlier, widths[len(widths)-1]), nil
	}
	length := max(time.UnixMilli(int64(slices.Max(ends))).Sub(time.UnixMilli(int64(slices.Min(ends)))), time.Millisecond)
	width := widthOfColumns(length, s.facts.documents, shardMillis/float64(length.Milliseconds()))
	const farOff = 8
	isNear := width < farOff*earlier && earlier < farOff*width
	if earlier > 0 && length/earlier <= mostSlices && (isNear || s.facts.missing <= s.known.kept) {
		return earlier, nil
	}
	if !s.onlyExplains {
		s.demand.change(func(r *demandRecord) {
			if r.width == earlier && width != earlier {
				r.width = width
				r.kept = 0
			}
			width = r.width // another query may have chosen meanwhile
		})
	}
	return width, nil
}
