package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/settings"
	"pplproxy/jobs"
)

// cursor is a place in the rows of a job. It is the same each time that a page is read, so a page can be read again.
type cursor struct {
	job    string
	offset int
}

func (c cursor) String() string { return c.job + "." + strconv.Itoa(c.offset) }

func cursorIn(body []byte) string { return gjson.GetBytes(body, "cursor").String() }

// ownCursorIn is false of a cursor that no proxy has made, which the cluster's plugin may know.
func ownCursorIn(body []byte) (cursor, bool) {
	id, place, _ := strings.Cut(cursorIn(body), ".")
	offset, err := strconv.ParseUint(place, 10, 48)
	return cursor{id, int(offset)}, err == nil && jobs.IsID(id)
}

var (
	errNoCursor = diag.New(diag.Syntax, "the request has no cursor that pplproxy made").
			Hint(`send {"cursor": "..."}, as a page gave it`)
	errCursorGone = diag.New(diag.JobNotFound, "there is no such cursor: it has ended, expired or been closed, or its proxy has stopped").
			Hint("run the query again, and ask for each page within plugins.sql.cursor.keep_alive; behind a load balancer, set peers")
)

func asCursorError(err error) error {
	if errors.Is(err, jobs.ErrGone) {
		return errCursorGone
	}
	return err
}

// openCursor runs a query as a job, and answers with its first page.
func (x *exchange) openCursor(ctx context.Context, q *engine.Query) error {
	keepAlive := min(cmp.Or(q.Env.Settings.CursorKeepAlive, settings.Defaults().CursorKeepAlive), longestKeepAlive)
	reader := x.newPageReader()
	job, err := x.startJob(ctx, q, jobs.Options{KeepAlive: keepAlive, AllRows: true, Note: reader, Pace: reader.pace})
	if err != nil {
		return err
	}
	if err = x.writePageOf(job, 0, job.FirstPage); err != nil { // nobody will learn its cursor
		job.Delete(x.r.Context())
	}
	return err
}

func (x *exchange) continueCursor(ctx context.Context) error {
	at, isOwn := ownCursorIn(x.body)
	switch {
	case !isOwn && x.forward(ctx):
		return nil
	case !isOwn:
		return errNoCursor
	case strings.Contains(x.r.URL.Path, "/_explain") || !strings.EqualFold(cmp.Or(x.r.URL.Query().Get("format"), "jdbc"), "jdbc"):
		return diag.New(diag.Semantic, "a cursor gives pages only in the format jdbc, and cannot be explained")
	case x.server.forwardToOwner(x.w, x.r, at.job, x.body):
		return nil
	}
	job, err := x.server.Jobs.Find(ctx, at.job)
	if err == nil {
		x.Text = job.Text
		err = x.writePageOf(job, at.offset, func(offset, count int) (jobs.Page, error) { return job.Page(ctx, offset, count) })
	}
	return asCursorError(err)
}

// awaitPage waits until the job has ended or has a row past the page, since the JDBC driver takes an empty page for the end.
func awaitPage(ctx context.Context, job *jobs.Job, end int, read func() (jobs.Page, error)) (jobs.Page, error) {
	for ctx.Err() == nil {
		job.AwaitRows(ctx, end+1)
		page, err := read()
		if err != nil || page.Status != jobs.Running || (page.Appends && page.Total > end) {
			return page, err
		}
		page.Release() // the query has started anew
	}
	return jobs.Page{}, context.Cause(ctx)
}

func (x *exchange) writePageOf(job *jobs.Job, offset int, read func(offset, count int) (jobs.Page, error)) error {
	reader, isCursor := job.Note.(*pageReader)
	if !isCursor {
		return errNoCursor
	}
	ctx, end := x.r.Context(), offset+reader.size
	reader.reach(end)
	page, err := awaitPage(ctx, job, end, func() (jobs.Page, error) { return read(offset, reader.size) })
	defer page.Release()
	if err = cmp.Or(err, page.Err); err != nil {
		return err
	}
	next := ""
	if page.Total > end {
		next = cursor{job.ID, end}.String()
	} else {
		job.Delete(ctx)
	}
	if page.Status == jobs.Succeeded {
		x.w.Header().Set("Cache-Status", "pplproxy; "+page.Result.Cache.String())
	}
	writePage(x.w, x.r, page.Result, appendSQLReply(nil, page.Result, next))
	return nil
}

// closeCursor succeeds also for a cursor that is gone.
func (s *Server) closeCursor(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTime)) // every real connection has deadlines
	body, err := s.readBody(r)
	at, isOwn := ownCursorIn(body)
	switch {
	case err != nil:
	case !isOwn:
		if answer := s.ask(r, body); !lacksPlugin(answer) {
			relay(w, r, answer)
			return
		}
		err = errNoCursor
	case s.forwardToOwner(w, r, at.job, body):
		return
	default:
		err = s.Jobs.Delete(r.Context(), at.job)
	}
	if err != nil && !errors.Is(err, jobs.ErrGone) {
		WriteError(w, err)
		return
	}
	writeJSONBody(w, r, []byte(`{"succeeded":true}`))
}

// firstPageOf is for a format that has no place for a cursor.
func firstPageOf(result *engine.Result, size int) *engine.Result {
	if size == 0 || len(result.Rows) <= size {
		return result
	}
	page := *result
	page.Rows = result.Rows[:size]
	page.Warnings = append([]diag.Warning{{
		Type:    diag.Truncated,
		Message: fmt.Sprintf("the result was cut at %d rows (fetch_size), since this reply has no place for a cursor", size),
	}}, result.Warnings...)
	return &page
}
