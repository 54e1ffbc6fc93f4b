package cluster

import "net/http"

// The proxy's own reasons not to send a request, or not to trust its reply. Clients know these statuses and types.
var (
	errNoCompilations = &Error{
		Status: http.StatusTooManyRequests, Type: "circuit_breaking_exception", faults: ScriptFailed,
		Reason: "[script] Too many dynamic script compilations for the budget of pplproxy, limits.compilations",
	}
	errNoContexts = &Error{
		Status: http.StatusTooManyRequests, Type: "rejected_execution_exception",
		Reason: "pplproxy holds too many search contexts open; try again",
	}
	errMayNotClose = &Error{
		Status: http.StatusForbidden, Type: "security_exception", Reason: "no point in time is opened for a user who may not delete it",
	}
	errPartial = &Error{Status: http.StatusInternalServerError, Type: "partial_results", Reason: "a shard failed or timed out"}
)

func errSkipped(indices string) error {
	reason := "a remote cluster of [" + indices + "] was skipped: it cannot be reached, or lacks the index"
	return &Error{Status: http.StatusServiceUnavailable, Type: "partial_results", Reason: reason}
}

func errReservedName(indices string) error {
	reason := "Invalid index name [" + indices + "], must not start with '_'."
	return &Error{Status: http.StatusBadRequest, Type: "invalid_index_name_exception", Reason: reason}
}
