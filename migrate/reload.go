package migrate

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"
)

const pollInterval = 250 * time.Millisecond

// Watch reloads the routes whenever the file at path changes or a signal comes,
// until ctx ends. load reads them from that file.
func (r *Router) Watch(ctx context.Context, path string, signals <-chan os.Signal, load func() ([]Route, error)) {
	// The first look reloads too, in case the file changed while the proxy started.
	loaded, _ := os.ReadFile(path)
	seen, first := loaded, true
	for ticks := time.Tick(pollInterval); ; {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-signals:
			asked = true
		case <-ticks:
		}
		content, _ := os.ReadFile(path) // load reports a failure
		// Half a file may well be valid, so a change must last for two looks.
		settled := bytes.Equal(content, seen)
		seen = content
		if !asked && (!settled || (!first && bytes.Equal(content, loaded))) {
			continue
		}
		given, err := load()
		if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
			continue
		}
		if err == nil && len(bytes.TrimSpace(content)) == 0 {
			err = errors.New("the config file is empty; write `routes: []` to remove all routes")
		}
		if err == nil {
			err = r.SetRoutes(given)
		}
		if err != nil {
			r.refusal.Store(new(err.Error()))
			slog.Error("the old routes stay in force", "error", err.Error())
		} else if asked || !bytes.Equal(content, loaded) {
			slog.Info("routes reloaded", "routes", len(given))
		}
		loaded, first = content, false
	}
}
