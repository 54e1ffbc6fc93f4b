package cluster

import (
	"context"
	"errors"
	"net/http"

	"pplproxy/internal/dsl"
)

// HiddenIndexSettings are those of every index that the proxy keeps for itself.
func HiddenIndexSettings() dsl.Object {
	return dsl.Object{"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-1"}
}

// EnsureHiddenIndex creates, unless it exists, an index for documents that are read by id alone.
func (c *Cluster) EnsureHiddenIndex(ctx context.Context, name string) error {
	body := dsl.Object{"settings": HiddenIndexSettings(), "mappings": dsl.Object{"enabled": false}}
	_, err := c.Do(ctx, Request{Method: http.MethodPut, Path: Path(name), Body: body})
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Type == "resource_already_exists_exception" {
		return nil
	}
	return err
}
