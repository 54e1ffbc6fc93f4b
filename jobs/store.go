// Package jobs runs queries apart from the requests that started them, and keeps their rows to be paged.
//
// A job belongs to the user whom the cluster named when it started, and the cluster is asked again
// before any of it is shown. It lasts while its lease is renewed, and holds nothing on a cluster
// once its query has ended. Its status is Succeeded only if it has the whole answer.
//
// Start reading at store.go, then job.go and rows.go.
package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
)

// Allowance is what some jobs may hold together. Memory and Disk are in bytes.
type Allowance struct{ Jobs, Memory, Disk int64 }

// Limits bound the jobs of each caller, and all.
type Limits struct {
	Caller, All Allowance
	// Dir is where rows go that memory has no room for, or empty for the system's temporary folder.
	Dir string
}

// Store has the jobs of one proxy. Set Limits before the first starts.
type Store struct {
	Limits Limits
	node   string

	mu       sync.Mutex
	jobs     map[string]*Job
	byCaller map[string]Allowance
	all      Allowance
	// closed is why no more jobs may start.
	closed error
}

// NewStore returns the store of a proxy that has a new name.
func NewStore() *Store {
	return &Store{node: "pplproxy-" + rand.Text()[:12], jobs: map[string]*Job{}, byCaller: map[string]Allowance{}}
}

// Node is the proxy's name, with which the ids of its jobs begin.
func (s *Store) Node() string { return s.node }

const nodeForm = `pplproxy-[A-Z2-7]{12}`

var (
	nodeName = regexp.MustCompile(`^` + nodeForm + `$`)
	idForm   = regexp.MustCompile(`^(` + nodeForm + `)-[A-Z2-7]+$`)
)

// IsNode reports whether some proxy may have a name.
func IsNode(name string) bool { return nodeName.MatchString(name) }

// IsID reports whether some proxy may have made an id.
func IsID(id string) bool { return idForm.MatchString(id) }

// NodeOf returns the name of the proxy that has made an id, or "".
func NodeOf(id string) string {
	if found := idForm.FindStringSubmatch(id); found != nil {
		return found[1]
	}
	return ""
}

var (
	// ErrGone is the answer to an id that no job has.
	ErrGone error = diag.New(diag.JobNotFound, "there is no such job: it has expired or was deleted, or the proxy that ran it has stopped").
		Hint("run the query again, and poll it within its keep_alive; behind a load balancer, list the proxies in peers")
	// ErrCancelled, as the cause with which its query is cancelled, gives a job the status Cancelled.
	ErrCancelled = errors.New("the query was cancelled")

	errNotOwner = diag.New(diag.Denied, "the job belongs to another user")
	errNewRoles = diag.New(diag.Denied, "the user's roles have changed since the job began").Hint("run the query again")
)

// Options say what a job is for.
type Options struct {
	// KeepAlive is how long it lasts after it was last asked for.
	KeepAlive time.Duration
	// AllRows and Early are those of engine.WatchOptions.
	AllRows, Early bool
	// Pace, if set, is told how many final rows can be read, whenever more have come. The query waits for it to return.
	Pace func(ctx context.Context, rows int)
	// Note is for whoever finds the job.
	Note any
}

// Run is a query that is ready to run in a context of its own.
type Run struct {
	Query *engine.Query
	// Address tells anonymous callers apart, for their limits.
	Address string
	// Cancel ends the context.
	Cancel context.CancelCauseFunc
	// Ended is called when the query has, before the job says so. Its result has no rows.
	Ended func(*engine.Result, error)
}

// firstLease lasts at least until the request that started a job has come to hold it.
const firstLease = time.Minute

// Start asks the cluster who the caller is, and runs the query as that user's job. After an error, Ended is not called.
func (s *Store) Start(ctx context.Context, run Run, options Options) (*Job, error) {
	owner, err := run.Query.Engine().Clusters.Upstream().User(ctx)
	if err != nil {
		return nil, err
	}
	j := &Job{
		ID: s.node + "-" + rand.Text(), Note: options.Note, Text: run.Query.Text, store: s, engine: run.Query.Engine(),
		owner: owner, caller: cluster.CallerOf(ctx), account: account{s, cmp.Or(owner.Name, run.Address)},
		cancel: run.Cancel, done: make(chan struct{}), changed: make(chan struct{}), keepAlive: options.KeepAlive,
		state: State{Status: Running, Appends: run.Query.Appends(), Started: time.Now()},
	}
	if options.Pace != nil {
		j.pace = func(rows int) { options.Pace(ctx, rows) }
	}
	if err := s.add(j); err != nil {
		return nil, err
	}
	j.mu.Lock()
	j.lease = time.AfterFunc(max(options.KeepAlive, firstLease), j.expire)
	j.mu.Unlock()
	go j.run(ctx, run, engine.WatchOptions{AllRows: options.AllRows, Early: options.Early})
	return j, nil
}

func (s *Store) add(j *Job) error {
	if err := j.account.take(Allowance{Jobs: 1}); err != nil {
		return err
	}
	s.mu.Lock()
	closed := s.closed
	if closed == nil {
		s.jobs[j.ID] = j
	}
	s.mu.Unlock()
	if closed != nil {
		j.account.give(Allowance{Jobs: 1})
	}
	return closed
}

// Find returns a job to its owner, and renews its lease. A running one goes on with the credentials that found it.
func (s *Store) Find(ctx context.Context, id string) (*Job, error) {
	j, user, err := s.owned(ctx, id)
	if err != nil {
		return nil, err
	}
	if user != j.owner {
		return nil, errNewRoles
	}
	j.caller.Renew(cluster.CallerOf(ctx))
	j.Renew(0)
	return j, nil
}

// Delete ends a job for its owner, whose roles may have changed.
func (s *Store) Delete(ctx context.Context, id string) error {
	j, user, err := s.owned(ctx, id)
	if err != nil {
		return err
	}
	j.cancel(ErrCancelled)
	if user == j.owner {
		j.caller.Renew(cluster.CallerOf(ctx)) // for closing what it has open
	}
	j.Delete(ctx)
	return nil
}

func (s *Store) owned(ctx context.Context, id string) (*Job, cluster.User, error) {
	s.mu.Lock()
	j := s.jobs[id]
	s.mu.Unlock()
	if j == nil {
		return nil, cluster.User{}, ErrGone
	}
	user, err := j.engine.Clusters.Upstream().User(ctx)
	if err == nil && user.Name != j.owner.Name {
		err = errNotOwner
	}
	return j, user, err
}

// Close ends all jobs for a cause, and waits until they have closed what they had open, or ctx has ended.
func (s *Store) Close(ctx context.Context, cause error) error {
	s.mu.Lock()
	s.closed = cause
	all := slices.Collect(maps.Values(s.jobs))
	s.mu.Unlock()
	for _, j := range all {
		j.cancel(cause)
	}
	for _, j := range all {
		j.Delete(ctx)
	}
	return ctx.Err()
}

// Held returns what all jobs hold now.
func (s *Store) Held() Allowance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all
}

func (s *Store) remove(j *Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.jobs, j.ID)
}
