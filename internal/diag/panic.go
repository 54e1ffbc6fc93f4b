package diag

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Panic is a fault of pplproxy's own, which fails one query.
type Panic struct{ Cause any }

func (p *Panic) Error() string { return fmt.Sprintf("pplproxy failed on this query: %v", p.Cause) }

// Recover turns a panic into *err and logs its stack. Every goroutine that works
// for a query defers it, since a panic would otherwise end the process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("query panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = &Panic{Cause: cause}
	}
}
