package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/partial"
	"pplproxy/plan"
	"reflect"
	"slices"
	"strings"
)

// Tail is a query over the documents that become visible after its start.
type Tail struct {
	query  *Query
	cursor *changefeed.Cursor
}

// Follow starts a tail. Only steps that treat each document alone can be followed.
func (q *Query) Follow(ctx context.Context) (*Tail, error) {
	q.Without = q.Without.With(pruneIndices) // any index may get a late event
	q.off = q.off.With(pruneIndices)
	if err := q.settle(ctx); err != nil {
		return nil, err
	}
	scan, err := followed(q.Plan.Root)
	if err != nil {
		return nil, err
	}
	cursor, err := changefeed.StartCursor(ctx, q.engine.Clusters[scan.Table.Cluster], scan.Table)
	return &Tail{query: q, cursor: cursor}, err
}

var stepNames = map[reflect.Type]string{
	reflect.TypeFor[*plan.Aggregate](): "stats, top or chart", reflect.TypeFor[*plan.Limit](): "head", reflect.TypeFor[*plan.Values](): "a query without a source",
	reflect.TypeFor[*plan.Union](): "a union of sources", reflect.TypeFor[*plan.Patterns](): "patterns",
}

// followed returns the scan of a plan that can be followed.
func followed(n plan.Node) (*plan.Scan, error) {
	step := cmp.Or(stepNames[reflect.TypeOf(n)], strings.ToLower(reflect.TypeOf(n).Elem().Name()))
	switch n := n.(type) {
	case *plan.Scan:
		if n.Table.HasSeqNos() && !cluster.IsRemote(n.Table.Pattern) {
			return n, nil
		}
		step = "a remote index, or one without sequence numbers,"
	case *plan.Filter, *plan.Extend, *plan.Project, *plan.Expand:
		step = "a subquery"
		if !plan.HasSubquery(n) {
			return followed(plan.Inputs(n)[0])
		}
	}
	return nil, diag.New(diag.NotFollowable, "%s cannot be followed: follow=true takes only steps that treat each row alone", step).
		Hint("keep to where, eval, fields, rex and the like; on a terminal, pplproxy query --follow redraws any query")
}

// Columns are those that the query had at the start, but for those that only the data names.
func (t *Tail) Columns() (columns []Column) {
	for _, output := range t.query.Plan.Outputs {
		if !output.Spread {
			columns = append(columns, Column{Name: output.Name, Type: output.Type})
		}
	}
	return columns
}

// Next returns the rows of some new documents, and whether more are waiting. After an error, none was skipped.
func (t *Tail) Next(ctx context.Context) (result *Result, more bool, err error) {
	q, err := t.query.engine.Prepare(ctx, t.query.Request)
	if err == nil {
		err = q.settle(ctx)
	}
	if err != nil {
		return nil, false, err
	}
	scan, err := followed(q.Plan.Root)
	if err != nil {
		return nil, false, err
	}
	q.Plan.UnmappedNames, q.Plan.Advice = nil, nil
	batch, err := t.cursor.Next(ctx, q.engine.Clusters[scan.Table.Cluster], scan.Table)
	if err != nil || batch.Query == nil {
		return &Result{}, false, err
	}
	query, _ := json.Marshal(batch.Query) // names and numbers
	isNew := plan.NewScanField(schema.Cell{Kind: schema.Match, Argument: string(query)}, value.Boolean)
	root := partial.MapScan(q.Plan.Root, func(scan *plan.Scan) plan.Node {
		return plan.Filtered(&plan.Scan{Table: scan.Table, Fields: append(slices.Clip(scan.Fields), isNew)}, isNew.Column)
	})
	for again := true; again; again = q.fallBack(ctx, err) {
		result, err = q.collect(batch.On(ctx), root, math.MaxInt)
	}
	if err == nil {
		batch.Done()
	}
	return result, err == nil && batch.More, err
}

// MayPass reports whether a tail should outlast an error, as of a node that restarts.
func MayPass(err error) bool {
	if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests || cluster.Classify(err).Has(cluster.LostIndex)
	}
	return errors.Is(err, cluster.ErrUnreachable) || diag.HasCode(err, diag.IndexNotFound) || diag.HasCode(err, diag.Overloaded)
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
