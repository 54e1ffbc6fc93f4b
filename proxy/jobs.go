package proxy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"github.com/tidwall/gjson"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/internal/settings"
	"pplproxy/jobs"
)

const (
	waitKey, keepAliveKey = "wait_for_completion_timeout", "keep_alive"

	defaultWait, longestWait           = 30 * time.Second, time.Minute
	defaultKeepAlive, longestKeepAlive = 5 * time.Minute, 24 * time.Hour
	// largestPage is the most rows that a poll may ask for, unless the row limit is higher.
	largestPage = 10_000
)

// jobRequest is what a query's request says of its job.
type jobRequest struct {
	jobs.Options
	wait time.Duration
}

// job returns nil for a request that asks for none.
func (p *parameters) job(body gjson.Result) *jobRequest {
	wait, keepAlive := body.Get(waitKey), body.Get(keepAliveKey)
	if wait.Type == gjson.Null && keepAlive.Type == gjson.Null {
		return nil
	}
	return &jobRequest{
		wait: p.duration(waitKey, wait.String(), defaultWait, 0, longestWait),
		Options: jobs.Options{
			KeepAlive: p.duration(keepAliveKey, keepAlive.String(), defaultKeepAlive, time.Millisecond, longestKeepAlive),
			AllRows:   body.Get("all_rows").Type != gjson.False, Early: true,
		},
	}
}

func (p *parameters) duration(name, text string, absent, least, most time.Duration) time.Duration {
	if text == "" {
		return absent
	}
	duration, ok := settings.ParseDuration(strings.ToLower(strings.TrimSpace(text)))
	if (!ok || strings.Contains(text, "-") || duration < least || duration > most) && p.err == nil {
		p.err = diag.New(diag.Semantic, "%s must be a time from %s to %s, not %q", name, least, most, text).
			Hint("write a whole number and a unit, such as 500ms, 30s or 5m")
	}
	return duration
}

// within returns a count that is no less than least and no more than most.
func (p *parameters) within(name string, absent, least, most int) int {
	n := p.count(name, cmp.Or(p.Get(name), strconv.Itoa(absent)))
	if (n < least || n > most) && p.err == nil {
		p.err = diag.New(diag.Semantic, "%s must be from %d to %d, not %d", name, least, most, n)
	}
	return n
}

// startJob lets the query outlast its request. The job takes over its task, its turn, its time-out and its report.
func (x *exchange) startJob(ctx context.Context, q *engine.Query, options jobs.Options) (*jobs.Job, error) {
	apart := *x
	apart.w = rest.NewReply()
	job, err := x.server.Jobs.Start(ctx, jobs.Run{Query: q, Address: x.caller(ctx), Cancel: x.cancel, Ended: apart.jobEnded}, options)
	if err != nil {
		return nil, err
	}
	x.isJob = true
	if !x.outlastRequest() { // nobody will learn its id
		job.Delete(context.WithoutCancel(ctx))
		return nil, context.Canceled
	}
	return job, nil
}

func (x *exchange) jobEnded(result *engine.Result, err error) {
	x.end()
	status := http.StatusOK
	x.w.Header().Set("Cache-Status", "pplproxy; fwd=bypass")
	if err == nil {
		x.w.Header().Set("Cache-Status", "pplproxy; "+result.Cache.String())
	} else {
		x.abandonAfterPanic(err)
		status, _ = errorReply(http.Header{}, err, x.Text)
	}
	x.report(status, err)
}

// submit gives the usual reply if the job ends in time with no more rows than that holds, and else the job's id.
func (x *exchange) submit(ctx context.Context, q *engine.Query) error {
	job, err := x.startJob(ctx, q, x.job.Options)
	if err != nil {
		return err
	}
	defer job.Hold()()
	waiting, stop := context.WithTimeout(x.r.Context(), x.job.wait)
	defer stop()
	hasEnded := job.Await(waiting, func(jobs.State) bool { return false }).Status != jobs.Running
	count := 0
	if hasEnded {
		count = q.Env.Settings.SizeLimit
	}
	page, err := job.FirstPage(0, count)
	defer page.Release()
	if err = cmp.Or(err, page.Err, context.Cause(x.r.Context())); err != nil {
		job.Delete(x.r.Context())
		return err
	}
	switch {
	case !hasEnded:
		// Dashboards takes the total of this reply for rows that it has seen.
		state := jobs.State{Status: jobs.Running, Appends: page.Appends, Started: page.Started, Expires: page.Expires}
		writeSnapshot(x.w, x.r, job, jobs.Page{State: state, Result: &engine.Result{}}, window{})
	case page.Total > count:
		writeSnapshot(x.w, x.r, job, page, window{Count: count, isDefault: true})
	default:
		job.Delete(x.r.Context())
		x.w.Header().Set("Cache-Status", "pplproxy; "+page.Result.Cache.String())
		writePage(x.w, x.r, page.Result, appendJDBC(nil, page.Result))
	}
	return nil
}

