package migrate

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/spool"
	"pplproxy/migrate/move/route"
)

// bulkAttempt sends the items of a bulk under one view of the moves. They stream to their clusters. Only the documents
// of an index that is being moved are kept, since a switch may hold or refuse them; those go into the next attempt.
type bulkAttempt struct {
	exchange
	number int
	write  *route.Write
	// refusal is why the attempt sends nothing, if so.
	refusal error

	destinations map[string]*destination
	parts        []*bulkPart
	// actions has every item in order, with an empty line for a document that is not kept. runs says where each went.
	actions *spool.Buffer
	runs    []run
	// pipeline is the request's parameter.
	pipeline string
	// waiting are the items since the first whose index a pipeline may change.
	waiting     []*waitingItem
	waitingSize int

	answer bulkAnswer
}

// destination is what becomes of the items for one index. With neither a part nor a refusal, they wait for the next attempt.
type destination struct {
	index string
	// expression has the indices of an alias too.
	expression string
	part       *bulkPart
	refusal    *rest.Reply
	isKept     bool
	// verdicts has, by the index in the cluster's answer, why that does not stand.
	verdicts map[string]*rest.Reply
}

type run struct {
	to    *destination
	items int
}

type bulkPart struct {
	part
	body    *spool.Buffer
	entries *bulk.Entries
	receipt *route.Receipt
}

func (x *exchange) writeBulk() error {
	if !x.sendsJSON() {
		return errNotJSON(x.API)
	}
	plain, err := x.plainBody()
	if err != nil {
		return err
	}
	first := &bulkAttempt{exchange: *x, number: 1}
	defer first.answer.close()
	if err := first.run(plain, nil); err != nil {
		return err
	}
	return first.answer.send(x)
}

// run fills in the answer, also that of later attempts. It waits until the expressions may be written to.
func (a *bulkAttempt) run(body io.Reader, expressions []string) error {
	again := a.spool.NewBuffer()
	defer again.Close()
	later, err := a.sendAndSettle(body, expressions, again)
	if err != nil || again.Size() == 0 {
		return err
	}
	next := &bulkAttempt{exchange: a.exchange, number: a.number + 1}
	a.answer.next = &next.answer
	items, err := again.Reader()
	if err != nil {
		return err
	}
	return next.run(items, later)
}

func (a *bulkAttempt) sendAndSettle(body io.Reader, expressions []string, again *spool.Buffer) (later []string, err error) {
	if a.write, a.refusal = a.Moves.BeginWrite(a.r.Context(), expressions...); a.refusal == nil {
		defer a.write.Done()
		a.routeBy(a.write.View)
	}
	a.pipeline = a.r.URL.Query().Get("pipeline")
	a.destinations = map[string]*destination{}
	a.actions = a.spool.NewBuffer()
	defer func() {
		a.actions.Close()
		for _, p := range a.parts {
			p.body.Close()
		}
	}()
	err = a.read(bulk.NewReader(body, a.Index))
	actions, spoolErr := a.actions.Reader()
	if err != nil || spoolErr != nil {
		return nil, a.abortParts(spoolErr, err)
	}
	for _, p := range a.parts {
		p.upload.End()
	}
	for _, p := range a.parts {
		a.await(p)
	}
	if refusal := a.wholeRefusal(); refusal != nil {
		return nil, refusal
	}
	return a.settle(bulk.NewReader(actions, a.Index), again)
}

func (a *bulkAttempt) abortParts(own, ofBody error) error {
	var parts []*part
	for _, p := range a.parts {
		parts = append(parts, &p.part)
	}
	malformed := a.abort(parts, cmp.Or(own, ofBody))
	if diag.HasCode(ofBody, diag.TooLarge) {
		return ofBody
	}
	return cmp.Or(own, malformed)
}

func (a *bulkAttempt) read(items *bulk.Reader) error {
	for count := 1; ; count++ {
		action, err := items.Next()
		switch {
		case err == io.EOF && count == 1:
			return errNoItems
		case err == io.EOF:
			return a.sendWaiting()
		case err != nil:
			return err
		case action.Index == "":
			return fmt.Errorf("action %d has no _index", count)
		case a.actions.Size() > rest.LongestBody:
			return errLongBody
		}
		if pipeline := a.reroutingPipeline(action); pipeline != "" || len(a.waiting) > 0 {
			err = a.wait(action, pipeline, items)
		} else {
			err = a.dispatch(action, action.Index, items.CopyDocument)
		}
		if err != nil {
			return err
		}
	}
}

// dispatch sends an item to the cluster of index, which is where its document will be.
func (a *bulkAttempt) dispatch(action bulk.Action, index string, copyDocument func(io.Writer) error) error {
	to := a.destinationOf(index)
	if last := len(a.runs) - 1; last >= 0 && a.runs[last].to == to {
		a.runs[last].items++
	} else {
		a.runs = append(a.runs, run{to, 1})
	}
	_, _ = io.WriteString(a.actions, action.Line) // its Reader reports a failure
	document := io.Discard
	if to.part != nil {
		_, _ = to.part.upload.WriteString(action.Line)
		document = to.part.upload
	}
	if to.isKept {
		document = io.MultiWriter(document, a.actions)
	} else if action.HasDocument() {
		_, _ = a.actions.Write([]byte{'\n'})
	}
	return copyDocument(document)
}

