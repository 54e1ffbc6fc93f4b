package engine

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"pplproxy/catalog"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Watcher takes the answer to a query as it grows. Its methods may be called from several goroutines.
type Watcher interface {
	// Advance tells what share of the reading is done. It may be less than was told before.
	Advance(share float64)
	// Begin comes before any row, and again if the query starts anew.
	Begin(Attempt) error
	// Show gives the answer over a share of the documents, in place of any earlier one.
	Show(early *Result, share float64) error
	// Append gives the next rows of the final answer, which are valid only during the call.
	Append(rows []value.Row) error
}

// Attempt is what a Watcher knows of one run of a query.
type Attempt struct {
	// Shape must see each appended row, and then gives it its columns.
	Shape *Shape
	// Appends is that of the run's Query.
	Appends bool
	// Rights hold while the caller may still see all that the rows were made from.
	Rights []catalog.Dependency
}

// WatchOptions say what a Watcher wants.
type WatchOptions struct {
	// AllRows goes past the row limit.
	AllRows bool
	// Early has a costly query read in an order that gives rows soon.
	Early bool
}

// IsWatched reports whether a Watcher waits for the query's rows.
func (q *Query) IsWatched() bool { return q.progress != nil }

// Appends reports whether a row that a Watcher has been given never changes. Otherwise an
// early answer may come first, or a later row may add a column or change its type.
func (q *Query) Appends() bool {
	isOpen := func(o plan.Output) bool { return o.Spread || o.Type == value.Dynamic || o.Reported != value.Undefined }
	return !slices.ContainsFunc(q.Plan.Outputs, isOpen) && !summarizes(q.Plan.Root)
}

// Watch answers a query as Answer does, but gives the rows to a watcher. Its result has only the warnings and the cache's status.
func (e *Engine) Watch(ctx context.Context, q *Query, to Watcher, options WatchOptions) (*Result, error) {
	return attempts(ctx, q, func(ctx context.Context, q *Query) (*Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w := newWatch(ctx, q, to, options)
		defer w.stopPreview()
		result, err := e.chainTo(w.run)(ctx, w.query)
		if err == nil && !w.hasRun {
			result, err = w.replay(ctx, result)
		}
		if err != nil {
			return nil, err
		}
		if !w.isPastLimit {
			w.warnings = result.Warnings
		}
		return &Result{Warnings: w.warnings, Cache: result.Cache}, nil
	})
}

// watch is one attempt at a watched query.
type watch struct {
	WatchOptions
	to    Watcher
	query *Query
	// rights waits until it is known that rows may be shown, and begin then tells the watcher once.
	rights      func() ([]catalog.Dependency, error)
	begin       func() error
	stopPreview func()

	hasRun bool
	// held has what frees the points in time and the memory of rounds.
	held []func()
	// isPastLimit is set if the watcher got more rows than the chain. warnings are then the watcher's.
	isPastLimit bool
	warnings    []diag.Warning
}

func newWatch(ctx context.Context, q *Query, to Watcher, options WatchOptions) *watch {
	w := &watch{WatchOptions: options, to: to, query: q.With(func(q *Query) {
		if options.AllRows {
			q.Root = q.Plan.Root
		}
	})}
	w.query.progress = newProgress(ctx, q, to.Advance)
	rights := catalog.Beside(func() ([]catalog.Dependency, error) { return q.rights(ctx) })
	w.rights = func() ([]catalog.Dependency, error) {
		seen, err := rights()
		return seen, cmp.Or(q.Verified(), err)
	}
	w.begin = w.beginOnce()
	w.stopPreview = w.previewIfSlow(ctx)
	return w
}

func (w *watch) release() {
	for _, release := range w.held {
		release()
	}
	w.held = nil
}

func (w *watch) beginOnce() func() error {
	return sync.OnceValue(func() error { return w.beginWith(newShape(w.query.Plan.Outputs)) })
}

func (w *watch) beginWith(shape *Shape) error {
	rights, err := w.rights()
	if err != nil {
		return err
	}
	return w.to.Begin(Attempt{Shape: shape, Appends: w.query.Appends(), Rights: rights})
}

