package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
)

// Tail is a query over the documents that become visible after its start.
type Tail struct {
	query   *Query
	cluster string
	cursor  *changefeed.Cursor
	waiting []*waitingRows
}

type tailKey struct{}

// IsTail reports whether ctx is that of a tail's later look, which must go by the routes of that moment.
func IsTail(ctx context.Context) bool { return ctx.Value(tailKey{}) != nil }

// Follow starts a tail, which must be closed. Its request must say Follows.
func (q *Query) Follow(ctx context.Context) (*Tail, error) {
	return attempts(ctx, q, startTail)
}

func startTail(ctx context.Context, q *Query) (*Tail, error) {
	if err := q.Verified(); err != nil {
		return nil, err
	}
	scan, err := followed(q.Plan.Root)
	if err != nil {
		return nil, err
	}
	t := &Tail{query: q, cluster: scan.Table.Cluster}
	if _, _, err := t.withoutClock(ctx, q); err != nil {
		return nil, err
	}
	t.cursor, err = changefeed.StartCursor(ctx, q.engine.Clusters[t.cluster], scan.Table)
	return t, err
}

var stepNames = map[reflect.Type]string{
	reflect.TypeFor[*plan.Aggregate](): "stats, top or chart", reflect.TypeFor[*plan.Limit](): "head",
	reflect.TypeFor[*plan.Values](): "a query without a source",
	reflect.TypeFor[*plan.Union]():  "a union of sources", reflect.TypeFor[*plan.Patterns](): "patterns",
}

// followed returns the scan of a plan that can be followed.
func followed(n plan.Node) (*plan.Scan, error) {
	isRowWise := func(step plan.Node) bool {
		_, expands := step.(*plan.Expand)
		return expands || plan.TreatsRowsAlone(step)
	}
	n = plan.Below(n, func(step plan.Node) bool { return isRowWise(step) && !plan.HasSubquery(step) })
	step := cmp.Or(stepNames[reflect.TypeOf(n)], strings.ToLower(reflect.TypeOf(n).Elem().Name()))
	if scan, ok := n.(*plan.Scan); ok {
		if scan.Table.HasSeqNos() && !cluster.IsRemote(scan.Table.Pattern) {
			return scan, nil
		}
		step = "a remote index, or one without sequence numbers,"
	} else if isRowWise(n) {
		step = "a subquery"
	}
	return nil, diag.New(diag.NotFollowable, "%s cannot be followed: follow=true takes only steps that treat each row alone", step).
		Hint("keep to where, eval, fields, rex and the like; on a terminal, pplproxy query --follow redraws any query")
}

// Columns are those that the query had at the start, but for those that only the data names.
func (t *Tail) Columns() (columns []Column) {
	for _, output := range t.query.Plan.Outputs {
		if !output.Spread {
			columns = append(columns, columnOf(output))
		}
	}
	return columns
}

// Next returns the rows of some new documents, and whether more are waiting. After an error, none was skipped.
func (t *Tail) Next(ctx context.Context) (results []*Result, more bool, err error) {
	ctx = context.WithValue(ctx, tailKey{}, true)
	q, err := t.query.engine.Prepare(ctx, t.query.Request)
	if err != nil {
		return nil, false, err
	}
	var bounds []upperBound
	isPlanned := false
	more, readErr := attempts(ctx, q, func(ctx context.Context, q *Query) (more bool, err error) {
		isPlanned = false
		if err := cmp.Or(q.Verified(), t.checkNotMoved(q)); err != nil {
			return false, err
		}
		quiet := *q.Plan
		quiet.UnmappedNames = nil
		quiet.Advice = nil
		q = q.With(func(q *Query) { q.Plan = &quiet })
		var root plan.Node
		if root, bounds, err = t.withoutClock(ctx, q); err != nil {
			return false, err
		}
		isPlanned = true
		return t.readBatch(ctx, q, root, bounds)
	})
	if !isPlanned {
		return nil, false, readErr
	}
	results, err = t.takeDue(ctx, bounds)
	err = cmp.Or(err, readErr)
	return results, more && err == nil, err
}

// checkNotMoved ends a tail whose source has gone to another cluster. There the documents have other
// numbers, and nothing tells those that were copied from those that are new.
func (t *Tail) checkNotMoved(q *Query) (err error) {
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Table.Cluster != t.cluster {
			err = diag.New(diag.NotFollowable, "[%s] is now served by the cluster %s, where this tail cannot go on",
				scan.Table.Written, cmp.Or(scan.Table.Cluster, "upstream")).
				Hint("follow it again, and query the time in between")
		}
	})
	return err
}

// readBatch adds the rows of some new documents to those that are waiting.
func (t *Tail) readBatch(ctx context.Context, q *Query, root plan.Node, bounds []upperBound) (more bool, err error) {
	scan, err := followed(root)
	if err != nil {
		return false, err
	}
	batch, err := t.cursor.Next(ctx, q.engine.Clusters[t.cluster], scan.Table)
	if err != nil || batch.Query == nil {
		return batch.More, err
	}
	query, _ := json.Marshal(batch.Query) // names and numbers
	isNew := plan.NewScanField(schema.Cell{Kind: schema.Match, Argument: string(query)}, value.Boolean)
	root = partial.MapScan(root, func(scan *plan.Scan) plan.Node {
		return plan.Filtered(&plan.Scan{Table: batch.On(scan.Table), Fields: append(slices.Clip(scan.Fields), isNew)}, isNew.Column)
	})
	w := &waitingRows{query: q, memory: q.engine.Pool.Reserve()}
	for _, bound := range bounds {
		w.subjects = append(w.subjects, bound.subject)
	}
	if err := w.read(ctx, root); err != nil {
		w.memory.Release()
		return false, err
	}
	batch.Done()
	t.waiting = append(t.waiting, w)
	return batch.More, nil
}

// MayPass reports whether a tail should outlast an error, as of a node that restarts.
func MayPass(err error) bool {
	if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests ||
			cluster.Classify(err).Has(cluster.LostIndex)
	}
	return errors.Is(err, cluster.ErrUnreachable) || errors.Is(err, changefeed.ErrNoShard) || errors.Is(err, catalog.ErrOutdated) ||
		diag.HasCode(err, diag.IndexNotFound) || diag.HasCode(err, diag.Overloaded)
}

// RowsUnder returns the rows with the cells of some columns, by name.
func (r *Result) RowsUnder(columns []Column) []value.Row {
	rows := make([]value.Row, len(r.Rows))
	for i := range rows {
		rows[i] = make(value.Row, len(columns))
	}
	for to, column := range columns {
		from := slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == column.Name })
		for i := 0; from >= 0 && i < len(rows); i++ {
			rows[i][to] = r.Rows[i][from]
		}
	}
	return rows
}
