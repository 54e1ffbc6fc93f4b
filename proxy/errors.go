package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
)

const jsonType = "application/json; charset=UTF-8"

// WriteJSON answers with a JSON body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // the client has gone
}

type errorBody struct {
	Type       string    `json:"type"`
	Reason     string    `json:"reason"`
	Details    string    `json:"details"`
	Code       diag.Code `json:"code,omitempty"`
	Suggestion string    `json:"suggestion,omitempty"`
	Position   *position `json:"position,omitempty"`
}

type position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

var statusOf = map[diag.Code]int{
	diag.IndexNotFound: http.StatusNotFound,
	diag.Denied:        http.StatusForbidden,
	diag.TooLarge:      http.StatusRequestEntityTooLarge,
	diag.Overloaded:    http.StatusTooManyRequests,
}

var exceptionOf = map[diag.Code]string{diag.Syntax: "SyntaxCheckException", diag.IndexNotFound: "IndexNotFoundException"}

// WriteError answers with the plugin's error shape.
func WriteError(w http.ResponseWriter, err error) { writeQueryError(w, err, "") }

func writeQueryError(w http.ResponseWriter, err error, query string) {
	status := http.StatusInternalServerError
	body := errorBody{Type: "InternalError", Reason: err.Error(), Details: err.Error()}
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		status = cmp.Or(statusOf[fault.Code], http.StatusBadRequest)
		body = describeFault(fault, query)
	} else if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		status, body.Type, body.Reason = refusal.Status, refusal.Type, refusal.Reason
		for _, challenge := range refusal.Header.Values("WWW-Authenticate") {
			w.Header().Add("WWW-Authenticate", challenge)
		}
	} else if errors.Is(err, cluster.ErrUnreachable) {
		status, body.Type = http.StatusBadGateway, "ClusterUnreachable"
	}
	WriteJSON(w, status, map[string]any{"error": body, "status": status})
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