// routeJobs leaves the ids that no proxy has made to the cluster, whose plugin has jobs of its own.
func (s *Server) routeJobs() {
	handler := func(w http.ResponseWriter, r *http.Request) {
		id := mux.Vars(r)["id"]
		if !jobs.IsID(id) {
			s.Router.NotFoundHandler.ServeHTTP(w, r)
			return
		}
		if s.forwardToOwner(w, r, id, nil) {
			return
		}
		act := s.pollJob
		if r.Method == http.MethodDelete {
			act = s.deleteJob
		}
		if err := act(w, r, id); err != nil {
			WriteError(w, err)
		}
	}
	for _, path := range []string{"/_plugins/_ppl/jobs/{id}", "/_plugins/_async_query/{id}"} {
		s.route(path, handler, http.MethodGet, http.MethodDelete)
	}
	s.Router.HandleFunc(nodePath, func(w http.ResponseWriter, _ *http.Request) {
		WriteJSON(w, http.StatusOK, object{"node": s.Jobs.Node()})
	}).Methods(http.MethodGet)
}

func (s *Server) deleteJob(w http.ResponseWriter, r *http.Request, id string) error {
	err := s.Jobs.Delete(r.Context(), id)
	if err == nil {
		writeJSONBody(w, r, encodeJSON(object{"id": id, "status": jobs.Cancelled}))
	}
	return err
}

// window is the rows that a poll asks for.
type window struct {
	Offset int `json:"offset"`
	Count  int `json:"count"`
	// isDefault is set for a caller who may not know that there are more.
	isDefault bool
}

func (s *Server) pollJob(w http.ResponseWriter, r *http.Request, id string) error {
	inForce, err := s.Engine.Settings(r.Context())
	if err != nil {
		return err
	}
	params := &parameters{Values: r.URL.Query()}
	asked := window{
		Offset:    params.within("offset", 0, 0, math.MaxInt32),
		Count:     params.within("count", inForce.SizeLimit, 0, max(largestPage, inForce.SizeLimit)),
		isDefault: !params.Has("offset") && !params.Has("count"),
	}
	wait := params.duration(waitKey, params.Get(waitKey), 0, 0, longestWait)
	keepAlive := params.duration(keepAliveKey, params.Get(keepAliveKey), 0, time.Millisecond, longestKeepAlive)
	seen := params.within("after_sequence", math.MaxInt32, 0, math.MaxInt32)
	if params.err != nil {
		return params.err
	}
	job, err := s.Jobs.Find(r.Context(), id)
	if err != nil {
		return err
	}
	defer job.Hold()()
	job.Renew(keepAlive)
	waiting, stop := context.WithTimeout(r.Context(), wait)
	defer stop()
	job.Await(waiting, func(state jobs.State) bool { return state.Sequence > seen })
	page, err := job.Page(r.Context(), asked.Offset, asked.Count)
	if err != nil {
		return err
	}
	defer page.Release()
	writeSnapshot(w, r, job, page, asked)
	return nil
}

// snapshot is a poll's reply without its rows.
type snapshot struct {
	ID       string      `json:"id"`
	Status   jobs.Status `json:"status"`
	Sequence int         `json:"sequence"`
	Mode     string      `json:"update_mode"`
	Progress struct {
		Done float64 `json:"fraction_done"`
		// Read is set with early rows.
		Read *float64 `json:"fraction_read,omitempty"`
	} `json:"progress"`
	Window  window     `json:"window,omitzero"`
	Started int64      `json:"start_time_in_millis"`
	Expires int64      `json:"expiration_time_in_millis"`
	Took    *int64     `json:"took,omitempty"`
	Error   *errorBody `json:"error,omitempty"`
	// ErrorStatus is the HTTP status with which a plain query would have failed.
	ErrorStatus int `json:"error_status,omitempty"`
}

func writeSnapshot(w http.ResponseWriter, r *http.Request, job *jobs.Job, page jobs.Page, asked window) {
	head := snapshot{
		ID: job.ID, Status: page.Status, Sequence: page.Sequence, Mode: "REPLACE", Window: asked,
		Started: page.Started.UnixMilli(), Expires: page.Expires.UnixMilli(),
	}
	const digits = 1_000_000
	head.Progress.Done = math.Floor(page.Done*digits) / digits
	if page.IsEarly {
		head.Progress.Read = new(math.Round(page.Read*digits) / digits)
	}
	if page.Appends {
		head.Mode = "APPEND"
	}
	if page.Status != jobs.Running {
		head.Took = new(page.Took.Milliseconds())
	}
	if page.Err != nil {
		status, described := errorReply(http.Header{}, page.Err, job.Text)
		head.Error, head.ErrorStatus = &described.Error, status
	}
	result := *page.Result
	if page.Status == jobs.Succeeded {
		w.Header().Set("Cache-Status", "pplproxy; "+result.Cache.String())
	}
	if page.Status == jobs.Succeeded && asked.isDefault && page.Total > len(result.Rows) {
		result.Warnings = append([]diag.Warning{{
			Type:    diag.Truncated,
			Message: fmt.Sprintf("this reply has the first %d of %d rows", len(result.Rows), page.Total),
			Detail:  "Poll the job with offset and count for the others.",
		}}, result.Warnings...)
	}
	writePage(w, r, &result, mergeObjects(encodeJSON(head), appendRowsOf(nil, &result, page.Total)))
}

func writePage(w http.ResponseWriter, r *http.Request, result *engine.Result, body []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime)) // every real connection has deadlines
	w.Header().Set("Cache-Control", "no-store")
	rest.Warn(w.Header(), diag.Messages(result.Warnings)...)
	writeJSONBody(w, r, body)
}
