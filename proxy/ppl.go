package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

// pluginRoots are the two names of the plugin's routes.
var pluginRoots = []string{"/_plugins", "/_opendistro"}

func (s *Server) routePPL() {
	var handler http.Handler = http.HandlerFunc(s.query)
	for _, wrap := range slices.Backward(s.Queries) {
		handler = wrap(handler)
	}
	for _, root := range pluginRoots {
		s.route(root+"/_ppl", handler.ServeHTTP, http.MethodPost)
		s.route(root+"/_ppl/_explain", handler.ServeHTTP, http.MethodPost)
		s.route(root+"/_ppl/stats", s.showStats, http.MethodGet, http.MethodPost)
	}
	s.routeSQL(handler.ServeHTTP)
}

// exchange is one request in PPL or SQL on its way to an answer.
type exchange struct {
	pplRequest
	server  *Server
	w       http.ResponseWriter
	r       *http.Request
	started time.Time
	meter   *cluster.Meter
	span    trace.Span
	query   *engine.Query // once prepared
	// progress starts the timeout afresh.
	timeout  time.Duration
	progress func()
	// leave ends its turn at the gate.
	leave func()
	// cancel ends its context, and end all that it holds. outlastRequest reports whether its caller is still there.
	cancel         context.CancelCauseFunc
	end            func()
	outlastRequest func() bool
	// isJob is set once a job has taken those over.
	isJob bool
	// stream is set once an export has sent its status.
	stream io.Writer
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Status", "pplproxy; fwd=bypass")
	if id := r.Header.Get("X-Opaque-Id"); id != "" {
		w.Header().Set("X-Opaque-Id", id)
	}
	x := &exchange{server: s, w: w, started: time.Now()}
	x.r = x.watched(r)
	err := x.read()
	if err == nil && x.SQL {
		err = x.answerSQL()
	} else if err == nil {
		err = x.run()
	}
	if err == nil {
		x.report(http.StatusOK, nil)
		return
	}
	x.abandonAfterPanic(err)
	status, body := errorReply(w.Header(), err, x.Text)
	x.report(status, err)
	if x.stream != nil {
		x.abortExport(body)
	}
	contentType := jsonType
	if s.PlainErrors {
		contentType = textType
	}
	writeBody(w, r, status, contentType, indented(r, encodeJSON(body)))
}

func (x *exchange) abandonAfterPanic(err error) {
	if _, panicked := errors.AsType[*diag.Panic](err); panicked && x.query != nil && !x.isJob {
		x.query.Abandon()
	}
}

// transferTime is how long a caller has to send a query, and to take its answer.
const transferTime, crowdedTransferTime = 5 * time.Minute, 15 * time.Second

func (x *exchange) read() (err error) {
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(transferTime)) // every real connection has deadlines
	if x.pplRequest, err = x.server.readPPLRequest(x.r); err == nil {
		_ = control.SetReadDeadline(time.Time{})
	}
	return err
}

// run answers as a task that a time-out, a cancel or a disconnect ends.
func (x *exchange) run() (err error) {
	defer diag.Recover(&err)
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(x.r.Context()))
	x.cancel = cancel
	x.outlastRequest = sync.OnceValue(context.AfterFunc(x.r.Context(), func() { cancel(context.Cause(x.r.Context())) }))
	unlist, stopTimer := x.server.tasks.start(x, cancel), func() bool { return false }
	x.leave = func() {}
	x.end = func() {
		stopTimer()
		x.outlastRequest()
		x.leave()
		unlist()
		cancel(nil)
	}
	defer func() {
		if !x.isJob {
			x.end()
		}
	}()
	ctx = x.server.Engine.WithinBudget(ctx, x.Request)
	ctx = cluster.WithContextShare(ctx, x.caller(ctx), x.export || x.pageSize > 0)
	if err := x.enter(ctx); err != nil {
		return err
	}
	inForce, err := x.server.Engine.Settings(ctx)
	if err != nil {
		return err
	}
	timeout, setBy := x.server.Limits.deadline(inForce.Timeout)
	timer := time.AfterFunc(timeout, func() {
		// Not a 504, which clients would send again.
		cancel(diag.New(diag.LimitExceeded, "the query timed out after %s", timeout).Hint("narrow it, or raise %s", setBy))
	})
	stopTimer = timer.Stop
	x.timeout, x.progress = timeout, func() { timer.Reset(timeout) }
	if err := x.answer(ctx); err != nil {
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) && !x.isJob {
			return cause
		}
		return err
	}
	return nil
}

