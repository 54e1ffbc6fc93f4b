package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/jobs"
)

type errorEnvelope struct {
	Error  errorBody `json:"error"`
	Status int       `json:"status"`
}

type errorBody struct {
	Type       string    `json:"type"`
	Reason     string    `json:"reason"`
	Details    string    `json:"details"`
	Code       diag.Code `json:"code,omitempty"`
	Suggestion string    `json:"suggestion,omitempty"`
	Position   *position `json:"position,omitempty"`
	// RootCause is where the client libraries look for their message.
	RootCause []rootCause `json:"root_cause"`
}

type rootCause struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

type position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

var statusOf = map[diag.Code]int{
	diag.IndexNotFound: http.StatusNotFound,
	diag.JobNotFound:   http.StatusNotFound,
	diag.Conflict:      http.StatusConflict,
	diag.Denied:        http.StatusForbidden,
	diag.TooLarge:      http.StatusRequestEntityTooLarge,
	diag.Overloaded:    http.StatusTooManyRequests,
	diag.Unavailable:   http.StatusServiceUnavailable,
}

var codeOfRefusal = map[int]diag.Code{http.StatusNotFound: diag.IndexNotFound, http.StatusForbidden: diag.Denied}

var exceptionOf = map[diag.Code]string{
	diag.Syntax: "SyntaxCheckException", diag.IndexNotFound: "IndexNotFoundException", diag.JobNotFound: "ResourceNotFoundException",
}

// ErrShuttingDown is the cause with which to cancel requests that outlast a drain.
var ErrShuttingDown = errors.New("the proxy is shutting down; send the query again")

// WriteError answers with the plugin's error shape.
func WriteError(w http.ResponseWriter, err error) {
	status, body := errorReply(w.Header(), err, "")
	WriteJSON(w, status, body)
}

// statusClientGone is what logs show, by nginx's custom, for a caller who left.
const statusClientGone = 499

// errorReply describes an error about a query, and adds the headers that go with it.
func errorReply(header http.Header, err error, query string) (int, errorEnvelope) {
	status := http.StatusInternalServerError
	body := errorBody{Type: "InternalError", Reason: err.Error(), Details: err.Error()}
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		status = cmp.Or(statusOf[fault.Code], http.StatusBadRequest)
		body = describeFault(fault, query)
	} else if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		status, body.Type, body.Reason = statusOfRefusal(refusal), refusal.Type, refusal.Reason
		body.Code = codeOfRefusal[status]
		for _, challenge := range refusal.Header.Values("WWW-Authenticate") {
			header.Add("WWW-Authenticate", challenge)
		}
	} else if errors.Is(err, ErrShuttingDown) {
		status, body.Type = http.StatusServiceUnavailable, "ShuttingDown"
	} else if errors.Is(err, jobs.ErrCancelled) {
		status, body.Type = http.StatusBadRequest, "TaskCancelledException"
	} else if errors.Is(err, context.Canceled) {
		status, body.Type = statusClientGone, "TaskCancelledException"
	} else if errors.Is(err, cluster.ErrUnreachable) {
		status, body.Type = http.StatusBadGateway, "ClusterUnreachable"
	}
	if status == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	body.RootCause = []rootCause{{body.Type, body.Details}}
	return status, errorEnvelope{body, status}
}

// statusOfRefusal tells clients truly whether to send the query again.
func statusOfRefusal(refusal *cluster.Error) int {
	faults := cluster.Classify(refusal)
	lostNode := refusal.Status == http.StatusInternalServerError && faults.Has(cluster.LostNode)
	switch {
	case faults.Has(cluster.OverLimit):
		return http.StatusBadRequest
	case refusal.Type == "search_context_missing_exception", lostNode: // a point in time, a scroll or a node has gone
		return http.StatusServiceUnavailable
	case refusal.Status < http.StatusBadRequest: // a redirect that the caller could not follow
		return http.StatusInternalServerError
	}
	return refusal.Status
}

func describeFault(fault *diag.Error, query string) errorBody {
	body := errorBody{
		Type: cmp.Or(exceptionOf[fault.Code], "SemanticCheckException"), Reason: fault.Message, Details: fault.Message,
		Code: fault.Code, Suggestion: fault.Suggestion,
	}
	if fault.Span != (diag.Span{}) {
		line, column := fault.Span.Position(query)
		body.Position = &position{line, column}
		body.Details = fmt.Sprintf("line %d, column %d: %s", line, column, fault.Message)
	}
	if fault.Suggestion != "" {
		body.Details += " (" + fault.Suggestion + ")"
	}
	return body
}
