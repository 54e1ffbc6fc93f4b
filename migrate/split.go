package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"pplproxy/internal/bulk"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/migrate/capture"
)

// batchAPI is a read that holds many, each of which names its indices.
type batchAPI struct {
	// list is the reply's member that has an entry per item.
	list string
	// read adds the items of a body.
	read func(b *batch, body io.Reader) error
	// start, between and end go around the items of one cluster.
	start, between, end string
	// failed writes the entry of an item that got no answer of its own.
	failed func(it item, status int, failure string) string
}

// item is one of a batch.
type item struct {
	index, id string
	// part answers the item. If nil, refusal does, or else entry.
	part    *part
	refusal *rest.Reply
	entry   string
}

// part is the request to one cluster. It streams while the caller's is read.
type part struct {
	cluster string
	upload  *rest.Upload
	items   int
	reply   *rest.Reply
}

// finish waits for the reply.
func (p *part) finish(x *exchange) {
	var err error
	if p.reply, err = p.upload.Finish(); err != nil {
		p.reply = x.brokenReply(p.cluster, err)
	}
}

// failure is for an item that the reply has no entry for.
func (p *part) failure() *rest.Reply {
	if p.reply.Status == http.StatusOK {
		return rest.ErrorReply(http.StatusBadGateway, rest.FailureOf("exception", "the reply of "+p.cluster+" lacks items"))
	}
	return p.reply
}

type batch struct {
	*exchange
	api   *batchAPI
	items []item
	parts []*part
	// shares remembers where each index expression went.
	shares map[string][]*share
}

// split sends each item to its cluster, and puts the entries back in order.
func (x *exchange) split(api *batchAPI) error {
	if !x.sendsJSON() && x.r.ContentLength != 0 {
		return errNotJSON(x.API)
	}
	var shadowed []byte
	if x.read().IsHarmless() && slices.ContainsFunc(x.routes, func(route *Route) bool { return route.Shadow != "" }) {
		shadowed, _ = x.peekBody(largestShadowed)
	}
	b := &batch{exchange: x, api: api, shares: map[string][]*share{}}
	if err := b.sendParts(); err != nil {
		return err
	}
	like, body := b.mergeParts()
	x.relay(like, body)
	if route := shadowOf(b.taken()); shadowed != nil && len(b.parts) == 1 && isSampled(route) {
		copied := &copyingWriter{status: like.Status, copied: body, tooLarge: len(body) > largestShadowed}
		x.shadow(route, shadowed, capture.ParamsOf(rest.Unshaped(x.r)), copied)
	}
	return nil
}

func (b *batch) sendParts() error {
	plain, err := b.plainBody()
	if err != nil {
		return err
	}
	if err = b.api.read(b, plain); err == nil && len(b.items) == 0 {
		err = errNoItems
	}
	if err != nil {
		return b.abort(b.parts, err)
	}
	for _, p := range b.parts {
		_, _ = p.upload.WriteString(b.api.end)
		p.upload.End()
	}
	for _, p := range b.parts {
		p.finish(b.exchange)
	}
	return nil
}

var errNoItems = errors.New("it has no items")

// abort leaves every cluster untouched by a malformed body.
func (x *exchange) abort(parts []*part, cause error) error {
	for _, p := range parts {
		p.upload.Abort(cause)
	}
	return diag.New(diag.Syntax, "the body of %s is malformed: %v", x.API, cause)
}

func (b *batch) locate(expression string) (shares []*share, err error) {
	if shares = b.shares[expression]; shares == nil {
		if shares, err = b.sharesOf(expression); err == nil {
			b.shares[expression] = shares
		}
	}
	return shares, err
}

// settle adds an item that needs no part.
func (b *batch) settle(it item, entry string, err error) {
	if it.entry = entry; err != nil {
		it.refusal = b.errorReply(err)
	}
	b.items = append(b.items, it)
}

func (b *batch) add(it item, to *share, texts ...string) {
	at := slices.IndexFunc(b.parts, func(p *part) bool { return p.cluster == to.cluster })
	before := b.api.between
	if at < 0 {
		at, before = len(b.parts), b.api.start
		upload := rest.StartUpload(b.Passthrough[to.cluster], b.r, b.forMerging(b.r.URL.EscapedPath(), nil))
		b.parts = append(b.parts, &part{cluster: to.cluster, upload: upload})
	}
	it.part = b.parts[at]
	it.part.items++
	for _, text := range append([]string{before}, texts...) {
		_, _ = it.part.upload.WriteString(text)
	}
	b.items = append(b.items, it)
}

func (b *batch) taken() (all routes) {
	for _, shares := range b.shares {
		for _, s := range shares {
			all = append(all, s.routes...)
		}
	}
	return all
}

// mergeParts returns the reply to pass on the status and headers of, and the body. A
// cluster's failure becomes that of its items, unless no cluster answered.
func (b *batch) mergeParts() (*rest.Reply, []byte) {
	var like *rest.Reply
	entries, sent := map[*part]*bulk.Entries{}, 0
	for _, p := range b.parts {
		entries[p] = bulk.NewEntries(bytes.NewReader(p.reply.Body.Bytes()), b.api.list)
		sent += p.items
		if p.reply.Status == http.StatusOK {
			like = p.reply
		}
	}
	if sent == len(b.items) && (len(b.parts) == 1 || like == nil) {
		return b.parts[0].reply, b.parts[0].reply.Body.Bytes()
	}
	var took int64
	texts := make([]string, len(b.items))
	for i, it := range b.items {
		if it.part != nil {
			var err error
			if it.entry, err = entries[it.part].Next(); err != nil {
				it.refusal = it.part.failure()
			}
			took = max(took, entries[it.part].Took)
		}
		if texts[i] = it.entry; it.refusal != nil {
			texts[i] = b.api.failed(it, it.refusal.Status, it.refusal.Failure())
		}
	}
	var head string
	if b.api.list == "responses" {
		head = fmt.Sprintf(`"took":%d,`, took)
	}
	return cmp.Or(like, rest.JSONReply(http.StatusOK, "")), fmt.Appendf(nil, `{%s%q:[%s]}`, head, b.api.list, strings.Join(texts, ","))
}
