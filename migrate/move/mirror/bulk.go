package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/bulk"
)

// action is one write.
type action struct {
	bulk.Head
	source string
}

func (a action) key() key { return key{a.ID, a.Routing} }

// ifStill returns the action on the condition that a document is as it was found.
func (a action) ifStill(found gjson.Result) action {
	a.VersionType = ""
	a.IfSeqNo, a.IfPrimaryTerm = found.Get("_seq_no").Int(), found.Get("_primary_term").Int()
	return a
}

// atLeast returns the action on the condition that no higher version is stored.
func (a action) atLeast(version int64) action {
	a.VersionType, a.Version = "external_gte", version
	return a
}

// outcome is what became of an action. Without a failure, it is nil.
type outcome = *cluster.Error

// performed is what became of some actions.
type performed struct {
	// conflicts have met another version.
	conflicts []action
	// refused are the documents that the index does not take.
	refused []refusal
	// applied is how many took a sequence number.
	applied int64
}

type refusal struct {
	action
	failure *cluster.Error
}

// mayTakeNumber is false of a document that could not even be parsed. One that the shard fails to store leaves a gap.
func (r refusal) mayTakeNumber() bool {
	return !strings.HasSuffix(r.failure.Type, "_parsing_exception") && r.failure.Type != "strict_dynamic_mapping_exception"
}

func (r refusal) err() error {
	return conflict("the document [%s] of [%s] is refused: %s", r.ID, r.Index, r.failure.Reason)
}

// refusal is for a caller that expects none.
func (p performed) refusal() error {
	if len(p.refused) == 0 {
		return nil
	}
	return p.refused[0].err()
}

// perform sends actions, and again those that a busy cluster turns away.
func perform(ctx context.Context, c *cluster.Cluster, gate string, actions []action) (done performed, err error) {
	for pause := 50 * time.Millisecond; len(actions) > 0; {
		var sent, later, busy []action
		var outcomes []outcome
		if sent, later = nextRequest(actions); sent[0].hasLines() {
			outcomes, err = sendSingly(ctx, c, gate, sent)
		} else {
			outcomes, err = sendBulk(ctx, c, gate, sent)
		}
		for i, failure := range outcomes {
			switch a := sent[i]; {
			case failure == nil:
				done.applied++
			case failure.Status == http.StatusConflict:
				done.conflicts = append(done.conflicts, a)
			case failure.Status == http.StatusTooManyRequests && pause < time.Second:
				busy = append(busy, a)
			case cluster.Mentions(failure, gate) && gate != noGate:
				err = errGateShut
			case failure.Status != http.StatusBadRequest || failure.Type == "index_closed_exception":
				err = cmp.Or(err, fmt.Errorf("write to [%s]: %s", a.Index, failure.Reason))
			case a.Name == "delete":
				err = cmp.Or(err, refusal{a, failure}.err())
			default:
				done.refused = append(done.refused, refusal{a, failure})
			}
		}
		if err != nil {
			return done, err
		}
		actions = append(busy, later...)
		if len(busy) > 0 {
			cluster.Sleep(ctx, pause)
			pause *= 2
		}
	}
	return done, nil
}

// hasLines is true of a document that no bulk can carry as it is.
func (a action) hasLines() bool { return strings.Contains(a.source, "\n") }

// nextRequest takes the first action, and those that can go with it. No two are for one document, so any order will do.
func nextRequest(actions []action) (sent, later []action) {
	const longestBulk = 9 << 20 // the smallest managed nodes take 10 MB
	size, hasLines := 0, actions[0].hasLines()
	for i, a := range actions {
		if i > 0 && (size+len(a.source) > longestBulk || a.hasLines() != hasLines) {
			later = append(later, a)
			continue
		}
		sent = append(sent, a)
		size += len(a.source) + len(a.Index) + len(a.ID) + len(a.Routing)
	}
	return sent, later
}

func sendBulk(ctx context.Context, c *cluster.Cluster, gate string, actions []action) ([]outcome, error) {
	var body []byte
	for _, a := range actions {
		if body = a.Append(body); a.source != "" {
			body = append(append(body, a.source...), '\n')
		}
	}
	query := url.Values{"pipeline": {gate}, "filter_path": {"items.*.status,items.*.error"}}
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: "/_bulk", Body: body, Query: query})
	items := gjson.Get(reply, "items").Array()
	if err != nil || len(items) != len(actions) {
		return nil, cmp.Or(err, errors.New("a bulk was not answered in full"))
	}
	outcomes := make([]outcome, len(items))
	for i, item := range items {
		if failure := item.Get("*.error"); failure.Exists() {
			outcomes[i] = &cluster.Error{Status: int(item.Get("*.status").Int()), Type: failure.Get("type").Str, Reason: failure.Get("reason").Str}
			if cause := failure.Get("caused_by.reason").Str; cause != "" {
				outcomes[i].Reason += " (" + cause + ")"
			}
		}
	}
	return outcomes, nil
}

func sendSingly(ctx context.Context, c *cluster.Cluster, gate string, actions []action) ([]outcome, error) {
	const atOnce = 32
	outcomes := make([]outcome, len(actions))
	var requests errgroup.Group
	requests.SetLimit(atOnce)
	for i, a := range actions {
		requests.Go(func() error {
			path := cluster.Path(a.Index, "_doc", a.ID)
			_, err := c.Do(ctx, cluster.Request{Method: http.MethodPut, Path: path, Query: a.params(gate), Body: []byte(a.source)})
			if refusal, ok := errors.AsType[*cluster.Error](err); ok || err == nil {
				outcomes[i] = refusal
				return nil
			}
			outcomes[i] = &cluster.Error{Reason: err.Error()}
			return err
		})
	}
	return outcomes, requests.Wait()
}

func (a action) params(gate string) url.Values {
	params := url.Values{"pipeline": {gate}, "op_type": {a.Name}}
	if a.Routing != "" {
		params.Set("routing", a.Routing)
	}
	if a.VersionType != "" {
		params.Set("version_type", a.VersionType)
		params.Set("version", strconv.FormatInt(a.Version, 10))
	}
	if a.IfPrimaryTerm != 0 {
		params.Set("if_seq_no", strconv.FormatInt(a.IfSeqNo, 10))
		params.Set("if_primary_term", strconv.FormatInt(a.IfPrimaryTerm, 10))
	}
	return params
}
