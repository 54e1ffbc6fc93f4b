package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"pplproxy/internal/dsl"
)

// A handle is a point in time or a scroll. It holds a context on every shard, and a node
// has 300 and 500 of them for all its users.
const (
	// mostContexts is how many a proxy may hold before a new handle waits, for handleWait at most.
	mostContexts = 100
	handleWait   = 30 * time.Second

	rememberedRights, rightsLifetime = 4096, 10 * time.Minute
)

type handles struct {
	// closable says whether a caller may close one kind of handle.
	closable *expirable.LRU[[sha256.Size]byte, bool]

	closes sync.WaitGroup

	mu       sync.Mutex
	contexts int
	opening  int
	// freed is closed, and replaced, whenever there may be room.
	freed chan struct{}
}

func newHandles() *handles {
	return &handles{closable: expirable.NewLRU[[sha256.Size]byte, bool](rememberedRights, nil, rightsLifetime), freed: make(chan struct{})}
}

func rightOf(ctx context.Context, closing Request) [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, CallerOf(ctx), closing.Method, closing.Path))
}

func (c *Cluster) closingSnapshot(id string) Request {
	if c.isElasticsearch.Load() {
		return Request{Method: http.MethodDelete, Path: Path("_pit"), Body: dsl.Object{"id": id}}
	}
	return Request{Method: http.MethodDelete, Path: Path("_search", "point_in_time"), Body: dsl.Object{"pit_id": []string{id}}}
}

func closingScroll(id string) Request {
	return Request{Method: http.MethodDelete, Path: Path("_search", "scroll"), Body: dsl.Object{"scroll_id": []string{id}}}
}

// noHandle is an id that only a lack of rights makes a cluster refuse with 403.
const noHandle = "none"

func (c *Cluster) allows(ctx context.Context, request Request) bool {
	_, err := c.attempt(ctx, request)
	return !IsDenied(err) && !HasStatus(err, http.StatusMethodNotAllowed)
}

// mayClose tries a request that closes no handle, once in a while for each caller.
func (c *Cluster) mayClose(ctx context.Context, closing Request) bool {
	may, known := c.handles.closable.Get(rightOf(ctx, closing))
	if !known {
		may = c.allows(ctx, closing)
		if ctx.Err() == nil {
			c.handles.closable.Add(rightOf(ctx, closing), may)
		}
	}
	return may
}

// close frees a handle, even if ctx was cancelled. A caller who is refused opens no more for a while.
func (c *Cluster) close(ctx context.Context, closing Request, contexts int) {
	defer c.handles.change(-contexts, 0)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), snapshotCloseTimeout)
	defer cancel()
	_, err := c.Do(ctx, closing)
	if IsDenied(err) {
		c.handles.closable.Add(rightOf(ctx, closing), false)
	}
	if err != nil && !HasStatus(err, http.StatusNotFound) {
		slog.Warn("a search context could not be closed, and stays until it expires", "path", closing.Path, "error", err)
	}
}

func (h *handles) change(contexts, opening int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.contexts, h.opening = h.contexts+contexts, h.opening+opening
	close(h.freed)
	h.freed = make(chan struct{})
}

// open waits for room, and calls send, which returns how many contexts it took. Few open
// at once, since that number is known only afterwards.
func (h *handles) open(ctx context.Context, send func() (contexts int, err error)) error {
	const mostOpening = 4
	for patience := time.After(handleWait); ; {
		h.mu.Lock()
		room, freed := h.contexts < mostContexts && h.opening < mostOpening, h.freed
		if room {
			h.opening++
		}
		h.mu.Unlock()
		if room {
			contexts, err := send()
			h.change(contexts, -1)
			return err
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-patience:
			return &Error{Status: http.StatusTooManyRequests, Type: "rejected_execution_exception", Reason: "pplproxy holds too many search contexts open; try again"}
		}
	}
}
