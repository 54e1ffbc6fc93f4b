package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// Error is a cluster's refusal or failure, or one of the proxy's own, which refusals.go lists.
type Error struct {
	// Cluster is the configured name of the one that answered.
	Cluster string
	Status  int
	Type    string // of the root cause, such as index_not_found_exception
	Reason  string
	Header  http.Header
	Body    string
	// faults are those of a refusal by the proxy, which has no Body to read them from.
	faults Fault
}

func (e *Error) Error() string { return e.Type + ": " + e.Reason }

// HasStatus reports whether err is the cluster's answer with that status.
func HasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == status
}

// IsDenied reports whether the cluster does not know the caller, or forbids the request.
func IsDenied(err error) bool {
	return HasStatus(err, http.StatusUnauthorized) || HasStatus(err, http.StatusForbidden)
}

// errorFrom also reads the {"Message": ...} with which AWS refuses a request.
func (c *Cluster) errorFrom(response *http.Response, body string) *Error {
	described := gjson.Get(body, "error")
	if cause := described.Get("root_cause.0"); cause.Exists() {
		described = cause
	} else if cause := described.Get("caused_by"); cause.Exists() { // no shard failed, but their merge did
		described = cause
	}
	return &Error{
		Cluster: c.name,
		Status:  response.StatusCode,
		Type:    cmp.Or(described.Get("type").Str, "cluster_error"),
		Reason:  cmp.Or(described.Get("reason").Str, described.Str, gjson.Get(body, "Message").Str, gjson.Get(body, "message").Str, http.StatusText(response.StatusCode)),
		Header:  response.Header,
		Body:    body,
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

// IsRefused reports whether the cluster, or a gateway before it, does not offer a request to this caller.
func IsRefused(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (IsDenied(err) || Classify(err).Has(NoRoute) || failure.Status == http.StatusMethodNotAllowed ||
		(failure.Status == http.StatusNotFound && failure.Type != "index_not_found_exception"))
}
