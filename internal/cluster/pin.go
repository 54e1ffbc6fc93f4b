package cluster

import "context"

type pinKey struct {
	cluster *Cluster
	indices string
}

// Pin returns a context in which every search and snapshot of the indices that s
// was opened on is s. The caller still closes it.
func (s *Snapshot) Pin(ctx context.Context, indices string) context.Context {
	lent := *s
	lent.lent = true
	return context.WithValue(ctx, pinKey{s.cluster, indices}, &lent)
}

func (c *Cluster) pinned(ctx context.Context, indices string) *Snapshot {
	snapshot, _ := ctx.Value(pinKey{c, indices}).(*Snapshot)
	return snapshot
}
