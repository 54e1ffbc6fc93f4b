package migrate

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
	"pplproxy/internal/spool"
	"pplproxy/migrate/move/route"
)

const (
	blockFailure = "cluster_block_exception"
	// goneFailure meets a write to a blocked index that a switch in place has just replaced.
	goneFailure = "index_not_found_exception"
	// mostAttempts bounds how often a write is sent that switches keep refusing.
	mostAttempts = 10
)

// change is a write whose reply is passed on unread, once the record of moves shows that it stands.
type change struct {
	*route.Write
	expression string
	kind       route.Kind
}

// writeOther is for a change to indices that is not one of documents, or that starts a task. It is never sent twice.
func (x *exchange) writeOther() error {
	expression := x.changedIndices()
	if expression == "" {
		return x.route()
	}
	x.awaitAliases(expression)
	expression = x.aliases.Load().withIndices(expression)
	w, err := x.Moves.BeginWrite(x.r.Context(), expression)
	if err != nil {
		return err
	}
	defer w.Done()
	x.routeBy(w.View)
	x.change = &change{w, expression, route.Other}
	return x.route()
}

// changedIndices returns "" for a request that is not known to change any.
func (x *exchange) changedIndices() string {
	if x.Scope == rest.OfPath || x.Index != "" {
		return cmp.Or(x.Index, "*")
	} else if x.Scope != rest.OfBody || x.API == "_snapshot" {
		return ""
	}
	var terms []string
	switch body, _ := x.jsonBody(); x.API {
	case "_reindex":
		terms = []string{body.Get("dest.index").Str}
	case "_aliases":
		terms = indicesOfActions(body)
	case "_plugins/_sql":
		terms = []string{x.changedBySQL()}
	case "_snapshot/_restore":
		terms = restoredBy(body)
	}
	return cmp.Or(strings.Join(terms, ","), "*")
}

// changesAliases are the APIs after which a client must find an alias routed.
var changesAliases = []string{"", "_alias", "_aliases", "_rollover", "_shrink", "_split", "_clone"}

// passTo streams the request to a cluster, and the reply back.
func (x *exchange) passTo(on string) {
	if x.change == nil {
		x.Passthrough[on].ServeHTTP(x.w, x.r)
		return
	}
	x.Passthrough[on].ServeHTTP(&confirmingWriter{ResponseWriter: x.w, x: x, on: on}, x.r)
}

// confirmingWriter answers with an error in place of a reply that cannot be shown to stand.
type confirmingWriter struct {
	http.ResponseWriter
	x          *exchange
	on         string
	isReplaced bool
}

