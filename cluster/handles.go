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

const rememberedRights, rightsLifetime = 4096, 10 * time.Minute

// handles is what is known of a cluster's points in time and scrolls.
type handles struct {
	*contextShares
	// closable says whether a caller may close one kind of handle.
	closable *expirable.LRU[[sha256.Size]byte, bool]

	closes sync.WaitGroup
}

func newHandles() *handles {
	closable := expirable.NewLRU[[sha256.Size]byte, bool](rememberedRights, nil, rightsLifetime)
	return &handles{contextShares: newContextShares(), closable: closable}
}

func rightOf(ctx context.Context, closing Request) [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, CallerOf(ctx).Key(), closing.Method, closing.Path))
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
func (c *Cluster) close(ctx context.Context, closing Request, release func()) {
	defer release()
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