// rights asks what the caller sees of each table.
func (q *Query) rights(ctx context.Context) (rights []catalog.Dependency, err error) {
	tables := map[string]*schema.Table{}
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			tables[scan.Table.Identity()] = scan.Table
		}
	})
	var asked []func() (*catalog.ReadRight, error)
	for t := range maps.Values(tables) {
		fields := fieldsUsed(q.Plan, catalog.Source{Cluster: t.Cluster, Pattern: t.Written})
		asked = append(asked, catalog.Beside(func() (*catalog.ReadRight, error) { return q.Catalog.ReadRightOf(ctx, t, fields) }))
	}
	for _, answer := range asked {
		right, failure := answer()
		rights = append(rights, right)
		err = cmp.Or(err, failure)
	}
	return rights, err
}

// replay gives the watcher an answer that the chain had kept, unless that lacks rows.
func (w *watch) replay(ctx context.Context, kept *Result) (*Result, error) {
	if w.AllRows && kept.IsCut() {
		return w.run(ctx, w.query)
	}
	w.stopPreview()
	if err := w.beginWith(ShapeOf(kept.Columns)); err != nil {
		return nil, err
	}
	return kept, w.to.Append(kept.Rows)
}

// run ends the chain. It returns what a plain run would. A link may call it again after an error.
func (w *watch) run(ctx context.Context, q *Query) (*Result, error) {
	if w.hasRun {
		w.begin = w.beginOnce()
	}
	w.hasRun = true
	ctx, warnings := diag.WithWarnings(ctx)
	q.warnOfRequest(ctx)
	defer w.release()
	rows, err := w.open(ctx, q)
	if err != nil {
		return nil, err
	}
	memory := q.engine.Pool.Reserve()
	defer memory.Release()
	limit, result := q.Env.Settings.SizeLimit, &Result{}
	unseen := slices.Clone(q.Plan.UnmappedNames)
	count, err := w.pass(ctx, q, rows, func(row value.Row) error {
		// Past the limit, only rows that decide a warning are needed.
		before := len(unseen)
		unseen = slices.DeleteFunc(unseen, func(name plan.UnmappedName) bool { return showsName(row, name) })
		if len(result.Rows) > limit && len(unseen) == before {
			return nil
		}
		result.Rows = append(result.Rows, row.Clone())
		return memory.Need(row.Size())
	})
	if err != nil {
		return nil, err
	}
	if w.isPastLimit = w.AllRows && count > limit; w.isPastLimit {
		if err := q.warnOfData(ctx, result.Rows); err != nil {
			return nil, err
		}
		w.warnings = warnings.List()
	}
	return q.finished(ctx, result, limit, memory, warnings)
}

// pass gives rows to the watcher as a result shows them, and to each. It closes and counts them.
func (w *watch) pass(ctx context.Context, q *Query, rows plan.Rows, each func(value.Row) error) (count int, err error) {
	defer rows.Close()
	if err := w.begin(); err != nil {
		return 0, err
	}
	wanted, most := q.Env.Settings.SizeLimit, mostRows(q.Root)
	if w.AllRows {
		wanted = math.MaxInt
	}
	for cells := value.Row(nil); ; {
		batch, err := rows.Next(ctx)
		if err != nil || len(batch) == 0 {
			return count, err
		}
		cells = slices.Grow(cells[:0], len(batch)*len(q.Plan.Outputs))
		for i, row := range batch {
			cells = append(cells, row...)
			batch[i] = q.shown(cells[len(cells)-len(row):])
			if err := each(batch[i]); err != nil {
				return 0, err
			}
		}
		if err := w.to.Append(batch[:min(len(batch), max(wanted-count, 0))]); err != nil {
			return 0, err
		}
		count += len(batch)
		w.to.Advance(float64(count) / float64(most))
	}
}

// mostRows returns the number of rows at which a plan stops.
func mostRows(n plan.Node) int {
	if limit, ok := plan.Below(n, plan.TreatsRowsAlone).(*plan.Limit); ok {
		return min(limit.Count, mostRows(limit.Input))
	}
	return math.MaxInt
}