func (a *bulkAttempt) destinationOf(index string) *destination {
	if known := a.destinations[index]; known != nil {
		return known
	}
	a.lookForAlias(index)
	to := &destination{index: index, expression: a.aliases.Load().withIndices(index), verdicts: map[string]*rest.Reply{}}
	a.destinations[index] = to
	mayRepeat := a.number < mostAttempts
	if a.refusal != nil {
		to.refusal = a.errorReply(a.refusal)
	} else if a.write.Held(to.expression) {
		if to.isKept = mayRepeat; !mayRepeat {
			to.refusal = a.errorReply(diag.New(diag.Unavailable, "the write was not sent: [%s] is switched again and again", index))
		}
	} else if s, err := a.oneShare(index); err != nil {
		to.refusal = a.errorReply(err)
	} else {
		to.part = a.partFor(s.cluster)
		to.isKept = a.write.Moving(to.expression) && mayRepeat
	}
	return to
}

func (a *bulkAttempt) partFor(on string) *bulkPart {
	if at := slices.IndexFunc(a.parts, func(p *bulkPart) bool { return p.cluster == on }); at >= 0 {
		return a.parts[at]
	}
	p := &bulkPart{part: part{cluster: on}, body: a.spool.NewBuffer()}
	sub := a.forMerging(a.r.URL.EscapedPath(), nil)
	sub.Into = p.body
	if a.API == "_bulk/stream" { // it is answered in one piece, when it has ended
		sub.Path = strings.TrimSuffix(strings.TrimSuffix(sub.Path, "/"), "/stream")
		sub.Query.Del("batch_size")
		sub.Query.Del("batch_interval")
	}
	p.upload = rest.StartUpload(a.Passthrough[on], a.r, sub)
	a.parts = append(a.parts, p)
	return p
}

func (a *bulkAttempt) await(p *bulkPart) {
	p.finish(&a.exchange)
	entries, err := p.body.Reader()
	if err != nil {
		p.reply = a.errorReply(fmt.Errorf("%w (%s): %w", cluster.ErrUnreachable, p.cluster, err))
	}
	if p.reply.Status == http.StatusOK {
		p.entries = bulk.NewEntries(entries, "items")
		p.receipt = a.write.Confirm(a.r.Context(), p.cluster)
		a.answer.like = p.reply
	}
}

// wholeRefusal returns a cluster's failure if it can stand for the whole request, since no item has fared otherwise.
func (a *bulkAttempt) wholeRefusal() *rest.Reply {
	if a.number > 1 || a.answer.like != nil || slices.ContainsFunc(a.runs, func(r run) bool { return r.to.part == nil }) {
		return nil
	}
	for _, p := range a.parts {
		if p.reply.Status != a.parts[0].reply.Status {
			return nil
		}
	}
	return a.parts[0].reply
}

// settle puts each item into the answer, or into again. It returns the expressions of those.
func (a *bulkAttempt) settle(actions *bulk.Reader, again *spool.Buffer) (later []string, err error) {
	a.answer.entries = a.spool.NewBuffer()
	for _, each := range a.runs {
		for range each.items {
			action, err := actions.Next()
			if err != nil {
				return nil, err
			}
			if outcome, isFinal := a.outcomeOf(action, each.to); isFinal {
				a.answer.add(outcome)
				continue
			}
			a.answer.leaveToNext()
			if !slices.Contains(later, each.to.expression) {
				later = append(later, each.to.expression)
			}
			_, _ = io.WriteString(again, action.Line) // its Reader reports a failure
			if err := actions.CopyDocument(again); err != nil {
				return nil, err
			}
		}
	}
	for _, p := range a.parts {
		if p.entries != nil {
			a.answer.took = max(a.answer.took, p.entries.Took)
		}
	}
	return later, nil
}

func (a *bulkAttempt) outcomeOf(action bulk.Action, to *destination) (_ bulk.Outcome, isFinal bool) {
	failed := func(why *rest.Reply) (bulk.Outcome, bool) {
		return bulk.Failure(action.Name, action.Index, action.ID, why.Status, why.Failure()), true
	}
	switch {
	case to.refusal != nil:
		return failed(to.refusal)
	case to.part == nil:
		return bulk.Outcome{}, false
	case to.part.entries == nil:
		return failed(to.part.failure())
	}
	outcome, err := to.part.entries.NextOutcome()
	if err != nil {
		return failed(to.part.failure())
	}
	landed := outcome.Get("_index").Str
	if failure := outcome.Get("error"); failure.Get("type").Str == blockFailure {
		return outcome, !to.isKept || !to.part.receipt.MayRepeat(cmp.Or(landed, to.expression))
	} else if failure.Get("type").Str == goneFailure && to.isKept && to.part.receipt.MayRepeat(to.expression) {
		return outcome, false
	} else if failure.Exists() && !needsReceipt(int(outcome.Get("status").Int())) {
		return outcome, true
	}
	if why := a.verdictOn(to, landed); why != nil {
		return failed(why)
	}
	return outcome, true
}

// verdictOn returns nil if what a cluster has answered about an index stands.
func (a *bulkAttempt) verdictOn(to *destination, landed string) *rest.Reply {
	verdict, known := to.verdicts[landed]
	if !known {
		err := to.part.receipt.Check(cmp.Or(landed, to.expression), route.Documents)
		if err = cmp.Or(err, a.checkLanding(to.part.cluster, to.index, landed)); err != nil {
			verdict = a.errorReply(err)
		}
		to.verdicts[landed] = verdict
	}
	return verdict
}
