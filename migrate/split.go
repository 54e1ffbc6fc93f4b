package migrate

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/migrate/capture"
)

// batchAPI is a request that holds many, each of which names its indices.
type batchAPI struct {
	// list is the reply's member that has an entry per item.
	list string
	// read calls add for each item.
	read func(b *batch, body *bufio.Reader) error
	// start, between and end go around the items of one cluster.
	start, between, end string
	// failed writes the entry of an item that got no answer of its own.
	failed func(it item, status int, failure string) string
}

// item is one of a batch.
type item struct {
	action, index, id string
	// part answers the item. If nil, merged does, or else refusal.
	merged  string
	part    *part
	refusal *rest.Reply
}

// part is the request to one cluster. It streams while the caller's is read.
type part struct {
	cluster string
	pipe    *io.PipeWriter
	body    *bufio.Writer
	items   int
	answer  *rest.Reply
	entries []gjson.Result
}

type batch struct {
	*exchange
	api     *batchAPI
	items   []item
	parts   []*part
	sending sync.WaitGroup
	// shares remembers where each index expression went.
	shares map[string][]*share
}

// split sends each item to its cluster, and puts the entries back in order.
func (x *exchange) split(api *batchAPI) error {
	if !x.sendsJSON() {
		return diag.New(diag.Unsupported, "while routes are set, the body of %s must be JSON, and labelled so", x.api)
	}
	var shadowed []byte
	if x.read().IsHarmless() && slices.ContainsFunc(x.routes, func(route *Route) bool { return route.Shadow != "" }) {
		if body, whole := x.peekBody(largestShadowed); whole {
			shadowed = body
		}
	}
	b := &batch{exchange: x, api: api, shares: map[string][]*share{}}
	if err := b.send(); err != nil {
		return err
	}
	like, body := b.merge()
	x.relay(like, body)
	if route := shadowOf(b.taken()); shadowed != nil && len(b.parts) == 1 && isSampled(route) {
		params := x.r.URL.Query()
		params.Del("filter_path")
		x.shadow(route, shadowed, capture.ParamsOf(params), &copyingWriter{status: like.Status, copied: body, tooLarge: len(body) > largestShadowed})
	}
	return nil
}

// send leaves every cluster untouched if the body is malformed: a cluster acts
// only on a request that has ended.
func (b *batch) send() error {
	plain, err := rest.Decompress(b.r.Header.Get("Content-Encoding"), b.r.Body)
	if err == nil {
		err = b.api.read(b, bufio.NewReaderSize(plain, 64<<10))
	}
	if err == nil && len(b.items) == 0 {
		err = errors.New("it has no items")
	}
	for _, p := range b.parts {
		if err == nil {
			// A write fails only if the cluster has answered already.
			_, _ = p.body.WriteString(b.api.end)
			_ = p.body.Flush()
		}
		_ = p.pipe.CloseWithError(err)
	}
	b.sending.Wait()
	if err != nil {
		return diag.New(diag.Syntax, "the body of %s is malformed: %v", b.exchange.api, err)
	}
	return nil
}

func (b *batch) sharesOf(expression string) (shares []*share, err error) {
	if shares = b.shares[expression]; shares == nil {
		if shares, err = b.resolve(b.r.Context(), strings.Split(expression, ",")); err == nil {
			b.shares[expression] = shares
		}
	}
	return shares, err
}

// locate finds the one share of an item's indices. If there is none, the item is
// added as refused.
func (b *batch) locate(it item) *share {
	shares, err := b.sharesOf(it.index)
	if err == nil && len(shares) == 1 {
		return shares[0]
	} else if err == nil {
		err = errSpans(it.index, shares)
	}
	it.refusal = b.errorReply(err)
	b.items = append(b.items, it)
	return nil
}

func (b *batch) add(it item, to *share, texts ...string) {
	it.part = b.partFor(to.cluster)
	if it.part.items++; it.part.items > 1 {
		_, _ = it.part.body.WriteString(b.api.between)
	}
	for _, text := range texts {
		_, _ = it.part.body.WriteString(text)
	}
	b.items = append(b.items, it)
}

func (b *batch) partFor(clusterName string) *part {
	if at := slices.IndexFunc(b.parts, func(p *part) bool { return p.cluster == clusterName }); at >= 0 {
		return b.parts[at]
	}
	reader, writer := io.Pipe()
	p := &part{cluster: clusterName, pipe: writer, body: bufio.NewWriterSize(writer, 64<<10)}
	_, _ = p.body.WriteString(b.api.start)
	request := b.request(b.r.URL, reader, -1, false)
	b.sending.Go(func() {
		p.answer = b.exchange.send(clusterName, request)
		_ = reader.Close()
	})
	b.parts = append(b.parts, p)
	return p
}

func (b *batch) taken() (all routes) {
	for _, shares := range b.shares {
		for _, s := range shares {
			all = append(all, s.routes...)
		}
	}
	return all
}

// merge returns the reply to pass on the status and headers of, and the body. A
// cluster's failure becomes that of its items, unless no cluster answered.
func (b *batch) merge() (*rest.Reply, []byte) {
	if len(b.parts) == 1 && b.parts[0].items == len(b.items) {
		return b.parts[0].answer, b.parts[0].answer.Body.Bytes()
	}
	var like *rest.Reply
	took, failures := int64(0), false
	for _, p := range b.parts {
		text := p.answer.Body.String()
		if entries := gjson.Get(text, b.api.list).Array(); p.answer.Status == http.StatusOK && len(entries) == p.items {
			like, p.entries = p.answer, entries
			took, failures = max(took, gjson.Get(text, "took").Int()), failures || gjson.Get(text, "errors").Bool()
		}
	}
	if like == nil && len(b.parts) > 0 {
		return b.parts[0].answer, b.parts[0].answer.Body.Bytes()
	}
	var list bytes.Buffer
	for i, it := range b.items {
		if i > 0 {
			list.WriteByte(',')
		}
		if it.merged != "" {
			list.WriteString(it.merged)
			continue
		}
		if it.part != nil && len(it.part.entries) > 0 {
			list.WriteString(it.part.entries[0].Raw)
			it.part.entries = it.part.entries[1:]
			continue
		}
		failures = true
		if it.part != nil {
			it.refusal = it.part.answer
		}
		status := it.refusal.Status
		if status == http.StatusOK {
			status = http.StatusBadGateway
		}
		list.WriteString(b.api.failed(it, status, it.refusal.Failure()))
	}
	head := map[string]string{"items": fmt.Sprintf(`"took":%d,"errors":%t,`, took, failures), "responses": fmt.Sprintf(`"took":%d,`, took)}
	like = cmp.Or(like, rest.JSONReply(http.StatusOK, ""))
	return like, fmt.Appendf(nil, `{%s%q:[%s]}`, head[b.api.list], b.api.list, list.Bytes())
}
