package cluster

import (
	"context"
	"net/http"

	"github.com/tidwall/gjson"
)

// Product is what a cluster runs.
type Product struct {
	Flavour string `json:"flavour,omitempty"` // opensearch or elasticsearch
	Version string `json:"version,omitempty"`
}

// Product asks the cluster, as the caller.
func (c *Cluster) Product(ctx context.Context) (Product, error) {
	reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: "/"})
	if err != nil {
		return Product{}, err
	}
	product := Product{Flavour: "opensearch", Version: gjson.Get(reply, "version.number").Str}
	if c.isElasticsearch.Load() {
		product.Flavour = "elasticsearch"
	}
	return product, nil
}
