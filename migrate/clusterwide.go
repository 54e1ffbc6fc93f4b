package migrate

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/rest"
)

func (x *exchange) changesSharedDefinition() bool {
	apis := []string{"_index_template/", "_component_template/", "_template/", "_ingest/pipeline/", "_search/pipeline/", "_scripts/"}
	return x.r.Method != http.MethodGet && x.r.Method != http.MethodHead && !strings.Contains(x.api, "/_simulate") && !strings.HasSuffix(x.api, "/_execute") &&
		slices.ContainsFunc(apis, func(api string) bool { return strings.HasPrefix(x.api, api) })
}

// broadcast changes a template, pipeline or script on each cluster that serves an index. The home
// cluster goes first, and so decides whether the caller may.
func (x *exchange) broadcast() error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	ask := func(name string) *rest.Reply {
		return x.send(name, x.request(x.r.URL, bytes.NewReader(body), int64(len(body)), true))
	}
	done := []string{x.Home()}
	first := ask(done[0])
	for _, route := range x.routes[:len(x.routes)-1] {
		if first.Status != http.StatusOK || route.Cluster == Upstream || slices.Contains(done, route.Cluster) {
			continue
		}
		if reply := ask(route.Cluster); reply.Status != http.StatusOK && (x.r.Method != http.MethodDelete || reply.Status != http.StatusNotFound) {
			reason := fmt.Sprintf("this was done on %s, but %s refuses it: %s", strings.Join(done, ", "), route.Cluster, gjson.Get(reply.Failure(), "reason").Str)
			first = rest.JSONReply(reply.Status, fmt.Sprintf(`{"error":%s,"status":%d}`, rest.FailureOf("exception", reason), reply.Status))
		}
		done = append(done, route.Cluster)
	}
	first.Send(x.w, first.Body.Bytes())
	return nil
}

// snapshot is taken where its indices are. If they are on several clusters, it is the home cluster's, with a warning.
func (x *exchange) snapshot() error {
	body, _ := x.peekBody(largestShadowed)
	var terms []string
	for _, names := range gjson.GetBytes(body, "indices").Array() {
		terms = append(terms, strings.Split(names.Str, ",")...)
	}
	if len(terms) == 0 {
		terms = []string{"*"}
	} else if shares, err := x.resolve(x.r.Context(), terms); err != nil {
		return err
	} else if len(shares) == 1 {
		x.Passthrough[shares[0].cluster].ServeHTTP(x.w, x.r)
		return nil
	}
	x.passWithWarning(terms...)
	return nil
}

// passWithWarning has the home cluster answer, and names the indices of which it has at most an old copy.
func (x *exchange) passWithWarning(terms ...string) {
	home := x.Home()
	var elsewhere []string
	for _, term := range terms {
		if term == "_all" {
			term = "*"
		}
		for _, route := range x.routes.candidates(term) {
			if route.Cluster != home && route != toUpstream && !slices.Contains(elsewhere, route.Index) {
				elsewhere = append(elsewhere, route.Index)
			}
		}
	}
	if len(elsewhere) > 0 {
		rest.Warn(x.w.Header(), fmt.Sprintf("this is about %s alone, which does not serve %.500s; what it has of them may be stale", home, strings.Join(elsewhere, ", ")))
	}
	x.Passthrough[home].ServeHTTP(x.w, x.r)
}
