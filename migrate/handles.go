package migrate

import (
	"bytes"
	"net/http"
	"strings"

	"pplproxy/internal/rest"

	"github.com/tidwall/gjson"
)

// holdsHandle reports whether the request goes on with a scroll, a point in time
// or a task. Only the cluster that began it knows it, whatever the routes say now.
func (x *exchange) holdsHandle() bool {
	switch {
	case x.api == "_search":
		body, _ := x.peekBody(largestShadowed)
		return gjson.GetBytes(body, "pit").Exists()
	case strings.HasPrefix(x.api, "_tasks/"):
		return true
	}
	return strings.HasPrefix(x.api, "_search/scroll") || strings.HasPrefix(x.api, "_search/point_in_time") || x.api == "_pit"
}

// findHandle tries the clusters in turn, which needs no state. A handle names the
// nodes that hold it, so the wrong cluster refuses it and does nothing.
func (x *exchange) findHandle() {
	body, whole := x.peekBody(largestShadowed)
	if !whole {
		x.Passthrough[x.Home()].ServeHTTP(x.w, x.r)
		return
	}
	var best *rest.Reply
	for _, name := range x.names() {
		answer := x.send(name, x.request(x.r.URL, bytes.NewReader(body), int64(len(body)), true))
		if best == nil || merit(answer) > merit(best) {
			best = answer
		}
		// Freeing goes to all: a request may hold the handles of several.
		if merit(best) == owned && x.r.Method != http.MethodDelete {
			break
		}
	}
	best.Send(x.w, best.Body.Bytes())
}

// How likely a reply is to be that of a handle's own cluster.
const (
	unknownThere = iota
	refused
	owned
)

// strangers are what clusters say of the handles of others.
var strangers = []string{
	"is not available", "No search context found", "isn't running", "node_not_connected", "no_shard_available", "index_not_found",
	"no handler found", "Cannot parse scroll id", "invalid id", "unknown node", "no_such_node",
}

func merit(p *rest.Reply) int {
	body := p.Body.Bytes()
	if p.Status == http.StatusOK {
		if gjson.GetBytes(body, "_shards.failed").Int() > 0 || gjson.GetBytes(body, "pits.0.successful").Type == gjson.False ||
			gjson.GetBytes(body, "node_failures").Exists() {
			return refused
		}
		return owned
	}
	for _, text := range strangers {
		if bytes.Contains(body, []byte(text)) {
			return unknownThere
		}
	}
	return refused
}
