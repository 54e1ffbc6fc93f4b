package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/migrate/move/route"
)

// define changes a template, pipeline or script on each cluster that serves an index, and on both of a move.
// The home cluster goes first, and so decides whether the caller may.
func (x *exchange) define() error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	defer x.rerouting.Purge()
	done := []string{x.Home()}
	first := x.send(done[0], x.asItCame(body))
	if first.Status != http.StatusOK && !x.wasAbsent(first) {
		first.Send(x.w, first.Body.Bytes())
		return nil
	}
	// A move that this read does not show will find the definition when it copies them.
	view, err := x.Moves.Read(x.r.Context(), done[0])
	if err != nil && view.Active() {
		return diag.New(diag.Unavailable, "this was done on %s alone, since the record of moves cannot be read there: %v", done[0], err)
	}
	needed, copies := x.definedOn(view)
	for _, name := range slices.Concat(needed, copies) {
		if slices.Contains(done, name) {
			continue
		}
		reply := x.defineOn(name, body, slices.Contains(needed, name))
		if reply.Status == http.StatusOK || x.wasAbsent(reply) {
			done = append(done, name)
			continue
		}
		reason := fmt.Sprintf("this was done on %s, but %s refuses it: %s",
			strings.Join(done, ", "), name, gjson.Get(reply.Failure(), "reason").Str)
		if slices.Contains(needed, name) {
			return rest.ErrorReply(reply.Status, rest.FailureOf("exception", reason))
		}
		rest.Warn(first.Headers, reason)
	}
	first.Send(x.w, first.Body.Bytes())
	return nil
}

func (x *exchange) wasAbsent(reply *rest.Reply) bool {
	return x.Method == http.MethodDelete && reply.Status == http.StatusNotFound
}

// definedOn returns the clusters that must take a definition, and those that only hold a move's copy, where a switch makes up for it.
func (x *exchange) definedOn(view *route.View) (needed, copies []string) {
	needed = x.serving(x.routesAt(view))
	for _, record := range view.Moves {
		if record.MayTurn() && !record.Ended {
			needed = append(needed, record.From, record.To)
		} else if !record.Ended && x.Moves.Answers(record.Copying()) {
			copies = append(copies, record.Copying())
		}
	}
	return needed, slices.Compact(slices.Sorted(slices.Values(copies)))
}

func (x *exchange) defineOn(name string, body []byte, isNeeded bool) *rest.Reply {
	const patienceWithCopy = time.Second
	if isNeeded {
		return x.send(name, x.asItCame(body))
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patienceWithCopy)
	defer cancel()
	hurried := *x
	hurried.r = x.r.WithContext(ctx)
	return hurried.send(name, x.asItCame(body))
}

// aboutCluster has the home cluster answer. If that counts or lists indices, a warning names those that it does not serve.
func (x *exchange) aboutCluster() error {
	serving := x.serving(x.routes)
	if len(serving) > 1 && slices.Contains([]string{"_cluster/health", "_cluster/stats", "_cluster/state", "_cat/health"}, x.API) {
		var elsewhere []string
		for _, each := range x.routes {
			if each.Cluster != serving[0] && each != toUpstream && !slices.Contains(elsewhere, each.Index) {
				elsewhere = append(elsewhere, each.Index)
			}
		}
		rest.Warn(x.w.Header(), fmt.Sprintf("this is about %s alone, which does not serve %.500s; what it has of them may be stale",
			serving[0], strings.Join(elsewhere, ", ")))
		if x.API == "_cluster/health" {
			return x.clusterHealth(serving)
		}
	}
	x.passTo(serving[0])
	return nil
}

// clusterHealth is that of the home cluster, with the worst status of all that serve. It fails if one of them does.
func (x *exchange) clusterHealth(serving []string) error {
	replies := x.askEach(wholeClusters(serving), func(s *share) rest.Sub {
		sub := x.forMerging(x.r.URL.EscapedPath(), nil)
		sub.Method = http.MethodGet
		if s.cluster != serving[0] { // the number of nodes, for one, is the home cluster's
			maps.DeleteFunc(sub.Query, func(name string, _ []string) bool { return name != "wait_for_status" && name != "timeout" })
		}
		return sub
	})
	health := rest.DecodeObject(replies[0].Body.Bytes())
	if replies[0].Status != http.StatusOK || health == nil {
		return replies[0]
	}
	statuses := []any{"green", "yellow", "red"}
	for _, reply := range replies[1:] {
		isDenied := reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden
		if reply.Status != http.StatusOK && !isDenied {
			return reply
		}
		if status := reply.Get("status").Str; slices.Index(statuses, any(status)) > slices.Index(statuses, health["status"]) {
			health["status"] = status
		}
	}
	return x.relayMerged(replies[0], health)
}
