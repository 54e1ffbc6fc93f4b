package catalog

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"pplproxy/internal/diag"
)

// Dependency is something that a plan or an answer rests on, and that the cluster can be asked about.
type Dependency interface {
	// Check asks as the caller. A check that could not be made has failed.
	Check(ctx context.Context) (Evidence, error)
}

// Evidence is what a check saw. What was computed under some evidence holds whenever the same is seen again.
type Evidence struct {
	// Access covers what the caller may see, and Data the documents.
	Access, Data Key
	// Counted is set if the documents were counted, for want of statistics. A count can return to an
	// earlier value, so an answer needs another after it. If SomeCopies is set too, the count did not
	// cover all copies of a shard, and an answer needs one in its own snapshot.
	Counted, SomeCopies bool
}

// Join returns evidence that is seen again only if all of some is.
func Join(some ...Evidence) (all Evidence) {
	for _, e := range some {
		all.Access = KeyOf(all.Access, e.Access)
		all.Data = KeyOf(all.Data, e.Data)
		all.Counted = all.Counted || e.Counted
		all.SomeCopies = all.SomeCopies || e.SomeCopies
	}
	return all
}

// ErrOutdated is the failure of a check that found a plan to rest on what is no longer so.
var ErrOutdated = errors.New("the query was planned on what is no longer so")

// Unprovable is a dependency that no request can check. Its text is its name in Cache-Status.
type Unprovable string

func (u Unprovable) Error() string { return string(u) }

// Check implements Dependency.
func (u Unprovable) Check(context.Context) (Evidence, error) { return Evidence{}, u }

// Check asks about all dependencies at once, and returns the evidence for each.
func Check(ctx context.Context, dependencies []Dependency) ([]Evidence, error) {
	evidence, failures := make([]Evidence, len(dependencies)), make([]error, len(dependencies))
	var checks sync.WaitGroup
	for i, d := range dependencies {
		checks.Go(func() {
			defer diag.Recover(&failures[i])
			evidence[i], failures[i] = d.Check(ctx)
		})
	}
	checks.Wait()
	return evidence, cmp.Or(failures...)
}

// Beside starts work now, and returns what waits for its result.
func Beside[V any](work func() (V, error)) func() (V, error) {
	var result V
	var err error
	var done sync.WaitGroup
	done.Go(func() {
		defer diag.Recover(&err)
		result, err = work()
	})
	return func() (V, error) {
		done.Wait()
		return result, err
	}
}
