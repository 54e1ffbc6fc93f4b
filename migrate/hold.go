package migrate

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"pplproxy/internal/rest"
	"pplproxy/migrate/move/route"
)

func (x *exchange) isBulk() bool { return x.api == "_bulk" || x.api == "_doc/_bulk" }

// isRepeatable reports whether a write that met a block did nothing, so that it can be sent again.
func (x *exchange) isRepeatable() bool {
	first, _, _ := strings.Cut(x.api, "/")
	return x.isBulk() || first == "_doc" || first == "_create" || first == "_update"
}

func (x *exchange) isWrite() bool {
	first, _, _ := strings.Cut(x.api, "/")
	reads := []string{"_search", "_msearch", "_count", "_mget", "_field_caps", "_mtermvectors", "_explain", "_validate", "_pit", "_refresh"}
	return x.r.Method != http.MethodGet && x.r.Method != http.MethodHead && !slices.Contains(reads, first) &&
		(x.indexAt >= 0 || x.isBulk() || x.api == "_aliases" || x.api == "_reindex")
}

// write routes a write while a move is on. It waits out a switch, and repeats what the switch's block refused.
func (x *exchange) write() error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	reply, err := x.writeWhenFree(body)
	if err != nil {
		return err
	}
	if x.isBulk() && x.sendsJSON() {
		x.relay(reply, reply.Body.Bytes())
	} else {
		reply.Send(x.w, reply.Body.Bytes())
	}
	return nil
}

func (x *exchange) writeWhenFree(body []byte) (*rest.Reply, error) {
	names := x.written(body)
	write, err := x.Moves.BeginWrite(x.r.Context(), names)
	if err != nil {
		return nil, err
	}
	defer write.Done()
	view := write.View
	inItems := x.isBulk() && x.sendsJSON()
	attempt := *x
	attempt.routes, attempt.r = x.routesAt(view), x.request(x.r.URL, bytes.NewReader(body), int64(len(body)), !inItems)
	reply, err := rest.Record(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		attempt.w = w
		if err := attempt.route(); err != nil {
			x.WriteError(w, err)
		}
	}), attempt.r)
	if err != nil {
		return nil, err
	}
	kind := route.Other
	if x.isRepeatable() {
		kind = route.Documents
	}
	receipt := write.Confirm(x.r.Context(), attempt.routes.candidates(strings.Split(names, ",")[0])[0].Cluster)
	if reply.Status != http.StatusForbidden {
		if err := receipt.Check(names, kind); err != nil {
			return nil, err
		}
	}
	isBlocked := reply.Status == http.StatusForbidden || (inItems && bytes.Contains(reply.Body.Bytes(), []byte(blockFailure)))
	if !isBlocked || !x.isRepeatable() || !receipt.MayRepeat(names) {
		return reply, nil
	}
	write.Done()
	if reply.Status == http.StatusForbidden {
		return x.writeWhenFree(body)
	}
	return x.repeatBlocked(body, reply), nil
}

const blockFailure = "cluster_block_exception"

// repeatBlocked sends the blocked items of a bulk again, and puts their new entries in its reply.
func (x *exchange) repeatBlocked(body []byte, reply *rest.Reply) *rest.Reply {
	entries := reply.Get("items").Array()
	var again []byte
	var places []int
	at := 0
	_ = eachAction(bufio.NewReader(bytes.NewReader(body)), x.index(), func(_ item, line, document string) { // the cluster has read it
		if at < len(entries) && entries[at].Get("*.error.type").Str == blockFailure {
			again, places = append(append(again, line...), document...), append(places, at)
		}
		at++
	})
	if at != len(entries) || len(places) == 0 {
		return reply
	}
	second, err := x.writeWhenFree(again)
	if err != nil || len(second.Get("items").Array()) != len(places) {
		return reply // which says truly that these were not written
	}
	for i, entry := range second.Get("items").Array() {
		entries[places[i]] = entry
	}
	texts, failures := make([]string, len(entries)), false
	for i, entry := range entries {
		texts[i], failures = entry.Raw, failures || entry.Get("*.error").Exists()
	}
	took := reply.Get("took").Int() + second.Get("took").Int()
	second.Body.Reset()
	fmt.Fprintf(&second.Body, `{"took":%d,"errors":%t,"items":[%s]}`, took, failures, strings.Join(texts, ","))
	return second
}

// written lists the indices that a write names.
func (x *exchange) written(body []byte) string {
	if !x.isBulk() {
		return x.index()
	}
	var names []string
	_ = eachAction(bufio.NewReader(bytes.NewReader(body)), x.index(), func(it item, _, _ string) { // a malformed one is refused later
		if !slices.Contains(names, it.index) {
			names = append(names, it.index)
		}
	})
	return strings.Join(names, ",")
}
