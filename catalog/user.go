package catalog

import (
	"context"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
)

// unsecured has the clusters that do not know the security plugin's route. It is true where the cluster itself said so.
var unsecured = NewFact[bool](time.Minute)

// secured has the clusters that lately named a caller.
var secured = NewFact[bool](time.Hour)

// IsSecured reports whether a cluster has lately shown that it has the security plugin.
func (c *Catalog) IsSecured(clusterName string) bool {
	_, known := secured.Recall(c, ClusterKey(clusterName))
	return known
}

// IsUnsecured reports whether a cluster has lately shown that it has no security plugin.
func (c *Catalog) IsUnsecured(clusterName string) bool {
	none, _ := unsecured.Recall(c, ClusterKey(clusterName))
	return none
}

// User returns who the security plugin takes the caller for, or "" without that plugin.
func (c *Catalog) User(ctx context.Context, clusterName string) (string, error) {
	if _, none := unsecured.Recall(c, ClusterKey(clusterName)); none {
		return "", nil
	}
	var reply string
	answered, err := c.Optional(ctx, func() (err error) {
		reply, err = c.Clusters[clusterName].Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_plugins", "_security", "authinfo")})
		if cluster.HasStatus(err, http.StatusBadRequest) || (cluster.IsRefused(err) && !cluster.IsDenied(err)) {
			unsecured.Remember(c, ClusterKey(clusterName), cluster.HasStatus(err, http.StatusBadRequest))
			return nil
		}
		return err
	}, "user", clusterName)
	if !answered && err == nil {
		return "unknown", nil // a gateway hides the route
	}
	if reply == "" {
		return "", err
	}
	secured.Remember(c, ClusterKey(clusterName), true)
	return gjson.Get(reply, "[user_name,roles,backend_roles]").Raw, err
}
