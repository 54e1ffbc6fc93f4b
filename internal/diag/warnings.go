package diag

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Warnings collects the warnings of one query. It is safe for concurrent use.
type Warnings struct {
	mu       sync.Mutex
	messages []string
}

type warningsKey struct{}

// WithWarnings returns a context whose warnings go to the returned collector.
func WithWarnings(ctx context.Context) (context.Context, *Warnings) {
	w := &Warnings{}
	return context.WithValue(ctx, warningsKey{}, w), w
}

// Warn adds a warning to the query's answer, once.
func Warn(ctx context.Context, format string, args ...any) {
	w, ok := ctx.Value(warningsKey{}).(*Warnings)
	if !ok {
		return
	}
	message := fmt.Sprintf(format, args...)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.messages, message) {
		w.messages = append(w.messages, message)
	}
}

// List returns the warnings in the order they came.
func (w *Warnings) List() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.messages)
}