// caller tells callers apart by their credentials, or else by their address.
func (x *exchange) caller(ctx context.Context) string {
	caller, _, _ := net.SplitHostPort(x.r.RemoteAddr)
	if signedIn := cluster.CallerOf(ctx); signedIn.HasCredentials() {
		caller = signedIn.Key()
	}
	return caller
}

func (x *exchange) enter(ctx context.Context) error {
	leave, err := x.server.gate.enter(ctx, x.caller(ctx), x.export)
	if err == nil {
		x.leave = leave
	}
	return err
}

func (x *exchange) answer(ctx context.Context) error {
	q, err := x.server.Engine.Prepare(ctx, x.Request)
	if err != nil {
		return x.forwardFailed(ctx, err)
	}
	switch x.query = q; {
	case q.PrefersPlugin && x.forward(ctx):
		return nil
	case x.explain || q.Explain != "":
		return x.writeExplanation(ctx, q)
	case x.SQL && x.format == "json" && x.suitsPlugin() && x.forward(ctx): // plugins before version 3 have this format
		return nil
	case !slices.Contains(resultFormats, x.format):
		return diag.New(diag.Semantic, "format=%s is for explain only", x.format).Hint("leave it out to get JSON")
	case x.Follows:
		return x.writeTail(ctx, q)
	case x.export:
		return x.writeExport(ctx, q)
	case x.job != nil && x.format == "jdbc" && !x.Profile && !x.SQL:
		return x.submit(ctx, q)
	case x.pageSize > 0 && x.format == "jdbc" && !x.Profile:
		return x.openCursor(ctx, q)
	}
	prepared := time.Now()
	result, err := x.server.Engine.Answer(ctx, q)
	if err != nil {
		return err
	}
	x.writeResult(q, firstPageOf(result, x.pageSize), prepared)
	return nil
}

func (x *exchange) writeResult(q *engine.Query, result *engine.Result, prepared time.Time) {
	answered := time.Now()
	// A caller who does not read keeps no turn. When many do so, their answers are not kept long either.
	x.leave()
	patience := transferTime
	defer x.server.gate.writing.Add(-1)
	if x.server.gate.writing.Add(1) > int64(x.server.Limits.Concurrent) {
		patience = crowdedTransferTime
	}
	_ = http.NewResponseController(x.w).SetWriteDeadline(answered.Add(patience))
	x.w.Header().Set("Cache-Status", "pplproxy; "+result.Cache.String())
	rest.Warn(x.w.Header(), diag.Messages(result.Warnings)...)
	buffer := buffers.Get().(*[]byte)
	defer releaseBuffer(buffer)
	switch x.format {
	case "jdbc":
		if x.SQL {
			*buffer = appendSQLReply((*buffer)[:0], result, "")
		} else {
			*buffer = appendJDBC((*buffer)[:0], result)
		}
		if x.Profile {
			*buffer = mergeObjects(*buffer, encodeJSON(x.profile(q, prepared, answered)))
		}
		writeJSONBody(x.w, x.r, *buffer)
	case "viz":
		*buffer = appendViz((*buffer)[:0], result)
		writeJSONBody(x.w, x.r, *buffer)
	default:
		lines := lineFormatOf(x.format, x.sanitize)
		*buffer = lines.appendRows(lines.appendHeader((*buffer)[:0], result.Columns), result.Columns, result.Rows)
		writeBody(x.w, x.r, http.StatusOK, textLabel(x.r, lines.mediaType), *buffer)
	}
}
