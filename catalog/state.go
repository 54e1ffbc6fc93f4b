package catalog

import (
	"context"
	"net/http"
	"slices"
	"time"
	"weak"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/schema"
)

// provenIn is a cluster state that was read before some fields of a table were last found unchanged.
// Any change of an index, alias, setting or mapping gives a new state. One of the security plugin's rules does not.
type provenIn struct {
	state string
	table weak.Pointer[schema.Table]
}

var proofsByState = NewFact[provenIn](time.Hour)

// recheck is refresh, with the shortcut that a cluster without security allows.
func (c *Catalog) recheck(ctx context.Context, s Source, k known, fields []string) (known, error) {
	if cluster.IsRemote(s.Pattern) || (!k.isWindowed && areSmall(k.indices)) {
		return c.reread(ctx, s, k, fields)
	}
	key := KeyOf(s.key(ctx), CallerKey(ctx, fields))
	proven, _ := proofsByState.Recall(c, key)
	inRange := func() ([]string, error) { return nil, nil }
	if k.isWindowed {
		inRange = Beside(func() ([]string, error) { return c.inRange(ctx, s) })
	}
	state := c.state(ctx, s.Cluster)
	if proven == (provenIn{state, weak.Make(k.table)}) {
		if names, err := inRange(); err != nil || slices.Equal(names, k.inRange) {
			return k, err
		}
	}
	unsecured := Beside(func() (bool, error) { return state != "" && c.IsUnsecured(ctx, s.Cluster), nil })
	now, err := c.reread(ctx, s, k, fields)
	if isOpen, _ := unsecured(); isOpen && err == nil {
		proofsByState.Remember(c, key, provenIn{state, weak.Make(now.table)})
	}
	return now, err
}

func (c *Catalog) reread(ctx context.Context, s Source, k known, fields []string) (known, error) {
	if fields == nil && s.Window.Path == "" {
		return c.load(ctx, s)
	}
	return c.refresh(ctx, s, k, fields)
}

// state names the cluster's state. It is empty if the caller may not ask, or if it would be of no use.
func (c *Catalog) state(ctx context.Context, clusterName string) string {
	in := c.Clusters[clusterName]
	if isSecured, _ := secured.Recall(c, ClusterKey(clusterName)); isSecured || (in.IsElasticsearch() && in.KnowsUser(ctx)) {
		return ""
	}
	var reply string
	_, _ = c.Optional(ctx, func() (err error) { // a query does without
		reply, err = in.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_cluster", "state", "version")})
		return err
	}, "state", clusterName)
	return gjson.Get(reply, "state_uuid").Str
}
