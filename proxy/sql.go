package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/sqltext"
	"pplproxy/internal/value"
)

// routeSQL gives SQL to the handler that PPL has.
func (s *Server) routeSQL(queries http.HandlerFunc) {
	for _, root := range pluginRoots {
		s.route(root+"/_sql", queries, http.MethodPost)
		s.route(root+"/_sql/_explain", queries, http.MethodPost)
		s.route(root+"/_sql/close", s.closeCursor, http.MethodPost)
		s.route(root+"/_sql/stats", s.showStats, http.MethodGet, http.MethodPost)
	}
}

func isSQLRoute(r *http.Request) bool {
	return strings.HasPrefix(rest.TargetOf(r).API, "_plugins/_sql")
}

func (request *pplRequest) language() string {
	if request.SQL {
		return "SQL"
	}
	return "PPL"
}

// isOwnSQL is false of a request that needs no plan: the next page of a cursor, or a statement that ForwardSQL leaves to the plugin.
func (s *Server) isOwnSQL(body []byte) bool { return !s.ForwardSQL && cursorIn(body) == "" }

// answerSQL answers a request to the SQL routes.
func (x *exchange) answerSQL() error {
	ctx := x.r.Context()
	inForce, err := x.server.Engine.Settings(ctx)
	switch {
	case err != nil:
		return err
	case !inForce.SQLEnabled:
		return diag.New(diag.Unsupported, "plugins.sql.enabled is false")
	case cursorIn(x.body) != "":
		return x.continueCursor(ctx)
	case x.server.ForwardSQL:
		return x.forwardAll(ctx)
	case x.pageSize == 0 && isJDBCDriver(x.r) && !sqltext.Lists(x.Text):
		x.pageSize = max(inForce.SizeLimit, 1)
	}
	return x.run()
}

// isJDBCDriver finds a client that would not show the warning of a cut result, but follows any cursor that it is given.
func isJDBCDriver(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "openes-jdbc/") }

// forwardAll answers only the lists of tables and columns itself, and those only for a cluster without the plugin.
func (x *exchange) forwardAll(ctx context.Context) (err error) {
	if x.forward(ctx) {
		return nil
	}
	if !sqltext.Lists(gjson.GetBytes(x.body, "query").Str) {
		return diag.New(diag.NeedsPlugin, "forward_sql is set, and the cluster has no SQL plugin").
			Hint("unset it, and pplproxy answers SQL")
	}
	if x.pplRequest, err = x.server.withOptions(x.r, x.pplRequest); err != nil {
		return err
	}
	return x.run()
}

// forwardSQL gives the plugin a statement that could not be prepared, if the reason is that the proxy does not speak it.
// Where neither does, the proxy's error is the one that points at the place.
func (x *exchange) forwardSQL(ctx context.Context, err error) error {
	fault, _ := errors.AsType[*diag.Error](err)
	isForeign := diag.HasCode(err, diag.Syntax) || diag.HasCode(err, diag.Unsupported) || diag.HasCode(err, diag.NeedsPlugin)
	if !x.suitsPlugin() {
		return err
	} else if !isForeign {
		if x.readsDataSource(ctx, err) && x.forward(ctx) {
			return nil
		}
		return err
	}
	answer := x.askPlugin(ctx)
	// The plugin gives some faults of a statement the status 200, and others 500.
	isFaulted := answer.Status == http.StatusBadRequest || answer.Status == http.StatusOK ||
		(answer.Status == http.StatusInternalServerError && !sqltext.Deletes(x.Text))
	switch refusal := answer.Get("error"); {
	case lacksPlugin(answer) || ctx.Err() != nil:
		return err
	case refusal.Exists() && isFaulted:
		both := *fault
		reason, _, _ := strings.Cut(cmp.Or(refusal.Get("details").Str, refusal.Get("reason").Str, refusal.Str), "\n")
		both.Message += fmt.Sprintf("; forwarded to the cluster, it was refused too: %.300s", reason)
		return &both
	case !refusal.Exists():
		const note = "the cluster's SQL plugin gave this answer, under its own limits, since pplproxy could not: "
		rest.Warn(answer.Headers, note+fault.Message)
	}
	relay(x.w, x.r, answer)
	return nil
}

// suitsPlugin is false if the request asks for something that the plugin may leave out in silence.
func (x *exchange) suitsPlugin() bool {
	return x.TimeZone == "" && !x.export && !x.Follows && x.Filter == ""
}

func (x *exchange) readsDataSource(ctx context.Context, failure error) bool {
	for _, table := range sqltext.NamesIn(x.Text).Tables {
		if name, _, _ := strings.Cut(table, "."); isQualified(table) {
			return x.server.mayBeDataSource(ctx, name, failure)
		}
	}
	return false
}

func appendSQLSchema(out []byte, columns []engine.Column) []byte {
	return append(appendJoined(append(out, '['), len(columns), func(out []byte, i int) []byte {
		out = value.AppendQuoted(append(out, `{"name":`...), columns[i].Name)
		if columns[i].Alias != "" {
			out = value.AppendQuoted(append(out, `,"alias":`...), columns[i].Alias)
		}
		return append(value.AppendQuoted(append(out, `,"type":`...), columns[i].SQLType()), '}')
	}), ']')
}

// appendSQLReply writes only keys that the JDBC driver knows, since any other makes it fail.
func appendSQLReply(out []byte, result *engine.Result, cursor string) []byte {
	out = appendDataRows(appendSQLSchema(append(out, `{"schema":`...), result.Columns), result.Rows, len(result.Rows))
	out = strconv.AppendInt(append(out, `,"size":`...), int64(len(result.Rows)), 10)
	if cursor != "" {
		out = value.AppendQuoted(append(out, `,"cursor":`...), cursor)
	}
	return append(out, `,"status":200}`...)
}
