package cluster

import "context"

// IsPinned reports whether ctx's searches of indices read a snapshot that is open already.
func (c *Cluster) IsPinned(ctx context.Context, indices string) bool {
	return c.pinned(ctx, indices) != nil
}
