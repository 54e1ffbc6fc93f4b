package cluster

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// CheckShards turns the failed shards of a reply into an error.
func CheckShards(reply, action string) error {
	if failed := gjson.Get(reply, "_shards.failed").Int(); failed > 0 {
		return fmt.Errorf("%d shards failed to %s", failed, action)
	}
	return nil
}

// Refresh makes all that an index has taken searchable on every copy.
func (c *Cluster) Refresh(ctx context.Context, index string) error {
	reply, err := c.Do(ctx, Request{Method: http.MethodPost, Path: Path(index, "_refresh")})
	if err != nil {
		return err
	}
	return CheckShards(reply, "refresh "+index)
}
