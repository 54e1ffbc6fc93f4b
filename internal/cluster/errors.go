package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Error is a cluster's refusal or failure.
type Error struct {
	Status int
	Type   string // of the root cause, such as index_not_found_exception
	Reason string
	Header http.Header
	Body   string
}

func (e *Error) Error() string { return e.Type + ": " + e.Reason }

// Mentions reports whether the error or any of its causes holds one of some texts.
func (e *Error) Mentions(signs ...string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(e.Body, sign) })
}

// IsTooLarge reports whether the request asks for more than the cluster ever allows.
// The status does not tell: it may be 400, 429, 500 or 503.
func (e *Error) IsTooLarge() bool {
	return e.Mentions("too_many_buckets_exception", "too_many_clauses", "too_many_nested_clauses", "changing the [index.max_")
}

// LostNode reports whether a node left during the request, which the cluster calls a 500.
func (e *Error) LostNode() bool {
	return e.Status == http.StatusInternalServerError && e.Mentions("node_not_connected_exception", "node_disconnected_exception", "node_closed_exception")
}

// HasStatus reports whether err is the cluster's answer with that status.
func HasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == status
}

// IsDenied reports whether the cluster does not know the caller, or forbids the request.
func IsDenied(err error) bool {
	return HasStatus(err, http.StatusUnauthorized) || HasStatus(err, http.StatusForbidden)
}

func errorFrom(response *http.Response, body string) *Error {
	described := gjson.Get(body, "error")
	if cause := described.Get("root_cause.0"); cause.Exists() {
		described = cause
	} else if cause := described.Get("caused_by"); cause.Exists() { // no shard failed, but their merge did
		described = cause
	}
	return &Error{
		Status: response.StatusCode,
		Type:   cmp.Or(described.Get("type").Str, "cluster_error"),
		Reason: cmp.Or(described.Get("reason").Str, described.Str, http.StatusText(response.StatusCode)),
		Header: response.Header,
		Body:   body,
	}
}

// ErrUnreachable wraps a failure to get a whole reply.
var ErrUnreachable = errors.New("the cluster cannot be reached")

func (c *Cluster) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w (%s): %w", ErrUnreachable, cmp.Or(c.name, "upstream"), err)
}
