package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/coordinator"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Status is spelled as on the wire.
type Status string

// A job is Running, and then has one of the others for good.
const (
	Running   Status = "RUNNING"
	Succeeded Status = "SUCCEEDED"
	Failed    Status = "FAILED"
	Cancelled Status = "CANCELLED"
)

// State is how a job stands at one moment.
type State struct {
	Status Status
	// Err is set if it has failed or was cancelled. It then has no rows.
	Err error
	// Sequence rises whenever its rows or its status change.
	Sequence int
	// Done is the share of its work that is behind it. It only rises, and is 1 only on success.
	Done float64
	// Appends is set if the rows so far are final. Otherwise the next may take their place.
	Appends bool
	// IsEarly is set if the rows are the answer over only the share Read of the documents.
	IsEarly bool
	Read    float64
	// Total counts the rows so far.
	Total            int
	Started, Expires time.Time
	// Took is set once it has ended.
	Took time.Duration
}

// Job is one query and its rows.
type Job struct {
	ID string
	// Note is that of its Options, and Text is its query.
	Note any
	Text string

	store   *Store
	engine  *engine.Engine
	owner   cluster.User
	caller  cluster.Caller
	account account
	cancel  context.CancelCauseFunc
	pace    func(rows int) // nil without Options.Pace
	// done is closed when its query has ended, and holds nothing more.
	done chan struct{}

	mu    sync.Mutex
	state State
	// changed is closed, and replaced, whenever the sequence rises.
	changed chan struct{}
	answer
	// outcome has the warnings and the cache's status of a success.
	outcome engine.Result

	keepAlive time.Duration
	lease     *time.Timer
	// waiters hold the lease.
	waiters   int
	isDeleted bool
}

func (j *Job) run(ctx context.Context, run Run, options engine.WatchOptions) {
	defer close(j.done)
	stopRenewals := j.caller.ExpectRenewals()
	result, err := j.watch(ctx, run.Query, options)
	stopRenewals()
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	run.Ended(result, err)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.state.Took = time.Since(j.state.Started)
	j.state.Err = err
	switch {
	case err == nil:
		j.state.Status = Succeeded
		j.state.Done = 1
		j.outcome = *result
		j.dropEarly()
	case errors.Is(err, ErrCancelled):
		j.state.Status = Cancelled
	default:
		j.state.Status = Failed
	}
	if err != nil {
		j.dropRows()
	}
	j.publish()
}

func (j *Job) watch(ctx context.Context, q *engine.Query, options engine.WatchOptions) (result *engine.Result, err error) {
	defer diag.Recover(&err)
	if result, err = j.engine.Watch(ctx, q, watcher{j}, options); err != nil {
		return nil, err
	}
	return result, watcher{j}.end()
}

// publish needs mu held.
func (j *Job) publish() {
	j.state.Sequence++
	j.state.IsEarly = j.early != nil
	j.state.Total = 0
	if shown := j.shown(); shown != nil {
		j.state.Total = shown.count
	}
	close(j.changed)
	j.changed = make(chan struct{})
}

// Renew starts the lease afresh. A positive keepAlive is its length from now on.
func (j *Job) Renew(keepAlive time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if keepAlive > 0 {
		j.keepAlive = keepAlive
	}
	j.renew()
}

// renew needs mu held.
func (j *Job) renew() {
	j.state.Expires = time.Now().Add(j.keepAlive)
	if j.lease != nil {
		j.lease.Stop()
	}
	if !j.isDeleted {
		j.lease = time.AfterFunc(j.keepAlive, j.expire)
	}
}

func (j *Job) expire() {
	j.mu.Lock()
	isOver := j.waiters == 0 && !time.Now().Before(j.state.Expires)
	j.mu.Unlock()
	if isOver {
		j.Delete(context.Background())
	}
}

// Hold makes the lease last until release is called, which starts it afresh.
func (j *Job) Hold() (release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiters++
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.waiters--
		j.renew()
	}
}

// Await returns when the job has ended or has reached a state, or ctx has ended. The lease lasts meanwhile, and then starts afresh.
func (j *Job) Await(ctx context.Context, hasReached func(State) bool) State {
	defer j.Hold()()
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.state.Status == Running && !hasReached(j.state) && ctx.Err() == nil {
		changed := j.changed
		j.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		j.mu.Lock()
	}
	return j.state
}

// AwaitRows is Await for so many final rows.
func (j *Job) AwaitRows(ctx context.Context, count int) {
	j.Await(ctx, func(s State) bool { return s.Appends && s.Total >= count })
}

// Delete cancels the job and frees its rows. It returns when the query has closed what it had open, or ctx has ended.
func (j *Job) Delete(ctx context.Context) {
	j.cancel(ErrCancelled)
	j.mu.Lock()
	if !j.isDeleted {
		j.isDeleted = true
		j.renew()
		j.dropRows()
		j.account.give(Allowance{Jobs: 1})
	}
	j.mu.Unlock()
	select {
	case <-j.done:
	case <-ctx.Done():
	}
	// Until now, a shutdown must wait for it too.
	j.store.remove(j)
}

// Page is some rows of a job, with its state at that moment. It must be released.
type Page struct {
	State
	// Result has no columns before the job has begun to answer, and warnings only on success.
	Result *engine.Result

	rights []catalog.Dependency
	memory *coordinator.Reservation
}

// Release gives back the memory of the page's rows.
func (p Page) Release() {
	if p.memory != nil {
		p.memory.Release()
	}
}

// Page returns up to count rows from offset, if the cluster shows that the context's caller may still see all that the query read.
func (j *Job) Page(ctx context.Context, offset, count int) (Page, error) {
	page, err := j.FirstPage(offset, count)
	if err == nil {
		_, err = catalog.Check(ctx, page.rights)
	}
	if err != nil {
		page.Release()
		return Page{}, err
	}
	return page, nil
}

// FirstPage is Page for the request that started the job, whose caller the query itself has checked.
func (j *Job) FirstPage(offset, count int) (Page, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.isDeleted {
		return Page{}, ErrGone
	}
	page := Page{State: j.state, Result: new(j.outcome), rights: j.rights, memory: j.engine.Pool.Reserve()}
	shown := j.shown()
	if shown == nil {
		return page, nil
	}
	columns, finish := shown.shape.Layout()
	page.Result.Columns = columns
	err := shown.read(offset, count, func(row value.Row) error {
		row = finish(row)
		page.Result.Rows = append(page.Result.Rows, row)
		return page.memory.Need(row.Size())
	})
	if err != nil {
		page.Release()
		return Page{}, err
	}
	j.wasRead = j.wasRead || len(page.Result.Rows) > 0
	return page, nil
}