func (c *confirmingWriter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *confirmingWriter) WriteHeader(status int) {
	if x := c.x; needsReceipt(status) {
		if err := x.change.Confirm(x.r.Context(), c.on).Check(x.change.expression, x.change.kind); err != nil {
			c.isReplaced = true
			c.Header().Del("Content-Length")
			c.Header().Del("Content-Encoding")
			x.WriteError(c.ResponseWriter, err)
			return
		}
		if status == http.StatusOK && slices.Contains(changesAliases, x.API) {
			x.readAliases(x.r.Context(), c.on, time.Now())
		}
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *confirmingWriter) Write(data []byte) (int, error) {
	if c.isReplaced {
		return len(data), nil
	}
	return c.ResponseWriter.Write(data)
}

// needsReceipt reports whether a status says something of an index, which holds only if the cluster still serves it.
func needsReceipt(status int) bool {
	succeeded := status >= http.StatusOK && status < http.StatusMultipleChoices
	return succeeded || status == http.StatusNotFound || status == http.StatusConflict
}

func (x *exchange) writeDocuments() error {
	isBulk := strings.HasPrefix(x.API, "_bulk")
	if x.isAllUpstream() && (!x.view.Active() || (isBulk && !x.sendsJSON())) {
		if passed, err := x.passDocuments(); passed || err != nil {
			return err
		}
	}
	if isBulk {
		return x.writeBulk()
	}
	return x.writeDocument()
}

// passDocuments leaves a write unread, if all indices are still on the upstream once it may be sent.
func (x *exchange) passDocuments() (passed bool, err error) {
	w, err := x.Moves.BeginWrite(x.r.Context(), "*")
	if err != nil {
		return false, err
	}
	defer w.Done()
	if x.routeBy(w.View); !x.isAllUpstream() {
		return false, nil
	}
	x.change = &change{w, "*", route.Documents}
	x.passTo(Upstream)
	return true, nil
}

var errLongBody = diag.New(diag.TooLarge, "the request's body is over 100 MB")

// writeDocument waits out a switch, and repeats what the switch's block has refused.
func (x *exchange) writeDocument() error {
	plain, err := x.plainBody()
	if err != nil {
		return err
	}
	body := x.spool.NewBuffer()
	defer body.Close()
	if _, err := io.Copy(body, io.LimitReader(plain, rest.LongestBody+1)); err != nil {
		return diag.New(diag.Syntax, "the request's body cannot be read: %v", err)
	} else if body.Size() > rest.LongestBody {
		return errLongBody
	}
	x.lookForAlias(x.Index)
	index := cmp.Or(x.foreseeOne(body), x.Index)
	for attempt := 1; ; attempt++ {
		reply, mayRepeat, err := x.attemptDocument(index, body)
		if err != nil {
			return err
		} else if !mayRepeat || attempt == mostAttempts {
			x.relay(reply, reply.Body.Bytes())
			return nil
		}
	}
}

// attemptDocument sends the request to the cluster of index, which is where its document will be.
func (x *exchange) attemptDocument(index string, body *spool.Buffer) (reply *rest.Reply, mayRepeat bool, err error) {
	expression := x.aliases.Load().withIndices(index)
	w, err := x.Moves.BeginWrite(x.r.Context(), expression)
	if err != nil {
		return nil, false, err
	}
	defer w.Done()
	x.routeBy(w.View)
	to, err := x.oneShare(index)
	if err != nil {
		return nil, false, err
	}
	sub := x.forMerging(x.r.URL.EscapedPath(), nil)
	if index == x.Index {
		sub.Path = x.pathFor(to)
	}
	if sub.AsCaller = !x.sendsJSON() && body.Size() > 0; sub.AsCaller {
		sub.Query.Set("format", "json")
	}
	if sub.Body, err = body.Reader(); err != nil {
		return nil, false, err
	}
	reply = x.send(to.cluster, sub)
	switch landed := reply.Get("_index").Str; {
	case reply.Get("error.type").Str == blockFailure:
		return reply, w.Confirm(x.r.Context(), to.cluster).MayRepeat(expression), nil
	case reply.Get("error.type").Str == goneFailure && w.Confirm(x.r.Context(), to.cluster).MayRepeat(expression):
		return reply, true, nil
	case !needsReceipt(reply.Status) || x.hasPrefix(index):
		return reply, false, nil
	default:
		err = w.Confirm(x.r.Context(), to.cluster).Check(cmp.Or(landed, expression), route.Documents)
		return reply, false, cmp.Or(err, x.checkLanding(to.cluster, index, landed))
	}
}

// hasPrefix reports whether the caller has chosen the cluster, whatever serves the index.
func (x *exchange) hasPrefix(term string) bool {
	name, _, _ := x.parse(term)
	return name != ""
}

// checkLanding refuses to acknowledge a document that is in an index which its cluster does not serve.
func (x *exchange) checkLanding(on, requested, landed string) error {
	to := x.routes.of(landed)
	if landed == "" || to.Cluster == on || slices.Contains(to.Both, on) {
		return nil
	}
	// An alias that has a route in the file takes along those of its indices that have none.
	if to == toUpstream && x.routes.of(indexname.AsPattern(requested)).isFromFile() {
		if (*x.aliases.Load())[on][requested] == nil {
			x.readAliases(x.r.Context(), on, time.Now())
		}
		if listed := (*x.aliases.Load())[on]; listed == nil || listed[requested] != nil {
			return nil
		}
	}
	return diag.New(diag.Conflict, "the document is not stored where it can be read: a pipeline or an alias took it from [%s] to [%s] "+
		"on the cluster %s, but %s serves that index", requested, landed, on, to.Cluster).
		Hint("write to that index itself, name the pipeline in the request, or move both indices together")
}
