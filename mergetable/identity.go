package mergetable

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
)

const serviceHint = "; give the proxy a service identity (connection.username) that may do this, or give the writer that right"

// askServiceEvery keeps a proxy without a service identity from filling the cluster's log with refusals.
const askServiceEvery = time.Minute

// sendAsProxy makes a request for a table's bookkeeping, whose reply the caller never sees. It runs as the service
// identity, so that writers need no rights beyond their tables, or as the caller if that is refused.
func (x *exchange) sendAsProxy(method, path string, query url.Values, body string) *rest.Reply {
	service := *x
	service.r = x.r.WithContext(cluster.WithCaller(x.r.Context(), cluster.Service()))
	service.r.Header = http.Header{}
	first, second := &service, x
	if time.Since(time.Unix(x.catalog.serviceRefusedAt.Load(), 0)) < askServiceEvery {
		first, second = second, first
	}
	reply := first.send(method, path, query, strings.NewReader(body))
	if !isRefusal(reply) {
		return reply
	}
	if first == &service {
		x.catalog.serviceRefusedAt.Store(time.Now().Unix())
	}
	other := second.send(method, path, query, strings.NewReader(body))
	if second == &service && isRefusal(other) {
		return reply
	}
	return other
}

// isRefusal reports whether a request, or a part of it, lacked a right.
func isRefusal(reply *rest.Reply) bool {
	return reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden ||
		bytes.Contains(reply.Body.Bytes(), []byte(`"type":"security_exception"`))
}
