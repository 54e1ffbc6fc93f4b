package diag

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Warning is what a caller should know about an answer, in the plugin's shape.
type Warning struct {
	Type WarningType `json:"type"`
	// Message stands alone, since headers and some clients show nothing else.
	Message string `json:"message"`
	Detail  string `json:"detail"`
}

// WarningType lets a program tell warnings apart.
type WarningType string

// The types of warning. None is the plugin's PARTIAL_RESULT, which Dashboards takes to mean that a request can ask for the rest.
const (
	Notice    WarningType = "NOTICE"
	Truncated WarningType = "TRUNCATED_RESULT"
	NoValues  WarningType = "FIELD_WITHOUT_VALUES"
)

// Warnings collects the warnings of one query. It is safe for concurrent use.
type Warnings struct {
	mu   sync.Mutex
	list []Warning
}

type warningsKey struct{}

// WithWarnings returns a context whose warnings go to the returned collector.
func WithWarnings(ctx context.Context) (context.Context, *Warnings) {
	w := &Warnings{}
	return context.WithValue(ctx, warningsKey{}, w), w
}

// Warn adds a notice whose message says all there is to say.
func Warn(ctx context.Context, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	AddWarning(ctx, Warning{Type: Notice, Message: message, Detail: message})
}

// AddWarning adds a warning to the query's answer, once.
func AddWarning(ctx context.Context, warning Warning) {
	w, ok := ctx.Value(warningsKey{}).(*Warnings)
	if !ok {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.list, warning) {
		w.list = append(w.list, warning)
	}
}

// List returns the warnings in the order they came.
func (w *Warnings) List() []Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.list)
}

// Messages returns the message of each warning.
func Messages(warnings []Warning) []string {
	messages := make([]string, len(warnings))
	for i, warning := range warnings {
		messages[i] = warning.Message
	}
	return messages
}
