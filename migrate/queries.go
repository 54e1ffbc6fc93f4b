package migrate

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/sqltext"
	"pplproxy/migrate/named"
)

// changedBySQL returns the indices that a statement for the plugin may change, as DELETE does, or "".
func (x *exchange) changedBySQL() string {
	if x.API != "_plugins/_sql" || x.Method != http.MethodPost {
		return ""
	}
	body, err := x.jsonBody()
	if err == nil && body.Get("cursor").Exists() {
		return ""
	}
	return sqltext.Changed(body.Get("query").Str)
}

// routeSQL is for the SQL plugin, whose statements the proxy reads only as far as their tables.
func (x *exchange) routeSQL() error {
	body, err := x.jsonBody()
	if err != nil {
		return err
	}
	if body.Get("cursor").Exists() {
		return x.findHandle()
	}
	found := named.InSQL(body.Get("query").Str)
	if pattern, lists := sqltext.Listed(body.Get("query").Str); lists {
		if _, isOne := x.onePlace(x.candidatesOf("", pattern)); !isOne {
			return x.listTables(body)
		}
		found = named.Indices{Read: []string{pattern}}
	}
	on, err := x.clusterOfText(found)
	if err == nil {
		err = x.checkServed(on, named.InSearch([]byte(body.Get("filter").Raw)))
	}
	if err == nil {
		x.passTo(on)
	}
	return err
}

// routePPL is for a query that is forwarded to the PPL plugin.
func (x *exchange) routePPL(body gjson.Result) (string, error) {
	found, isComplete := named.InPPL(body.Get("query").Str)
	on, err := x.clusterOfText(found)
	if err == nil && !isComplete && on != x.routes.of("*").Cluster {
		err = diag.New(diag.Unsupported, "this query needs the plugin of the cluster %s, and may join an index that is elsewhere", on).
			Hint("send it to that cluster itself")
	}
	return on, err
}

// clusterOfText returns the cluster that can run a query as it is written.
func (x *exchange) clusterOfText(found named.Indices) (string, error) {
	on := x.Home()
	if len(found.Read) > 0 {
		given := strings.Join(found.Read, ",")
		to, err := x.oneShare(given)
		if err != nil {
			return "", err
		}
		if to.expression() != given {
			return "", diag.New(diag.Unsupported, "on the cluster %s, [%s] may also stand for indices that it does not serve",
				to.cluster, given).
				Hint("name the indices, or use PPL that the proxy answers itself")
		}
		on = to.cluster
	}
	return on, x.checkServed(on, named.Indices{Mentioned: found.Mentioned})
}

// listTables answers SHOW TABLES or DESCRIBE TABLES with each cluster's rows about the indices that it serves.
func (x *exchange) listTables(body gjson.Result) error {
	shares := wholeClusters(x.serving(x.routes))
	replies := x.askEach(shares, func(*share) rest.Sub { return x.forMerging(x.r.URL.EscapedPath(), []byte(body.Raw)) })
	if failure := firstFailure(replies); failure != nil {
		return failure
	}
	merged := rest.DecodeObject(replies[0].Body.Bytes())
	column := slices.Index(textsOf(replies[0].Get("schema.#.name")), "TABLE_NAME")
	if format := x.r.URL.Query().Get("format"); column < 0 || merged == nil || (format != "" && format != "jdbc") {
		return diag.New(diag.Unsupported, "a listing of the tables of several clusters has only the format jdbc")
	}
	rows := []json.RawMessage{}
	for i, reply := range replies {
		for _, row := range reply.Get("datarows").ForEach {
			if x.routes.of(row.Get(strconv.Itoa(column)).Str).Cluster == shares[i].cluster {
				rows = append(rows, json.RawMessage(row.Raw))
			}
		}
	}
	merged["datarows"] = rows
	merged["total"] = len(rows)
	merged["size"] = len(rows)
	return x.relayMerged(replies[0], merged)
}
