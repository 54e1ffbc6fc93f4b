package proxy

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/translate/syntax"
)

func (x *exchange) askPlugin(ctx context.Context) *rest.Reply {
	r := x.r.Clone(ctx)
	params := r.URL.Query()
	for _, own := range []string{"pushdown", "strategy", "without", "unmapped_fields"} {
		params.Del(own)
	}
	r.URL.RawQuery = params.Encode()
	// Routing reads the query too, and takes only JSON.
	query := gjson.GetBytes(x.body, "query").Raw
	return x.server.ask(r, bytes.Replace(x.body, []byte(query), []byte(controlEscapes.Replace(query)), 1))
}

// forward gives the whole query to the cluster's plugin, and reports whether there is one.
func (x *exchange) forward(ctx context.Context) bool {
	answer := x.askPlugin(ctx)
	if lacksPlugin(answer) || ctx.Err() != nil {
		return false
	}
	relay(x.w, x.r, answer)
	return true
}

// forwardFailed forwards a query that could not be prepared because it needs the
// plugin. For any other it returns err.
func (x *exchange) forwardFailed(ctx context.Context, err error) error {
	if x.SQL {
		return x.forwardSQL(ctx, err)
	}
	indices := syntax.OutlineOf(x.Text, x.server.Engine.Limits).Indices
	i := slices.IndexFunc(indices, func(index syntax.IndexName) bool { return isQualified(index.Text) })
	if i >= 0 && !diag.HasCode(err, diag.NeedsPlugin) {
		// Only the cluster can tell a data source from an index with a dot in its name.
		name, table, _ := strings.Cut(indices[i].Text, ".")
		if (indices[i].IsCalled || strings.HasPrefix(table, "information_schema.")) && !diag.HasCode(err, diag.Unsupported) {
			err = diag.New(diag.NeedsPlugin, "%s is read as a data source, such as Prometheus or Spark", name)
		} else if x.server.mayBeDataSource(ctx, name, err) && x.forward(ctx) {
			return nil
		}
	}
	fault, ok := errors.AsType[*diag.Error](err)
	if !ok || fault.Code != diag.NeedsPlugin {
		return err
	}
	if x.forward(ctx) {
		return nil
	}
	return diag.At(fault.Span, fault.Code, "%s, which only the cluster's own PPL plugin can use, and the upstream has none", fault.Message).
		Hint("install the SQL plugin on the cluster, and pplproxy will forward such queries to it")
}

// isQualified reports whether what stands before a name's first dot could be a data source.
func isQualified(index string) bool {
	name, table, _ := strings.Cut(index, ".")
	return name != "" && table != "" && !strings.ContainsAny(name, "*:,<")
}

func (s *Server) mayBeDataSource(ctx context.Context, name string, failure error) bool {
	unreadable := diag.HasCode(failure, diag.IndexNotFound) ||
		cluster.HasStatus(failure, http.StatusNotFound) || cluster.HasStatus(failure, http.StatusForbidden)
	if !unreadable {
		return false
	}
	_, err := s.Engine.Clusters.Upstream().Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path("_plugins", "_query", "_datasources", name),
	})
	// Callers may query a source that they may not look up.
	return err == nil || cluster.HasStatus(err, http.StatusForbidden)
}
