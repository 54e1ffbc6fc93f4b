package schema

import (
	"errors"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// Hit decodes one element of hits.hits.
func (d *Decoder) Hit(element gjson.Result) value.Row {
	row, _ := d.ExactHit(element)
	return row
}

// ExactHit is Hit for the reply to Request. It is false where only the whole _source has the true values: see Page.
func (d *Decoder) ExactHit(element gjson.Result) (value.Row, bool) {
	h, row := d.newHit(element.Raw), make(value.Row, len(d.cells))
	d.decode(h, row)
	return row, !h.needsFullSource || d.needsAllSource()
}

func (d *Decoder) newHit(text string) *hit {
	h := &hit{document: document{scanner: scanner{text: text}, slots: make([]value.Value, d.slots)}}
	if len(d.table.Indices) == 1 { // HitKeys leaves _index out, yet Only keeps the mappings of others
		h.index = d.table.Indices[0]
	}
	return h
}

// decode reads the next hit. The cluster writes its _index before its _source.
func (d *Decoder) decode(h *hit, row value.Row) {
	*h = hit{document: h.document, maxScore: h.maxScore}
	clear(h.slots)
	for in := h.enter('{'); in && h.more(); {
		switch h.key() {
		case "_source":
			start := h.pos
			h.pick(d.root, false)
			h.source = h.text[start:h.pos]
		case "sort":
			h.sort = h.skip()
		case "_index":
			h.index, _ = h.scalar()
		case "_id":
			h.id = h.skip()
		case "_seq_no":
			h.seqNo = h.skip()
		case "_routing":
			h.routing = h.skip()
		case "_score":
			h.score = h.skip()
		case "highlight":
			h.highlight = h.skip()
		case "fields":
			if d.docValues != nil {
				d.readDocValues(h)
			} else {
				h.fields = h.skip()
			}
		case "matched_queries":
			h.matched = h.skip()
		default:
			h.skip()
		}
	}
	for i, cell := range d.cells {
		row[i] = cell(h)
	}
}

// Page is the hits of one search reply.
type Page struct {
	Rows []value.Row
	// Sorts has the sort values of each row, as a JSON array.
	Sorts []string
	// Total is the number of matches, as far as the search counted them.
	Total int
	// NeedsFullSource is set if a string field holds a JSON number with a fraction or an exponent.
	// A cluster that filters _source spells those anew: 1.50 comes as 1.5.
	NeedsFullSource bool
}

// ErrCutReply is a reply that is not whole JSON.
var ErrCutReply = errors.New("the cluster's reply is cut short or malformed")

// Page decodes a whole search reply in one pass. Its strings share memory with reply.
func (d *Decoder) Page(reply string) (Page, error) {
	var page Page
	h := d.newHit(reply)
	if !h.enter('{') {
		return page, ErrCutReply
	}
	for h.more() {
		if h.key() != "hits" {
			h.skip()
			continue
		}
		for in := h.enter('{'); in && h.more(); {
			switch h.key() {
			case "total":
				page.Total = int(gjson.Get(h.skip(), "value").Int())
			case "max_score":
				h.maxScore = h.skip()
			case "hits":
				d.decodeAll(h, &page)
			default:
				h.skip()
			}
		}
	}
	if h.failed {
		return Page{}, ErrCutReply
	}
	page.NeedsFullSource = h.needsFullSource
	return page, nil
}

func (d *Decoder) decodeAll(h *hit, page *Page) {
	const mostRowsPerAllocation = 1024
	width, cells := len(d.cells), []value.Value{}
	for in := h.enter('['); in && h.more(); {
		if len(cells) < width {
			cells = make([]value.Value, width*min(max(len(page.Rows), 16), mostRowsPerAllocation))
		}
		row := cells[:width:width]
		cells = cells[width:]
		d.decode(h, row)
		page.Rows, page.Sorts = append(page.Rows, row), append(page.Sorts, h.sort)
	}
}
