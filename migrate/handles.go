package migrate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
	"pplproxy/migrate/named"
)

func hasPointInTime(search []byte) bool {
	return gjson.Get(jsondoc.WithoutComments(string(search)), "pit").Exists()
}

func (x *exchange) hasPointInTime() bool {
	body, _ := x.peekBody(rest.LongestBody)
	return hasPointInTime(body)
}

// findHandle goes on with a scroll, a point in time or a task. Only the cluster that began it knows it, whatever the routes say now.
func (x *exchange) findHandle() error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	on, reply := x.askOwner(func() rest.Sub { return x.asItCame(body) }, "@this", x.freesSeveral(body))
	if x.API == "_search" && reply.Status == http.StatusOK {
		if err := x.checkServed(on, named.InSearch(body)); err != nil {
			return err
		}
	}
	reply.Send(x.w, reply.Body.Bytes())
	return nil
}

// entryOfPointInTime answers an item of _msearch.
func (x *exchange) entryOfPointInTime(header string, search []byte) (string, error) {
	const entry = "responses.0"
	on, reply := x.askOwner(func() rest.Sub { return x.forMerging("/_msearch", append([]byte(header+"\n"), search...)) }, entry, false)
	if !reply.Get(entry).Exists() {
		return "", reply
	}
	return reply.Get(entry).Raw, x.checkServed(on, named.InSearch(search))
}

// freesSeveral reports whether a request closes handles that may be of different clusters.
func (x *exchange) freesSeveral(body []byte) bool {
	if x.Method != http.MethodDelete {
		return false
	}
	several := x.ID == "_all" || strings.Contains(x.ID+x.r.URL.Query().Get("scroll_id"), ",")
	for _, handles := range gjson.ParseBytes(body).ForEach {
		several = several || len(handles.Array()) > 1 || handles.Str == "_all"
	}
	return several
}

// askOwner tries the clusters in turn, which needs no state. A handle names the nodes that hold it,
// so the wrong cluster refuses it and does nothing. The answer is at a gjson path of the reply.
func (x *exchange) askOwner(request func() rest.Sub, path string, asksAll bool) (owner string, best *rest.Reply) {
	inUse := x.serving(x.routes)
	for _, record := range x.view.Moves {
		inUse = append(inUse, record.From, record.To)
	}
	bestMerit := -1
	// Those that may be off come last, and a cluster that nothing uses is asked only for a handle that no other knows.
	names := x.names()
	slices.SortStableFunc(names, func(a, b string) int { return x.rank(a, inUse) - x.rank(b, inUse) })
	for _, name := range names {
		if bestMerit == owned && (!asksAll || x.rank(name, inUse) > 0) {
			break
		}
		reply := x.send(name, request())
		if merit := meritOf(reply, path); merit > bestMerit {
			owner, best, bestMerit = name, reply, merit
		}
	}
	return owner, best
}

func (x *exchange) rank(name string, inUse []string) int {
	if slices.Contains(inUse, name) && !x.Moves.IsLost(name) {
		return 0
	}
	return 1
}

// How likely a reply is to be that of a handle's own cluster.
const (
	unknownThere = iota
	refused
	owned
)

func meritOf(reply *rest.Reply, path string) int {
	answer := reply.Get(path)
	// A task that has failed is answered with its error.
	if reply.Status == http.StatusOK && (path == "@this" || !answer.Get("error").Exists()) {
		keptOpen := answer.Get("pits.#(successful==false)").Exists()
		if answer.Get("_shards.failed").Int() > 0 || keptOpen || answer.Get("node_failures").Exists() {
			return refused
		}
		return owned
	}
	if cluster.DisownsHandle(reply.Body.String()) {
		return unknownThere
	}
	return refused
}
